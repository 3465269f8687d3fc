// The driver calls that Chapel's runtime makes in one round of the loop. This is a replay, not
// Chapel: the sequence is inferred from its source and from the allocation trace of a like program.
#pragma once

#include "benchmarks/loop/stream_worker.hpp"

#if APSE_BENCH_HIP
#include "vendor/hip_driver.hpp"
#else
#include "vendor/cuda_driver.hpp"
#endif

namespace bench::loop {

class ChapelReplay : public StreamWorker {
 public:
  using StreamWorker::StreamWorker;

  void run(Round& round) override {
    const auto host = allocate_pageable();
    round.fill(host.get());

    void* descriptor = nullptr;
    switch_context();
    vendor::check(driver_.mem_alloc_host(&descriptor, kDescriptorBytes));
    vendor::DeviceAddress device{};
    switch_context();
    vendor::check(driver_.mem_alloc(&device, kBytes));

    classify(device);
    classify(address_of(host.get()));
    switch_context();
    vendor::check(driver_.memcpy_to_device_async(device, host.get(), kBytes, stream().get()));
    vendor::check(driver_.stream_synchronize(stream().get()));
    read_back_if_asked(reinterpret_cast<void*>(device), round);

    prepare_to_free(device);
    vendor::check(driver_.mem_free(device));
    classify(address_of(descriptor));
    prepare_to_free(address_of(descriptor));
    vendor::check(driver_.mem_free_host(descriptor));
    classify(address_of(host.get()));
  }

 private:
  static vendor::DeviceAddress address_of(void* host) {
    return reinterpret_cast<vendor::DeviceAddress>(host);
  }

  /// Chapel asks twice, and finds the right context current.
  void switch_context() const {
    driver_.ask_current_context();
    driver_.ask_current_context();
  }

  void classify(vendor::DeviceAddress address) const { driver_.ask_memory_type(address); }

  void prepare_to_free(vendor::DeviceAddress address) const {
    classify(address);
    switch_context();
    classify(address);
  }

  vendor::Driver driver_;
};

}  // namespace bench::loop
