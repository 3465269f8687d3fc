// Kernels in the shape that Chapel generates: the bounds first, and the upper one inclusive.
#include "tests/chapel/kernel.hpp"

namespace apse::test {

using Int = std::int64_t;

extern "C" {
ON_GPU std::int32_t chpl_nodeID = -1;
ON_GPU int chpl_haltFlag = 0;
ON_GPU const Int* const* chpl_privateObjects = nullptr;
}

KERNEL(fill, Int last, Int* a, Int value) {
  if (const Int i = thread_number(); i <= last) a[i] = value;
}

KERNEL(add, Int last, Int* a, Int amount) {
  if (const Int i = thread_number(); i <= last) a[i] += amount;
}

KERNEL(triad, Int last, Int* a, const Int* b, const Int* c, Int alpha) {
  if (const Int i = thread_number(); i <= last) a[i] = b[i] + alpha * c[i];
}

KERNEL(add_series, Int last, Int* a) {
  const Int i = thread_number();
  for (Int term = 1; i <= last && term <= 10; ++term) a[i] += term * term / (2 + term);
}

KERNEL(number, Int first, Int last, double* a) {
  if (const Int i = first + thread_number(); i <= last) a[i] = static_cast<double>(i);
}

KERNEL(smooth, Int first, Int last, double* to, const double* from) {
  const Int i = first + thread_number();
  if (i <= last) to[i] = (from[i - 1] + from[i] + from[i + 1]) / 3;
}

KERNEL(sum_min_max, Int first, Int last, Int sum, Int* sums, Int least, Int* minima, Int most,
       Int* maxima) {
  const Position at = position();
  if (at.thread != 0) return;
  const Int begin = first + thread_number();
  for (Int i = begin; i < begin + at.threads && i <= last; ++i) {
    sum += i;
    if (i < least) least = i;
    if (i > most) most = i;
  }
  sums[at.block] = sum;
  minima[at.block] = least;
  maxima[at.block] = most;
}

KERNEL(store_thread_ids, Int each, Int first, Int last, Int* ids) {
  const Int begin = first + each * thread_number();
  for (Int i = begin; i < begin + each && i <= last; ++i) ids[i - first] = position().thread;
}

KERNEL(store_coordinates, Int* cells) {
  Int cell = 0;
  Int digits = 0;
  for (std::size_t axis = 3; axis-- > 0;) {
    cell = cell * position(axis).blocks * position(axis).threads + thread_number(axis);
    digits = digits * 10 + thread_number(axis);
  }
  cells[cell] = digits;
}

KERNEL(store, Int* to, Int value) { *to = value; }

KERNEL(store_pointee, Int* to, const Int* from) { *to = from != nullptr ? *from : -1; }

KERNEL(store_misalignment, Int* to, const char* /*first*/, const char* second) {
  *to = reinterpret_cast<Int>(second) % 64;
}

KERNEL(store_site, Int* to, int line, std::int32_t file) {
  to[0] = chpl_nodeID;
  to[1] = line;
  to[2] = file;
}

KERNEL(store_private, Int* to, Int pid) { *to = chpl_privateObjects[pid][1]; }

KERNEL(halt_unless_zero, Int value) {
  if (value != 0) chpl_haltFlag = 1;
}

KERNEL(halt_with_reduction, Int start, Int* slots) {
  *slots = start;
  chpl_haltFlag = 1;
}

KERNEL(halt_and_linger, int* halted, const int* released) {
  chpl_haltFlag = 1;
  signal(halted);
  await(released);
}

}  // namespace apse::test
