#include "runtime/batch/routines.hpp"

#include <algorithm>
#include <atomic>
#include <utility>

#include "base/failure.hpp"

namespace apse::impl {
namespace {

constexpr std::size_t kMostProven = 256;
constexpr std::size_t kMostRoutines = 16;
/// Making a graph costs as much as dozens of launches, so chance repeats get none.
constexpr int kRehearsals = 3;

constinit std::atomic<std::uint64_t> era_of_kernels{0};

}  // namespace

void Routines::forget_everywhere() { ++era_of_kernels; }

bool Routines::is_proven(const LaunchKind& kind) {
  if (const std::uint64_t era = era_of_kernels; era != std::exchange(era_, era)) {
    proven_.clear();
    routines_.clear();
  }
  return std::ranges::find(proven_, kind) != proven_.end();
}

void Routines::add_proven(const LaunchKind& kind) {
  if (proven_.size() == kMostProven) proven_.erase(proven_.begin());
  proven_.push_back(kind);
}

void Routines::play(std::span<const LaunchKind> kinds, std::unique_ptr<gpu::Tape>& tape,
                    gpu::Stream stream) {
  if (kinds.size() == 1) return tape->play(backend_, stream);
  Routine& routine = find(kinds);
  prepare(routine, *tape, stream.gpu);
  if (!routine.graph) return tape->play(backend_, stream);
  std::swap(routine.tape, tape);
  routine.graph->launch(stream);
}

Routines::Routine& Routines::find(std::span<const LaunchKind> kinds) {
  const auto known = std::ranges::find_if(
      routines_, [&](const Routine& each) { return std::ranges::equal(each.kinds, kinds); });
  if (known != routines_.end()) {
    routines_.splice(routines_.begin(), routines_, known);
  } else {
    if (routines_.size() == kMostRoutines) routines_.pop_back();
    routines_.push_front({{kinds.begin(), kinds.end()}});
  }
  return routines_.front();
}

// A graph only saves time, so one that the driver denies is done without.
void Routines::prepare(Routine& routine, const gpu::Tape& tape, int gpu) {
  std::unique_ptr<gpu::Graph> graph = std::move(routine.graph);
  if (!graph && routine.rehearsals++ < kRehearsals) return;
  routine.rehearsals = 0;
  ignore_failure([&] {
    if (!graph || !graph->update(*routine.tape, tape)) graph = backend_.make_graph(gpu, tape);
    routine.graph = std::move(graph);
  });
}

}  // namespace apse::impl
