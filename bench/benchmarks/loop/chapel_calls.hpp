// One round of the loop through libapse-chapel, in the calls that Chapel's generated code makes.
// They are inferred from its runtime's source; no Chapel compiler is involved.
#pragma once

#include <apse/chapel.h>

#include <cstdlib>

#include "benchmarks/loop/variant.hpp"

namespace bench::loop {

/// Where the host array comes from.
enum class Heap {
  page_locked,  ///< The library's default for chpl_mem_alloc.
  pageable      ///< malloc, which stands for Chapel's own allocator.
};

template <Heap kHeap>
class ChapelCalls final : public Worker {
 public:
  explicit ChapelCalls(apse::place gpu) : gpu_{gpu.sublocale()} {}

  void run(Round& round) override {
    void* const host =
        kHeap == Heap::pageable ? std::malloc(kBytes) : chpl_mem_alloc(kBytes, 0, 0, 0);
    round.fill(host);

    chpl_task_setSubloc(gpu_);
    void* const descriptor = chpl_gpu_mem_alloc(kDescriptorBytes, 0, 0, 0);
    void* const device = chpl_gpu_mem_array_alloc(kBytes, 0, 0, 0);
    chpl_gpu_memcpy(gpu_, device, c_sublocid_none, host, kBytes, 0, 0, 0);
    if (round.read_back != nullptr) {
      chpl_gpu_memcpy(c_sublocid_none, round.read_back, gpu_, device, kBytes, 0, 0, 0);
    }
    release(device);
    release(descriptor);
    chpl_gpu_task_fence();
    chpl_task_setSubloc(c_sublocid_none);

    release(host);
  }

  void finish() override { chpl_gpu_task_end(); }

 private:
  /// Chapel chooses the deallocator by the pointer.
  static void release(void* memory) {
    if (chpl_gpu_is_device_ptr(memory)) {
      chpl_gpu_mem_free(memory, 0, 0);
    } else {
      chpl_mem_free(memory, 0, 0);
    }
  }

  c_sublocid_t gpu_;
};

/// Keeps the library started for a scope, in which Apse is running.
class ChapelRuntime {
 public:
  ChapelRuntime() { chpl_gpu_init(); }
  ChapelRuntime(const ChapelRuntime&) = delete;
  ChapelRuntime& operator=(const ChapelRuntime&) = delete;
  ~ChapelRuntime() { apse_chapel_finalize(); }
};

}  // namespace bench::loop
