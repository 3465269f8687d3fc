#include "tests/support/probe.hpp"

#include <numeric>
#include <utility>

#include "base/failure.hpp"
#include "gpu/tape.hpp"

namespace apse::test {

using impl::Address;
using impl::Range;
using namespace impl::gpu;  // NOLINT(google-build-using-namespace): the whole seam is spelled out

class Probe::Wrapper final : public Backend {
 public:
  Wrapper(Probe& probe, std::unique_ptr<Backend> inner) : probe_{probe}, inner_{std::move(inner)} {}

  apse_backend kind() const override { return inner_->kind(); }
  std::vector<Card> cards() const override { return inner_->cards(); }
  std::vector<int> open(std::span<const int> cards) override { return inner_->open(cards); }
  bool reaches(int from, int to) const override { return noting(Call::other).reaches(from, to); }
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
    return noting(Call::reserve).reserve(space, bytes);
  }
  void release(Space space, Range range) override { noting(Call::other).release(space, range); }
  void map(Space space, Range slab) override { noting(Call::map).map(space, slab); }
  void unmap(Space space, Range slab) override { noting(Call::unmap).unmap(space, slab); }
  Address allocate(Space space, std::size_t bytes) override {
    return noting(Call::allocate).allocate(space, bytes);
  }
  void free(Space space, Range range) override { noting(Call::free).free(space, range); }

  Stream create_stream(int gpu, const std::string& name) override {
    return noting(Call::create_stream).create_stream(gpu, name);
  }
  Stream create_urgent_stream(int gpu, const std::string& name) override {
    return noting(Call::create_stream).create_urgent_stream(gpu, name);
  }
  void destroy_stream(Stream stream) override { noting(Call::other).destroy_stream(stream); }
  bool stream_done(Stream stream) override { return noting(Call::stream_done).stream_done(stream); }
  void wait_stream(Stream stream) override { noting(Call::wait_stream).wait_stream(stream); }
  void wait_for_fresh_copies(Stream stream) override {
    noting(Call::wait_stream).wait_for_fresh_copies(stream);
  }

  Event create_event(int gpu) override { return noting(Call::create_event).create_event(gpu); }
  Event create_timed_event(int gpu) override {
    return noting(Call::create_event).create_timed_event(gpu);
  }
  std::chrono::nanoseconds time_between(Event from, Event to) override {
    return noting(Call::other).time_between(from, to);
  }
  void destroy_event(Event event) override { noting(Call::other).destroy_event(event); }
  void record(Event event, Stream stream) override {
    if (event.gpu != stream.gpu)
      impl::fail(APSE_ERR_BACKEND, "an event went to another GPU's stream");
    noting(Call::record).record(event, stream);
  }
  bool event_done(Event event) override { return noting(Call::event_done).event_done(event); }
  void wait_event(Event event) override { noting(Call::wait_event).wait_event(event); }
  void follow(Stream stream, Event event) override { noting(Call::follow).follow(stream, event); }

  void check_foreign_stream(Stream stream) override {
    noting(Call::other).check_foreign_stream(stream);
  }
  Adoption adopt(Space space, Range range) override {
    return noting(Call::adopt).adopt(space, range);
  }
  void disown(Space space, Range range) override { noting(Call::disown).disown(space, range); }

  void queue_copy(Stream stream, Address dst, Address src, std::size_t bytes,
                  Direction direction) override {
    noting(Call::copy).copy(stream, dst, src, bytes, direction);
    probe_.bytes_copied_ += bytes;
  }
  bool queue_rows(Stream stream, const Rows& rows, Direction direction) override {
    const bool is_queued = noting(Call::copy).copy_rows(stream, rows, direction);
    if (is_queued) probe_.bytes_copied_ += rows.width * rows.count;
    return is_queued;
  }
  void queue_fill(Stream stream, Range dst, std::uint32_t word, std::size_t width) override {
    noting(Call::fill).fill(stream, dst, word, width);
  }
  void* load(int gpu, void* code) override { return noting(Call::load).load(gpu, code); }
  std::optional<Signature> signature(int gpu, void* function) override {
    return noting(Call::other).signature(gpu, function);
  }
  void queue_launch(Stream stream, const Launch& launch) override {
    noting(Call::launch).launch(stream, launch);
  }
  std::unique_ptr<Graph> make_graph(int gpu, const Tape& tape) override {
    return noting(Call::make_graph).make_graph(gpu, tape);
  }

  Module load_module(std::span<const std::byte> image) override {
    return noting(Call::load_module).load_module(image);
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
  void unload_module(Module module) override { noting(Call::other).unload_module(module); }

  SlabHandle export_slab(Space space, Range slab) override {
    return noting(Call::export_slab).export_slab(space, slab);
  }
  Range import_slab(Space space, const SlabHandle& handle, Address at) override {
    return noting(Call::import_slab).import_slab(space, handle, at);
  }
  void close_slab(Space space, Range slab) override { noting(Call::other).close_slab(space, slab); }

 private:
  Backend& noting(Call call) const {
    probe_.note(call);
    return *inner_;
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

void Probe::reset_counts() {
  for (auto& count : counts_) count = 0;
  bytes_copied_ = 0;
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
