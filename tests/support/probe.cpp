#include "tests/support/probe.hpp"

#include <numeric>
#include <utility>

#include "base/failure.hpp"
#include "gpu/list_player.hpp"

namespace apse::test {

using impl::Address;
using impl::Range;
using namespace impl::gpu;  // NOLINT(google-build-using-namespace): it wraps the whole interface

class Probe::Wrapper final : public Backend {
 public:
  Wrapper(Probe& probe, std::unique_ptr<Backend> inner) : probe_{probe}, inner_{std::move(inner)} {}

  apse_backend kind() const override { return inner_->kind(); }
  int driver_version() const override { return inner_->driver_version(); }
  std::vector<Card> cards() const override { return inner_->cards(); }
  std::vector<int> open(std::span<const int> cards) override {
    return noting(Call::other).open(cards);
  }
  bool reaches(int from, int to) const override { return noting(Call::other).reaches(from, to); }
  void do_without_peers() override { inner_->do_without_peers(); }
  void call_in_context(const std::function<void()>& call) override {
    inner_->call_in_context(call);
  }
  bool has_native_atomics(int from, int card) const override {
    return noting(Call::other).has_native_atomics(from, card);
  }
  bool reaches_card(int from, int card) const override {
    return noting(Call::other).reaches_card(from, card);
  }
  std::optional<int> attribute(int gpu, int which) const override {
    return noting(Call::other).attribute(gpu, which);
  }

  std::size_t granule(Space space) const override {
    return probe_.hides_mapping_ ? 0 : inner_->granule(space);
  }
  Address reserve(Space space, std::size_t bytes) override {
    return taken(kReservation, noting(Call::reserve).reserve(space, bytes));
  }
  void release(Space space, Range range) override {
    give_back(kReservation, Call::other, [&] { inner_->release(space, range); });
  }
  void map(Space space, Range slab) override {
    noting(Call::map).map(space, slab);
    ++probe_.held_[kSlab];
  }
  void unmap(Space space, Range slab) override {
    give_back(kSlab, Call::unmap, [&] { inner_->unmap(space, slab); });
  }
  Address allocate(Space space, std::size_t bytes) override {
    return taken(kSlab, noting(Call::allocate).allocate(space, bytes));
  }
  void free(Space space, Range range) override {
    give_back(kSlab, Call::free, [&] { inner_->free(space, range); });
  }

  Stream create_stream(int gpu, const std::string& name) override {
    return taken(kStream, noting(Call::create_stream).create_stream(gpu, name));
  }
  Stream create_urgent_stream(int gpu, const std::string& name) override {
    return taken(kStream, noting(Call::create_stream).create_urgent_stream(gpu, name));
  }
  void destroy_stream(Stream stream) override {
    give_back(kStream, Call::other, [&] { inner_->destroy_stream(stream); });
  }
  bool stream_done(Stream stream) override { return noting(Call::stream_done).stream_done(stream); }
  void wait_stream(Stream stream) override { noting(Call::wait_stream).wait_stream(stream); }
  void wait_for_fresh_copies(Stream stream) override {
    noting(Call::wait_stream).wait_for_fresh_copies(stream);
  }

  Event create_event(int gpu) override {
    return taken(kEvent, noting(Call::create_event).create_event(gpu));
  }
  Event create_timed_event(int gpu) override {
    return taken(kEvent, noting(Call::create_event).create_timed_event(gpu));
  }
  std::chrono::nanoseconds time_between(Event from, Event to) override {
    return noting(Call::other).time_between(from, to);
  }
  void destroy_event(Event event) override {
    give_back(kEvent, Call::other, [&] { inner_->destroy_event(event); });
  }
  void record(Event event, Stream stream) override {
    if (event.gpu != stream.gpu)
      impl::fail(APSE_ERR_BACKEND, "an event went to another GPU's stream");
    noting(Call::record).record(event, stream);
  }
  bool event_done(Event event) override { return noting(Call::event_done).event_done(event); }
  void wait_event(Event event) override { noting(Call::wait_event).wait_event(event); }
  void follow(Stream stream, Event event) override { noting(Call::follow).follow(stream, event); }
  void write_flag(Stream stream, Address flag, std::uint64_t value) override {
    noting(Call::write_flag).write_flag(stream, flag, value);
  }
  void wait_for_flag(Stream stream, Address flag, std::uint64_t value) override {
    noting(Call::wait_for_flag).wait_for_flag(stream, flag, value);
  }

