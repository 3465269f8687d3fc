#include "runtime/stream/graph_cache.hpp"

#include <algorithm>
#include <atomic>
#include <utility>

#include "base/failure.hpp"

namespace apse::impl {
namespace {

constexpr std::size_t kMostAccepted = 256;
constexpr std::size_t kMostEntries = 16;
/// Making a graph costs as much as dozens of launches, so chance repeats get none.
constexpr int kRepeatsBeforeGraph = 3;
/// Updating a graph of several GPUs costs many launches, so loops whose arrays take turns get one
/// for each turn.
constexpr std::size_t kMostVersions = 4;

constinit std::atomic<std::uint64_t> kernel_generation{0};

}  // namespace

void GraphCache::forget_everywhere() { ++kernel_generation; }

bool GraphCache::was_accepted(const LaunchKind& kind) {
  if (const std::uint64_t latest = kernel_generation;
      latest != std::exchange(generation_, latest)) {
    accepted_.clear();
    entries_.clear();
  }
  return std::ranges::find(accepted_, kind) != accepted_.end();
}

void GraphCache::note_accepted(const LaunchKind& kind) {
  if (accepted_.size() == kMostAccepted) accepted_.erase(accepted_.begin());
  accepted_.push_back(kind);
}

void GraphCache::launch(std::span<const LaunchKind> kinds, std::unique_ptr<gpu::CommandList>& list,
                        gpu::Stream stream) {
  Entry& entry = find(kinds);
  if (!prepare(entry, *list, stream.gpu)) return player_.play(*list, stream);
  Version& version = entry.versions.front();
  std::swap(version.list, list);
  version.graph->launch(stream);
}

GraphCache::Entry& GraphCache::find(std::span<const LaunchKind> kinds) {
  const auto known = std::ranges::find_if(
      entries_, [&](const Entry& each) { return std::ranges::equal(each.kinds, kinds); });
  if (known != entries_.end()) {
    entries_.splice(entries_.begin(), entries_, known);
  } else {
    if (entries_.size() == kMostEntries) entries_.pop_back();
    entries_.push_front({{kinds.begin(), kinds.end()}});
  }
  return entries_.front();
}

// A graph only saves time, so one that the driver denies is done without.
bool GraphCache::prepare(Entry& entry, const gpu::CommandList& list, int gpu) {
  std::list<Version>& versions = entry.versions;
  if (versions.empty() && entry.repeats++ < kRepeatsBeforeGraph) return false;
  entry.repeats = 0;
  const std::size_t most = list.is_all_on(gpu) ? 1 : kMostVersions;
  const auto suits = [&](const Version& each) { return each.graph->suits(*each.list, list); };
  if (const auto found = std::ranges::find_if(versions, suits); found != versions.end()) {
    versions.splice(versions.begin(), versions, found);
    return true;
  }
  if (versions.size() < most) versions.emplace_back();
  versions.splice(versions.begin(), versions, std::prev(versions.end()));
  Version& oldest = versions.front();
  std::unique_ptr<gpu::Graph> graph = std::move(oldest.graph);
  ignore_failure([&] {
    if (!graph || !graph->update(*oldest.list, list)) graph = backend_.make_graph(gpu, list);
    oldest.graph = std::move(graph);
  });
  if (oldest.graph) return true;
  versions.pop_front();
  return false;
}

}  // namespace apse::impl
