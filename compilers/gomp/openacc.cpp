// OpenACC's regions, queues and inquiries.
//
// A gang is a block, with its vector lanes along x and its workers along y. The kernel takes a
// table of addresses in device memory.
#include <apse/backend.h>
#include <apse/info.h>
#include <apse/memory.h>
#include <dlfcn.h>
#include <fmt/core.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "compilers/gomp/device.hpp"

namespace apse::gomp {
namespace {

/// Workers of more than one warp take a barrier each, and a block has 15 to spare.
constexpr unsigned kMostWideWorkers = 15;

apse_shape shape_of(Region& region, const unsigned* clauses) {
  const auto extent = [&](Axis axis) {
    const unsigned compiled = region.embedded.extents[axis];
    return compiled != 0 ? compiled : clauses[axis];
  };
  const auto extent_or = [&](Axis axis, unsigned otherwise) {
    if (extent(axis) != 0) return extent(axis);
    const int setting = GOMP_PLUGIN_acc_default_dim(axis);
    return setting > 0 ? static_cast<unsigned>(setting) : otherwise;
  };
  const unsigned lanes = extent(kVectorLength) != 0 ? extent(kVectorLength) : kWarpThreads;
  unsigned most_workers = region.max_block_threads / lanes;
  if (lanes > kWarpThreads) most_workers = std::min(most_workers, kMostWideWorkers);
  const unsigned workers = extent_or(kWorkers, std::max(1U, most_workers));
  if (workers > most_workers) {
    throw std::runtime_error{fmt::format(
        "region {} has num_workers({}), but with vector_length({}) it can have at most {}",
        region.embedded.name, workers, lanes, most_workers)};
  }
  return {
      {extent_or(kGangs, region.resident_blocks(workers * lanes)), 1, 1}, {lanes, workers, 1}, 0};
}

/// Within Queue::submit().
void launch_region(Region& region, std::size_t count, void* const* on_host, void* const* on_device,
                   const unsigned* clauses) {
  // What is not mapped is passed by value, in place of its host address.
  std::vector<void*> table(std::max<std::size_t>(count, 1));
  for (std::size_t i = 0; i < count; ++i)
    table[i] = on_device[i] != nullptr ? on_device[i] : on_host[i];
  const apse_arg arg{table.data(), table.size() * sizeof(void*), 0, APSE_ARG_OFFLOAD, nullptr};
  const apse_shape shape = shape_of(region, clauses);
  GOMP_PLUGIN_debug(0, "apse: %s has %u gangs of %u workers, and vectors of %u\n",
                    region.embedded.name, shape.grid[0], shape.block[1], shape.block[0]);
  check(apse_launch(region.kernel, &shape, &arg, 1));
}

Device& device_of(const AsyncQueue& queue) { return Device::at(queue.gpu().sublocale); }

/// A number or a string, as one word.
std::uintptr_t property_of(apse_place gpu, int which) {
  enum : int { kMemory = 1, kFreeMemory = 2, kName = 0x10001, kVendor, kDriver };
  apse_gpu_info info = APSE_GPU_INFO_INIT;
  check(apse_get_gpu_info(gpu, &info));
  apse_pool_stats pool = APSE_POOL_STATS_INIT;
  check(apse_get_pool_stats(gpu, &pool));
  const std::uint64_t memory = std::min(info.memory_bytes, pool.limit_bytes);
  static const std::string driver = fmt::format("CUDA Driver {}.{}", apse_driver_version() / 1000,
                                                apse_driver_version() % 1000 / 10);
  switch (which) {
    case kMemory: return memory;
    case kFreeMemory: return memory - std::min(memory, pool.live_bytes);
    case kName: return reinterpret_cast<std::uintptr_t>(info.name);
    case kVendor: return reinterpret_cast<std::uintptr_t>("Nvidia");
    case kDriver: return reinterpret_cast<std::uintptr_t>(driver.c_str());
    default: return 0;
  }
}

/// The C ABI gives no context, but it is the card's primary one, which Apse keeps alive.
void* primary_context(int card) {
  const std::unique_ptr<void, int (*)(void*)> driver{dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD),
                                                     dlclose};
  if (!driver) return nullptr;
  const auto retain =
      reinterpret_cast<int (*)(void**, int)>(dlsym(driver.get(), "cuDevicePrimaryCtxRetain"));
  const auto release =
      reinterpret_cast<int (*)(int)>(dlsym(driver.get(), "cuDevicePrimaryCtxRelease_v2"));
  void* context = nullptr;
  if (retain != nullptr && release != nullptr && retain(&context, card) == 0) release(card);
  return context;
}

}  // namespace