  void check_foreign_stream(Stream stream) override {
    noting(Call::other).check_foreign_stream(stream);
  }
  Registration register_range(Space space, Range range) override {
    const Registration result = noting(Call::register_range).register_range(space, range);
    return result == Registration::registered ? taken(kForeign, result) : result;
  }
  void unregister(Space space, Range range) override {
    give_back(kForeign, Call::unregister, [&] { inner_->unregister(space, range); });
  }

  void queue_copy(Stream stream, Address dst, Address src, std::size_t bytes,
                  Direction direction) override {
    queueing(Call::copy, stream).copy(stream, dst, src, bytes, direction);
    probe_.bytes_copied_ += bytes;
  }
  bool queue_rows(Stream stream, const Rows& rows, Direction direction) override {
    const bool is_queued = queueing(Call::copy, stream).copy_rows(stream, rows, direction);
    if (is_queued) probe_.bytes_copied_ += rows.width * rows.count;
    return is_queued;
  }
  void queue_fill(Stream stream, Range dst, std::uint32_t word, std::size_t width) override {
    queueing(Call::fill, stream).fill(stream, dst, word, width);
  }
  void* load(int gpu, void* code) override { return noting(Call::load).load(gpu, code); }
  std::optional<Signature> signature(int gpu, void* function) override {
    return noting(Call::other).signature(gpu, function);
  }
  Occupancy occupancy(int gpu, void* function, int block_threads,
                      std::size_t shared_bytes) override {
    return noting(Call::other).occupancy(gpu, function, block_threads, shared_bytes);
  }
  bool can_start_early(int gpu, void* function) override {
    probe_.may_kernels_copy_ =
        probe_.lets_kernels_copy_ &&
        (inner_->kind() == APSE_BACKEND_CPU || inner_->can_start_early(gpu, function));
    return probe_.may_kernels_copy_;
  }
  void queue_launch(Stream stream, const Launch& launch) override {
    queueing(Call::launch, stream).launch(stream, launch);
    if (launch.overlaps_kernel_before) ++probe_.early_launches_;
  }
  std::unique_ptr<Graph> make_graph(int gpu, const CommandList& list) override {
    std::unique_ptr<Graph> graph = noting(Call::make_graph).make_graph(gpu, list);
    if (!graph && !probe_.plays_graphs_) return nullptr;
    return taken(kGraph, std::make_unique<WrappedGraph>(*this, std::move(graph), list));
  }

  std::vector<std::byte> link(int gpu, std::span<const std::span<const std::byte>> parts) override {
    return noting(Call::other).link(gpu, parts);
  }
  Module load_module(std::span<const std::byte> image) override {
    return taken(kModule, noting(Call::load_module).load_module(image));
  }
  void* find_function(int gpu, Module module, const std::string& name) override {
    return noting(Call::load).find_function(gpu, module, name);
  }
  void preload_module(int gpu, Module module) override {
    noting(Call::other).preload_module(gpu, module);
  }
  Range find_variable(int gpu, Module module, const std::string& name) override {
    return noting(Call::other).find_variable(gpu, module, name);
  }
  void unload_module(Module module) override {
    give_back(kModule, Call::other, [&] { inner_->unload_module(module); });
  }

