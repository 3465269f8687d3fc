#include "runtime/diag/watch.hpp"

#include <apse/task.h>

#include "base/failure.hpp"

namespace apse::impl {

Watch::Row& Watch::add_row(int sublocale) {
  Row& fresh = *storage_.emplace_back(std::make_unique<Row>());
  rows_[sublocale].store(&fresh, std::memory_order_release);
  return fresh;
}

void Watch::add_to(apse_counters& counters, int sublocale) const {
  const Row* const own = rows_[sublocale].load(std::memory_order_acquire);
  if (own == nullptr) return;
  counters.launches += own->launches.get();
  counters.waits += own->waits.get();
  for (std::size_t route = 0; route < own->routes.size(); ++route) {
    const apse_traffic traffic{own->routes[route].copies.get(), own->routes[route].bytes.get()};
    counters.routes[route].copies += traffic.copies;
    counters.routes[route].bytes += traffic.bytes;
    counters.copies += traffic.copies;
    counters.copied_bytes += traffic.bytes;
  }
}

void Watch::begin_range(const char* name, const char* file, int line) {
  if (open_ranges_ == APSE_MAX_NESTING) {
    fail(APSE_ERR_LIMIT, "the task has {} ranges open, which is the limit", APSE_MAX_NESTING);
  }
  if (listener_ != nullptr) listener_->begin_range(name, file, line);
  ++open_ranges_;
}

void Watch::end_range() {
  if (open_ranges_ == 0) fail(APSE_ERR_STATE, "the task has no range open");
  --open_ranges_;
  if (listener_ != nullptr) listener_->end_range();
}

void Watch::finish() {
  while (open_ranges_ > 0) end_range();
  if (listener_ != nullptr) listener_->set_line(nullptr, 0);
}

}  // namespace apse::impl
