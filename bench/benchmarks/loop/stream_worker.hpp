// What the loop's GPU baselines have in common.
#pragma once

#include <utility>

#include "benchmarks/loop/variant.hpp"
#include "vendor/runtime.hpp"

namespace bench::loop {

class StreamWorker : public Worker {
 public:
  explicit StreamWorker(apse::place gpu) : stream_{vendor::make_stream(gpu)} {}
  explicit StreamWorker(vendor::Stream stream) : stream_{std::move(stream)} {}

  void finish() override { vendor::wait(stream_); }

 protected:
  [[nodiscard]] const vendor::Stream& stream() const { return stream_; }

  void read_back_if_asked(const void* device, const Round& round) const {
    if (round.read_back != nullptr) vendor::download(round.read_back, device, kBytes, stream_);
  }

  void queue_upload(void* device, const void* host, const Round& round) const {
    vendor::queue_upload(device, host, kBytes, stream_);
    read_back_if_asked(device, round);
  }

 private:
  vendor::Stream stream_;
};

}  // namespace bench::loop