  SlabHandle export_slab(Space space, Range slab) override {
    return noting(Call::export_slab).export_slab(space, slab);
  }
  Range import_slab(Space space, const SlabHandle& handle, Address at) override {
    return taken(kSlab, noting(Call::import_slab).import_slab(space, handle, at));
  }
  void close_slab(Space space, Range slab) override {
    give_back(kSlab, Call::other, [&] { inner_->close_slab(space, slab); });
  }

 private:
  class WrappedGraph final : public Graph {
   public:
    /// Without an `inner`, it plays the list.
    WrappedGraph(Wrapper& owner, std::unique_ptr<Graph> inner, const CommandList& list)
        : owner_{owner}, inner_{std::move(inner)}, list_{&list} {}
    WrappedGraph(const WrappedGraph&) = delete;
    WrappedGraph& operator=(const WrappedGraph&) = delete;
    ~WrappedGraph() override { --held_; }

    void launch(Stream stream) override {
      owner_.queueing(Call::launch_graph, stream);
      inner_ ? inner_->launch(stream) : player_.play(*list_, stream);
    }
    [[nodiscard]] bool suits(const CommandList& before, const CommandList& after) const override {
      if (inner_) return inner_->suits(before, after);
      list_ = &after;
      return true;
    }
    bool update(const CommandList& before, const CommandList& after) override {
      owner_.noting(Call::update_graph);
      list_ = &after;
      return !inner_ || inner_->update(before, after);
    }

   private:
    Wrapper& owner_;
    std::atomic<std::int64_t>& held_ = owner_.probe_.held_[kGraph];
    std::unique_ptr<Graph> inner_;
    mutable const CommandList* list_;
    ListPlayer player_{*owner_.inner_};
  };

  Backend& noting(Call call) const {
    probe_.note(call);
    if (probe_.hooks.on_call) probe_.hooks.on_call(call);
    return *inner_;
  }
  Backend& queueing(Call call, Stream stream) const {
    noting(call);
    if (probe_.hooks.on_work) probe_.hooks.on_work(stream);
    return *inner_;
  }
  template <class Handle>
  Handle taken(Resource resource, Handle handle) {
    ++probe_.held_[resource];
    return handle;
  }
  template <class Action>
  void give_back(Resource resource, Call call, Action action) {
    probe_.note(call);
    action();
    --probe_.held_[resource];
    if (probe_.hooks.on_call) probe_.hooks.on_call(call);
  }

  Probe& probe_;
  std::unique_ptr<Backend> inner_;
};

std::unique_ptr<Backend> Probe::wrap(std::unique_ptr<Backend> inner) {
  inner_ = inner.get();
  return std::make_unique<Wrapper>(*this, std::move(inner));
}

std::uint64_t Probe::all_calls() const {
  return std::accumulate(counts_.begin(), counts_.end(), std::uint64_t{0});
}

std::vector<std::string> Probe::leaks() const {
  constexpr std::array kNames{"reservation", "slab",  "registration", "stream",
                              "event",       "graph", "module"};
  std::vector<std::string> lines;
  for (std::size_t i = 0; i < held_.size(); ++i) {
    if (held_[i] != 0) lines.push_back(fmt::format("{} {}(s)", held_[i].load(), kNames[i]));
  }
  return lines;
}

void Probe::reset_counts() {
  for (auto& count : counts_) count = 0;
  bytes_copied_ = 0;
  early_launches_ = 0;
}

void Probe::before(Call call, std::function<void()> action) {
  const std::lock_guard lock{mutex_};
  actions_[index(call)] = std::move(action);
}

void Probe::fail_next(Call call, apse_status status) {
  before(call, [this, call, status] {
    before(call, {});
    impl::fail(status, "a planted failure");
  });
}

void Probe::note(Call call) {
  ++counts_[index(call)];
  std::unique_lock lock{mutex_};
  const std::function<void()> action = actions_[index(call)];
  lock.unlock();
  if (action) action();
}

}  // namespace apse::test
