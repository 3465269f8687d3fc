#include "gpu/cuda/doorbell.hpp"

#include <chrono>
#include <new>

#include "base/failure.hpp"
#include "base/scope_exit.hpp"
#include "base/spin.hpp"
#include "base/units.hpp"

namespace apse::impl::gpu::cuda {

Doorbell::Doorbell(CUcontext context) : context_{context} {
  const CurrentContext current{cu_, context_};
  void* memory = nullptr;
  cu_.MemHostAlloc(&memory, sizeof *word_, CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP);
  word_ = ::new (memory) std::uint32_t{rings_};
}

Doorbell::~Doorbell() {
  ignore_failure([&] {
    const CurrentContext current{cu_, context_};
    cu_.MemFreeHost(word_);
  });
}

// Ringing is one more call to the driver, which several busy tasks would queue for. So it is left
// to a thread that waits alone, and one word is enough.
void Doorbell::wait_for(CUstream stream) {
  const bool is_alone = waiters_.fetch_add(1, std::memory_order_acquire) == 0;
  const ScopeExit leave{[this] { waiters_.fetch_sub(1, std::memory_order_release); }};
  // The driver also has the last word on a fault, after which nothing rings.
  if (!is_alone || !rings_soon(stream)) cu_.StreamSynchronize(stream);
}

bool Doorbell::rings_soon(CUstream stream) {
  constexpr std::chrono::microseconds kPatience{100};
  if (cu_.StreamWriteValue32.unchecked(stream, address_of(word_), ++rings_, 0) != CUDA_SUCCESS) {
    return false;
  }
  const Clock::time_point start = Clock::now();
  for (unsigned spins = 1; std::atomic_ref{*word_}.load(std::memory_order_acquire) != rings_;
       ++spins) {
    if (spins % 1024 == 0 && Clock::now() - start > kPatience) return false;
  }
  return true;
}

}  // namespace apse::impl::gpu::cuda
