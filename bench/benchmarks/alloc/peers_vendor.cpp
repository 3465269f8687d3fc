// The caching allocators that people use with a GPU today.
#if !APSE_BENCH_HIP
#include <cub/util_allocator.cuh>
#endif

#include <cstring>

#include "benchmarks/alloc/pairs.hpp"
#include "vendor/pytorch.hpp"
#include "vendor/runtime.hpp"

namespace bench::alloc {
namespace {

class OnStream {
 public:
  explicit OnStream(apse::place gpu) : stream_{vendor::make_stream(gpu)} {}

  void write(void* block, const Bytes& bytes) const {
    vendor::queue_upload(block, bytes.data(), kBytes, stream_);
  }
  [[nodiscard]] Bytes read(const void* block) const {
    Bytes bytes(kBytes);
    vendor::download(bytes.data(), block, kBytes, stream_);
    return bytes;
  }

 protected:
  [[nodiscard]] const vendor::Stream& stream() const { return stream_; }

 private:
  vendor::Stream stream_;
};

struct KeptPool : OnStream {
  explicit KeptPool(apse::place gpu) : OnStream{gpu} { vendor::keep_pool_of(gpu); }
  [[nodiscard]] void* allocate() const { return vendor::allocate_from_pool(kBytes, stream()); }
  void free(void* block) const { vendor::free_to_pool(block, stream()); }
};

#if APSE_BENCH_HIP
Contender cub_peer(Target /*target*/) {
  return {.name = "CUB", .skipped = "this is a build for HIP"};
}
#else
/// One for all threads, as in a real program. It lasts for one sample: its blocks remember streams.
cub::CachingDeviceAllocator* shared_cub = nullptr;

struct Cub : OnStream {
  using OnStream::OnStream;
  [[nodiscard]] void* allocate() const {
    void* block = nullptr;
    vendor::check(shared_cub->DeviceAllocate(&block, kBytes, stream().get()));
    return block;
  }
  static void free(void* block) { vendor::check(shared_cub->DeviceFree(block)); }
};

double time_cub_pairs(int threads, int pairs) {
  cub::CachingDeviceAllocator allocator;
  shared_cub = &allocator;
  const double microseconds = time_pairs<Cub>(threads, pairs);
  shared_cub = nullptr;
  return microseconds;
}

Contender cub_peer(Target target) { return {"CUB", time_cub_pairs, target}; }
#endif

struct PyTorchDevice : OnStream {
  using OnStream::OnStream;
  [[nodiscard]] void* allocate() const { return pytorch::allocate_device(kBytes, stream().get()); }
  static void free(void* block) { pytorch::free_device(block); }
};

struct PyTorchPinned {
  explicit PyTorchPinned(apse::place gpu) { vendor::use_card_of(gpu); }
  static pytorch::Pinned allocate() { return pytorch::allocate_pinned(kBytes); }
  static void free(const pytorch::Pinned& block) { pytorch::free_pinned(block); }
  static void write(const pytorch::Pinned& block, const Bytes& bytes) {
    std::memcpy(block.data, bytes.data(), kBytes);
  }
  static Bytes read(const pytorch::Pinned& block) {
    const auto* const first = static_cast<const unsigned char*>(block.data);
    return {first, first + kBytes};
  }
};

template <class Allocator>
Contender pytorch_peer(Target target) {
  if constexpr (pytorch::kBuilt) {
    pytorch::start();
    return {"PyTorch", time_pairs<Allocator>, target};
  } else {
    return {.name = "PyTorch", .skipped = pytorch::kNotBuilt};
  }
}

}  // namespace

Peers vendor_peers() {
  constexpr Target kFiveTimesFaster = at_most(1.0 / 5);
  constexpr Target kTwiceAsFast = at_most(1.0 / 2);
  return {.device = {pytorch_peer<PyTorchDevice>(kFiveTimesFaster),
                     cub_peer(kFiveTimesFaster),
                     {vendor::kPoolCallName, time_pairs<KeptPool>, kFiveTimesFaster}},
          .pinned = {pytorch_peer<PyTorchPinned>(kTwiceAsFast)}};
}

}  // namespace bench::alloc
