#include "gpu/cpu/cpu_backend.hpp"

#include <algorithm>
#include <cstring>
#include <mutex>
#include <optional>
#include <utility>

#include "base/failure.hpp"
#include "base/scope_exit.hpp"
#include "gpu/cpu/host_launch.hpp"
#include "gpu/cpu/ledger.hpp"
#include "gpu/cpu/queue.hpp"
#include "gpu/cpu/shared_object.hpp"
#include "gpu/cpu/slab_files.hpp"
#include "gpu/host_memory.hpp"

namespace apse::impl::gpu {
namespace {

using cpu::Queue;

/// A copy of this size takes about as long as waking a thread.
constexpr std::size_t kBriefBytes = 256 * KiB;

/// What an event last recorded. Streams outlive all work that waits for them.
struct Point {
  Queue* queue = nullptr;
  Queue::Position position{};

  [[nodiscard]] bool reached() const { return queue == nullptr || queue->reached(position); }
  void wait() const {
    if (queue != nullptr) queue->wait(position);
  }
};

Queue& queue_of(Stream stream) { return *static_cast<Queue*>(stream.handle); }
cpu::SharedObject& object_of(Module module) {
  return *static_cast<cpu::SharedObject*>(module.handle);
}
Point& point_of(Event event) { return *static_cast<Point*>(event.handle); }

class CpuBackend final : public Backend {
 public:
  CpuBackend(CpuMachine machine, Workers& workers)
      : machine_{std::move(machine)}, workers_{workers} {}

  apse_backend kind() const override { return APSE_BACKEND_CPU; }
  std::vector<Card> cards() const override { return machine_.cards; }

  std::vector<int> open(std::span<const int> card_of_gpu) override {
    card_of_gpu_.assign(card_of_gpu.begin(), card_of_gpu.end());
    std::vector<int> granted(card_of_gpu.size(), workers_.threads());
    return granted;
  }

  bool reaches(int from, int to) const override {
    return card_of(from) == card_of(to) || !machine_.peers ||
           machine_.peers(card_of(from), card_of(to));
  }

  std::size_t granule(Space space) const override { return memory_.granule(space); }
  Address reserve(Space space, std::size_t bytes) override { return memory_.reserve(space, bytes); }
  void release(Space space, Range reservation) override { memory_.release(space, reservation); }
  void map(Space space, Range slab) override {
    if ((slab.begin | slab.end) % granule(space) != 0) {
      fail(APSE_ERR_BACKEND, "{:#x} to {:#x} is not whole granules", slab.begin, slab.end);
    }
    space.is_exportable ? slab_files_.map(slab) : memory_.map(space, slab);
    ledger_.add(space, slab);
  }
  void unmap(Space space, Range slab) override {
    ledger_.remove(space, slab);
    if (space.is_exportable) slab_files_.forget(slab);
    memory_.unmap(space, slab);
  }
  Address allocate(Space space, std::size_t bytes) override {
    const Address allocation = memory_.allocate(space, bytes);
    ledger_.add(space, Range::of(allocation, bytes));
    return allocation;
  }
  void free(Space space, Range allocation) override {
    ledger_.remove(space, allocation);
    memory_.free(space, allocation);
  }

  Stream create_stream(int gpu, const std::string& name) override {
    return {gpu, new Queue{name, workers_.on_start()}};
  }
  void destroy_stream(Stream stream) override { delete &queue_of(stream); }
  bool stream_done(Stream stream) override { return end_of(stream).reached(); }
  void wait_stream(Stream stream) override { end_of(stream).wait(); }

  Event create_event(int gpu) override { return {gpu, new Point}; }
  void destroy_event(Event event) override { delete &point_of(event); }
  void record(Event event, Stream stream) override {
    if (event.gpu != stream.gpu) {
      fail(APSE_ERR_BACKEND, "an event of GPU {} was recorded on a stream of GPU {}", event.gpu,
           stream.gpu);
    }
    point_of(event) = end_of(stream);
  }
  bool event_done(Event event) override { return point_of(event).reached(); }
  void wait_event(Event event) override { point_of(event).wait(); }
  void follow(Stream stream, Event event) override {
    const Point point = point_of(event);
    if (!point.reached()) queue_of(stream).push([point] { point.wait(); });
  }

  void copy(Stream stream, Address dst, Address src, std::size_t bytes,
            Direction direction) override {
    expect_ends(stream, Range::of(dst, bytes), Range::of(src, bytes), direction);
    push_over(stream, bytes, [=](std::uint64_t first, std::uint64_t last) {
      std::memcpy(pointer_to(dst + first), pointer_to(src + first), last - first);
    });
  }

