#include "benchmarks/pixels/plain.hpp"

#if APSE_BENCH_CUDA

#include <algorithm>
#include <apse/coforall.hpp>
#include <atomic>
#include <cub/util_allocator.cuh>
#include <memory>
#include <mutex>
#include <shared_mutex>

#include "benchmarks/pixels/launcher.hpp"
#include "pixels/chain.hpp"
#include "pixels/kernels.hpp"
#include "vendor/runtime.hpp"

namespace bench::plain_pixels {

using namespace pixels;  // NOLINT(google-build-using-namespace)

/// In the driver's own page-locked memory.
struct Event {
  template <class T>
  static vendor::PinnedMemory copy_of(const apse::array<T>& from) {
    vendor::PinnedMemory to =
        vendor::allocate_pinned(static_cast<std::size_t>(from.size()) * sizeof(T));
    std::copy(from.begin(), from.end(), static_cast<T*>(to.get()));
    return to;
  }

  std::int64_t size;
  vendor::PinnedMemory digis;
  vendor::PinnedMemory first_of_module;
};

/// CUB offers a freed block to other threads before it records the block's event. So where threads
/// share an allocator, none may allocate while another frees.
class Allocator {
 public:
  void* allocate(int card, std::size_t bytes, vendor::StreamHandle stream) {
    const std::lock_guard lock{mutex_};
    void* block = nullptr;
    vendor::check(blocks_.DeviceAllocate(card, &block, bytes, stream));
    return block;
  }
  void free(int card, void* block) {
    const std::shared_lock lock{mutex_};
    static_cast<void>(blocks_.DeviceFree(card, block));
  }

 private:
  std::shared_mutex mutex_;
  /// Powers of two from 256 bytes to 1 GiB, and no limit: once warm, it never calls cudaMalloc.
  cub::CachingDeviceAllocator blocks_{2, 8, 30};
};

/// What one thread keeps from event to event.
struct Worker {
  vendor::Stream stream;
  std::shared_ptr<Allocator> allocator;
  Launcher before_wait;
  Launcher after_wait;
  vendor::PinnedMemory hit_count = vendor::allocate_pinned(sizeof(std::int32_t));
  vendor::DeviceMemory totals = vendor::allocate_device(sizeof(Totals));
};

class Chain {
 public:
  Chain(apse::place gpu, const std::vector<Digis>& sample, Allocators allocators, Launches launches)
      : gpu_{gpu},
        launches_{launches},
        card_{vendor::use_card_of(gpu)},
        shared_{allocators == Allocators::one ? std::make_shared<Allocator>() : nullptr} {
    for (const Digis& each : sample) {
      events_.push_back(
          {each.all.size(), Event::copy_of(each.all), Event::copy_of(each.first_of_module)});
    }
  }

  Totals run(std::int64_t count, int in_flight) {
    while (std::ssize(workers_) < in_flight) {
      vendor::Stream stream = vendor::make_stream(gpu_);
      const vendor::StreamHandle handle = stream.get();
      workers_.push_back({std::move(stream),
                          shared_ ? shared_ : std::make_shared<Allocator>(),
                          {handle, launches_},
                          {handle, launches_}});
    }
    std::vector<Totals> parts(static_cast<std::size_t>(in_flight));
    std::atomic<std::int64_t> next{0};
    apse::coforall(in_flight, [&](std::int64_t thread) {
      apse::check(apse_work_for(gpu_));
      vendor::use_card_of(gpu_);
      Worker& own = workers_[static_cast<std::size_t>(thread)];
      vendor::check(cudaMemsetAsync(own.totals.get(), 0, sizeof(Totals), own.stream.get()));
      for (std::int64_t i = 0; (i = next++) < count;) {
        const Event& event = events_[static_cast<std::size_t>(i) % events_.size()];
        if (event.size != 0) reconstruct(own, event);
      }
      vendor::download(&parts[static_cast<std::size_t>(thread)], own.totals.get(), sizeof(Totals),
                       own.stream);
    });
    Totals sum;
    for (const Totals& part : parts) sum += part;
    return sum;
  }

 private:
  struct GiveBack {
    Allocator* allocator;
    int card;
    void operator()(void* block) const { allocator->free(card, block); }
  };

  template <class T>
  std::unique_ptr<T, GiveBack> take(std::int64_t count, const Worker& own) const {
    void* const block = own.allocator->allocate(card_, static_cast<std::size_t>(count) * sizeof(T),
                                                own.stream.get());
    return {static_cast<T*>(block), {own.allocator.get(), card_}};
  }

  // Its only wait is for the number of hits: the next event queues behind the rest.
  void reconstruct(Worker& own, const Event& event) const {
    const vendor::Stream& stream = own.stream;
    Launcher& first = own.before_wait;
    Launcher& second = own.after_wait;
    const std::int64_t size = event.size;
    const auto length = static_cast<std::size_t>(size);
    const auto digis = take<Digi>(size, own);
    const auto firsts = take<std::int32_t>(kModules, own);
    vendor::queue_upload(digis.get(), event.digis.get(), length * sizeof(Digi), stream);
    vendor::queue_upload(firsts.get(), event.first_of_module.get(), kModules * sizeof(std::int32_t),
                         stream);

    const auto kept = take<Pixel>(size, own);
    first.launch(size, ApplyThreshold{digis.get(), kept.get(), kMinAdc});

    const auto seeds = take<std::int32_t>(size, own);
    const Forest forest{seeds.get()};
    first.launch(size, PlantSeeds{kept.get(), forest});
    first.launch(size, JoinNeighbours{digis.get(), firsts.get(), kept.get(), forest});
    first.launch(size, PointAtSeeds{forest});

    const auto moments = take<Moments>(size, own);
    const auto selected = take<std::int32_t>(size, own);
    const auto count = take<std::int32_t>(1, own);
    first.clear(moments.get(), size);
    first.clear(count.get(), 1);
    first.launch(size, SumMoments{digis.get(), seeds.get(), moments.get()});
    first.launch(size, SelectClusters{moments.get(), selected.get(), count.get(), kMinCharge});
    first.download(static_cast<std::int32_t*>(own.hit_count.get()), count.get());
    first.submit();
    vendor::wait(stream);
    const std::int64_t hit_count = *static_cast<const std::int32_t*>(own.hit_count.get());
    const auto hits = take<Hit>(hit_count, own);
    second.launch(hit_count, PlaceHits{digis.get(), moments.get(), selected.get(), hits.get()});

    second.launch(AddToTotals::kThreads, AddToTotals{seeds.get(), size, hits.get(), hit_count,
                                                     static_cast<Totals*>(own.totals.get())});
    second.submit();
  }

  apse::place gpu_;
  Launches launches_;
  int card_;
  std::shared_ptr<Allocator> shared_;  ///< Null if each worker has its own.
  std::vector<Event> events_;
  std::vector<Worker> workers_;
};

}  // namespace bench::plain_pixels

bench::PixelRun bench::plain_pixel_chain(apse::place gpu, const std::vector<pixels::Digis>& sample,
                                         Allocators allocators, Launches launches) {
  return [chain = std::make_shared<plain_pixels::Chain>(gpu, sample, allocators, launches)](
             std::int64_t count, int in_flight) { return chain->run(count, in_flight); };
}

#else

bench::PixelRun bench::plain_pixel_chain(apse::place /*gpu*/,
                                         const std::vector<pixels::Digis>& /*sample*/,
                                         Allocators /*allocators*/, Launches /*launches*/) {
  return {};
}

#endif
