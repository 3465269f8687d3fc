// A sublocale, as a device of OpenMP and OpenACC.
#pragma once

#include <atomic>
#include <list>
#include <map>
#include <mutex>

#include "compilers/gomp/async_queue.hpp"
#include "compilers/gomp/image.hpp"
#include "compilers/gomp/queue.hpp"

namespace apse::gomp {

/// Thread-safe.
class Device {
 public:
  /// libgomp calls these two under the device's lock, and uses it only in between.
  static void open(int number);
  static void close(int number);
  static Device& at(int number);

  explicit Device(apse_place gpu);

  const Image& load(const EmbeddedImage& embedded);
  void unload(const EmbeddedImage& embedded);

  /// Returns once `from` may be reused.
  void upload(void* to, const void* from, std::size_t bytes);
  /// Returns with the data.
  void download(void* to, const void* from, std::size_t bytes);
  /// Returns once queued.
  void copy(void* to, const void* from, std::size_t bytes);
  /// Calls `launch` within Queue::submit(), and returns when the region has run. Other threads can
  /// queue work meanwhile.
  void run(const Region& region, const std::function<void()>& launch);

  AsyncQueue& add_queue();
  /// Waits for it first.
  void remove_queue(AsyncQueue& gone);
  /// As AsyncQueue::stream().
  void* share_stream(AsyncQueue& shared, void* replacement);

  /// For all that is not `async`.
  Queue queue;
  /// The driver's number, which is its CUdevice.
  int card = 0;

 private:
  /// Comes before synchronous work. Programs that leave out a `wait` work with GCC's own plugin,
  /// whose queues are blocking streams.
  void follow_async_queues();
  void write(std::initializer_list<const void*> ends, std::size_t bytes,
             const std::function<apse_status()>& copy);

  std::mutex mutex_;
  std::map<const EmbeddedImage*, Image> images_;
  std::list<AsyncQueue> async_queues_;
  std::atomic<bool> has_shared_stream_{false};
};

}  // namespace apse::gomp
