// Timing work by a GPU's own clock.
#pragma once

#include <apse/future.h>

#include <apse/error.hpp>
#include <apse/place.hpp>

#include <chrono>
#include <memory>

namespace apse {

/// The moment at which a GPU gets to a point in a task's work. Each costs one driver event.
class timestamp {
 public:
  /// Behind this task's operations so far. Does not wait.
  [[nodiscard]] static timestamp record(place gpu = here()) {
    apse_timestamp* raw = nullptr;
    check(apse_timestamp_record(gpu, &raw));
    return timestamp{raw};
  }

  /// Waits for both, which are of one GPU.
  friend std::chrono::duration<double> operator-(const timestamp& to, const timestamp& from) {
    double seconds = 0;
    check(apse_timestamp_elapsed(from.raw_.get(), to.raw_.get(), &seconds));
    return std::chrono::duration<double>{seconds};
  }

 private:
  explicit timestamp(apse_timestamp* raw) : raw_{raw, apse_timestamp_destroy} {}

  std::shared_ptr<apse_timestamp> raw_;
};

}  // namespace apse