  bool copy_rows(Stream stream, const Rows& rows, Direction direction) override {
    if (direction == Direction::on_device ||
        std::min(rows.dst_pitch, rows.src_pitch) < rows.width) {
      fail(APSE_ERR_BACKEND, "rows overlap, or have no end on the host");
    }
    const auto hull = [&](Address first, std::size_t pitch) {
      return Range::of(first, (rows.count - 1) * pitch + rows.width);
    };
    expect_ends(stream, hull(rows.dst, rows.dst_pitch), hull(rows.src, rows.src_pitch), direction);
    // Each piece takes the rows that start in it.
    push_over(stream, rows.count * rows.width, [rows](std::uint64_t first, std::uint64_t last) {
      for (auto row = (first + rows.width - 1) / rows.width; row * rows.width < last; ++row) {
        std::memcpy(pointer_to(rows.dst + row * rows.dst_pitch),
                    pointer_to(rows.src + row * rows.src_pitch), rows.width);
      }
    });
    return true;
  }

  void fill(Stream stream, Range dst, std::uint32_t word, std::size_t width) override {
    expect_within_reach(stream, dst);
    if ((dst.begin | dst.end) % width != 0) fail(APSE_ERR_BACKEND, "a fill is misaligned");
    push_over(stream, dst.bytes(), [=](std::uint64_t first, std::uint64_t last) {
      const auto fill_as = [&]<class Word>(Word value) {
        std::fill(reinterpret_cast<Word*>(dst.begin + first),
                  reinterpret_cast<Word*>(dst.begin + last), value);
      };
      if (width == 1) fill_as(static_cast<std::uint8_t>(word));
      if (width == 2) fill_as(static_cast<std::uint16_t>(word));
      if (width == 4) fill_as(word);
    });
  }

  void* load(int /*gpu*/, void* code) override { return code; }

  void launch(Stream stream, const Launch& launch) override {
    const auto entry = reinterpret_cast<apse_host_entry>(launch.function);
    auto args = std::make_shared<const cpu::SavedArguments>(launch.args);
    queue_of(stream).push([this, entry, shape = launch.shape, args = std::move(args)] {
      cpu::run_grid(workers_, entry, shape, args->data());
    });
  }

  Module load_module(std::span<const std::byte> image) override {
    return {new cpu::SharedObject{image}};
  }
  void* find_function(int /*gpu*/, Module module, const std::string& name) override {
    return object_of(module).find(name);
  }
  void unload_module(Module module) override { delete &object_of(module); }

  SlabHandle export_slab(Space space, Range slab) override {
    if (!space.is_exportable) fail(APSE_ERR_UNSUPPORTED, "the slab is not exportable");
    return {slab.bytes(), slab_files_.duplicate(slab)};
  }
  Range import_slab(Space space, const SlabHandle& handle, Address at) override {
    const Range slab = Range::of(at, handle.bytes);
    ledger_.add(space, slab);
    ScopeExit undo{[&] { ledger_.remove(space, slab); }};
    cpu::map_slab_file(handle.file, slab);
    undo.dismiss();
    return slab;
  }
  void close_slab(Space space, Range slab) override { unmap(space, slab); }

 private:
  static Point end_of(Stream stream) { return {&queue_of(stream), queue_of(stream).end()}; }

  int card_of(int gpu) const { return card_of_gpu_.at(static_cast<std::size_t>(gpu)); }

  void expect_ends(Stream stream, Range to, Range from, Direction direction) const {
    direction == Direction::to_host ? expect_pinned(to) : expect_within_reach(stream, to);
    direction == Direction::to_device ? expect_pinned(from) : expect_within_reach(stream, from);
    if (to.overlaps(from)) fail(APSE_ERR_BACKEND, "the ends of a copy overlap");
  }

  void expect_pinned(Range range) const {
    const std::optional<Space> space = ledger_.owner(range);
    if (!space || space->kind != Space::Kind::pinned) {
      fail(APSE_ERR_BACKEND, "{:#x} to {:#x} is not page-locked", range.begin, range.end);
    }
  }

  void expect_within_reach(Stream stream, Range range) const {
    const std::optional<Space> space = ledger_.owner(range);
    if (!space || space->kind != Space::Kind::device || !reaches(stream.gpu, space->index)) {
      fail(APSE_ERR_BACKEND, "{:#x} to {:#x} is not device memory that GPU {} reaches", range.begin,
           range.end, stream.gpu);
    }
  }

  /// Queues `body` over the byte offsets [0, bytes), on all workers if there are many.
  template <class Body>
  void push_over(Stream stream, std::size_t bytes, Body body) {
    if (bytes <= kBriefBytes) return queue_of(stream).push_brief([=] { body(0, bytes); });
    queue_of(stream).push([this, bytes, body] {
      workers_.run(round_up(bytes, MiB) / MiB, [&](std::uint64_t first, std::uint64_t last) {
        body(first * MiB, std::min(last * MiB, bytes));
      });
    });
  }

  const CpuMachine machine_;
  Workers& workers_;
  std::vector<int> card_of_gpu_;
  HostMemory memory_;
  cpu::SlabFiles slab_files_;
  cpu::Ledger ledger_;
};

}  // namespace

CpuMachine plain_cpu_machine(int cards, int threads) {
  const Card card{"CPU", "", HostMemory::capacity(), threads};
  return {std::vector<Card>(static_cast<std::size_t>(cards), card), {}};
}

std::unique_ptr<Backend> start_cpu(CpuMachine machine, Workers& workers) {
  return std::make_unique<CpuBackend>(std::move(machine), workers);
}

}  // namespace apse::impl::gpu