extern "C" {

void GOMP_OFFLOAD_openacc_exec(Region* region, std::size_t count, void** on_host, void** on_device,
                               unsigned* clauses, void* /*mapping*/) {
  do_or_exit([&] {
    Device::at(region->gpu.sublocale).run(*region, [&] {
      launch_region(*region, count, on_host, on_device, clauses);
    });
  });
}

void GOMP_OFFLOAD_openacc_async_exec(Region* region, std::size_t count, void** on_host,
                                     void** on_device, unsigned* clauses, void* /*mapping*/,
                                     AsyncQueue* queue) {
  do_or_exit(
      [&] { queue->submit([&] { launch_region(*region, count, on_host, on_device, clauses); }); });
}

AsyncQueue* GOMP_OFFLOAD_openacc_async_construct(int device) {
  AsyncQueue* queue = nullptr;
  attempt([&] { queue = &Device::at(device).add_queue(); });
  return queue;
}

bool GOMP_OFFLOAD_openacc_async_destruct(AsyncQueue* queue) {
  return is_abandoned() || attempt([&] { device_of(*queue).remove_queue(*queue); });
}

int GOMP_OFFLOAD_openacc_async_test(AsyncQueue* queue) {
  bool is_done = false;
  if (!attempt([&] { is_done = queue->is_done(); })) {
    // libgomp would take -1 for "done", and may hold a lock that its exit handler needs.
    std::fflush(nullptr);
    std::_Exit(EXIT_FAILURE);
  }
  return is_done ? 1 : 0;
}

bool GOMP_OFFLOAD_openacc_async_synchronize(AsyncQueue* queue) {
  return attempt([&] { queue->wait(); });
}

bool GOMP_OFFLOAD_openacc_async_serialize(AsyncQueue* first, AsyncQueue* second) {
  return attempt([&] { second->follow(*first); });
}

void GOMP_OFFLOAD_openacc_async_queue_callback(AsyncQueue* queue, AsyncQueue::Callback callback,
                                               void* argument) {
  // Only a fault fails it, which the next wait reports too.
  attempt([&] { queue->call_when_done(callback, argument); });
}

bool GOMP_OFFLOAD_openacc_async_host2dev(int /*device*/, void* to, const void* from,
                                         std::size_t bytes, AsyncQueue* queue) {
  return attempt([&] { queue->upload(to, from, bytes); });
}

bool GOMP_OFFLOAD_openacc_async_dev2host(int /*device*/, void* to, const void* from,
                                         std::size_t bytes, AsyncQueue* queue) {
  return attempt([&] { queue->download(to, from, bytes); });
}

// libgomp expects a union of a size_t and a pointer, which is returned as a word is.
std::uintptr_t GOMP_OFFLOAD_openacc_get_property(int device, int which) {
  std::uintptr_t value = 0;
  attempt([&] { value = property_of(place_of(device), which); });
  return value;
}

void* GOMP_OFFLOAD_openacc_create_thread_data(int device) {
  int* card = nullptr;
  attempt([&] { card = &Device::at(device).card; });
  return card;
}

void GOMP_OFFLOAD_openacc_destroy_thread_data(void* /*card*/) {}

void* GOMP_OFFLOAD_openacc_cuda_get_current_device() { return GOMP_PLUGIN_acc_thread(); }

void* GOMP_OFFLOAD_openacc_cuda_get_current_context() {
  const auto* const card = static_cast<const int*>(GOMP_PLUGIN_acc_thread());
  return card != nullptr ? primary_context(*card) : nullptr;
}

void* GOMP_OFFLOAD_openacc_cuda_get_stream(AsyncQueue* queue) {
  void* stream = nullptr;
  attempt([&] { stream = device_of(*queue).share_stream(*queue, nullptr); });
  return stream;
}

int GOMP_OFFLOAD_openacc_cuda_set_stream(AsyncQueue* queue, void* stream) {
  return attempt([&] { device_of(*queue).share_stream(*queue, stream); }) ? 1 : 0;
}

}  // extern "C"
}  // namespace apse::gomp
