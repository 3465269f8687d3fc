#pragma once

#include <array>
#include <cstddef>
#include <functional>
#include <vector>

#include "tests/support/runtime_test.hpp"

namespace apse::test {

using Index = std::int64_t;

inline const std::array kTunings{tuning{}, tuning{1, 0}, tuning{100, 3}, tuning{1024, 1},
                                 tuning{0, 1000}};

struct CountAndLargest {
  APSE_KERNEL void operator()(Index i, sum<Index>& count, max<Index>& largest) const {
    count += 1;
    largest.take(i);
  }
};

class KernelTest : public RuntimeTest {
 protected:
  /// Runs `body` on the host, and then on the last GPU.
  static void everywhere(const std::function<void()>& body) {
    for (const place where : {host, gpu(host.gpu_count() - 1)}) {
      SCOPED_TRACE(to_string(where));
      on(where, body);
    }
  }
};

/// A copy that lives here.
template <class T>
array<T> array_of(const std::vector<T>& values) {
  array<T> copy(std::ssize(values), uninitialized);
  check(apse_put(copy.ptr(), values.data(), values.size() * sizeof(T)));
  return copy;
}

template <class T>
std::vector<T> values_of(const array<T>& from) {
  std::vector<T> values(static_cast<std::size_t>(from.size()));
  check(apse_get(values.data(), from.ptr(), values.size() * sizeof(T)));
  return values;
}

}  // namespace apse::test
