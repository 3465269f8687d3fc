#include "compilers/gomp/device.hpp"

#include <apse/info.h>
#include <apse/init.h>
#include <apse/memory.h>
#include <apse/stream.h>
#include <apse/task.h>
#include <apse/transfer.h>

#include <array>
#include <memory>
#include <utility>

namespace apse::gomp {
namespace {

/// Not smart pointers: at exit, it is libgomp that says when a device closes.
std::array<Device*, APSE_MAX_SUBLOCALES> open_devices{};

Device*& slot_of(int number) { return open_devices.at(static_cast<std::size_t>(number)); }

}  // namespace

void Device::open(int number) { slot_of(number) = new Device{place_of(number)}; }

void Device::close(int number) {
  const std::unique_ptr<Device> device{std::exchange(slot_of(number), nullptr)};
  device->queue.submit([&] {
    check(apse_fence());
    device->images_.clear();
    check(apse_pool_trim(device->queue.gpu, 0));
  });
}

Device& Device::at(int number) {
  if (slot_of(number) == nullptr) throw std::runtime_error{"the device has been shut down"};
  return *slot_of(number);
}

Device::Device(apse_place gpu) : queue{gpu} {
  apse_gpu_info info = APSE_GPU_INFO_INIT;
  check(apse_get_gpu_info(gpu, &info));
  card = info.card;
  // A program that hands mapped data to a library such as cuBLAS relies on the order of CUDA's
  // default stream, which GCC's plugin uses. That stream cannot be kept to a part of a card.
  constexpr std::uintptr_t kLegacyStream = 1;
  if (info.parts == 1)
    queue.submit([&] { check(apse_use_stream(gpu, reinterpret_cast<void*>(kLegacyStream))); });
}

const Image& Device::load(const EmbeddedImage& embedded) {
  const std::lock_guard lock{mutex_};
  return *queue.submit(
      [&] { return &images_.try_emplace(&embedded, embedded, queue.gpu).first->second; });
}

void Device::unload(const EmbeddedImage& embedded) {
  const std::lock_guard lock{mutex_};
  for (AsyncQueue& each : async_queues_) each.wait();
  queue.submit([&] { images_.erase(&embedded); });
}

void Device::write(std::initializer_list<const void*> ends, std::size_t bytes,
                   const std::function<apse_status()>& copy) {
  follow_async_queues();
  queue.submit([&] {
    queue.copy_any_memory(ends, bytes, copy);
    // What a library queues on such a stream cannot be made to follow this one.
    if (has_shared_stream_) check(apse_fence());
  });
}

void Device::upload(void* to, const void* from, std::size_t bytes) {
  write({to}, bytes, [&] { return apse_put(queue.at(to), from, bytes); });
}

void Device::copy(void* to, const void* from, std::size_t bytes) {
  write({to, from}, bytes, [&] { return apse_copy(queue.at(to), queue.at(from), bytes); });
}

void Device::download(void* to, const void* from, std::size_t bytes) {
  follow_async_queues();
  queue.submit([&] {
    queue.copy_any_memory({from}, bytes, [&] { return apse_get(to, queue.at(from), bytes); });
  });
}

void Device::run(const Region& region, const std::function<void()>& launch) {
  follow_async_queues();
  apse_event done{};
  queue.submit([&] {
    launch();
    check(apse_event_record(&done));
  });
  check_region(region.embedded.name, apse_event_wait(done));
}

void Device::follow_async_queues() {
  const std::lock_guard lock{mutex_};
  for (AsyncQueue& each : async_queues_) each.precede_synchronous_work();
}

AsyncQueue& Device::add_queue() {
  const std::lock_guard lock{mutex_};
  return async_queues_.emplace_back(queue);
}

void Device::remove_queue(AsyncQueue& gone) {
  gone.wait();
  const std::lock_guard lock{mutex_};
  async_queues_.remove_if([&](const AsyncQueue& each) { return &each == &gone; });
}

void* Device::share_stream(AsyncQueue& shared, void* replacement) {
  has_shared_stream_ = true;
  return shared.stream(replacement);
}

}  // namespace apse::gomp
