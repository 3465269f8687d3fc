// The graphs that one stream has made of its recurring batches.
#pragma once

#include <array>
#include <cstdint>
#include <list>
#include <memory>
#include <span>
#include <vector>

#include "gpu/backend.hpp"
#include "gpu/list_player.hpp"

namespace apse::impl {

/// A launch, but for what is cheap to change in a graph: its grid and its arguments.
struct LaunchKind {
  LaunchKind(const gpu::Stream& stream, const gpu::Launch& launch)
      : placement{gpu::CommandList::Placement::on(stream)},
        function{launch.function},
        block{std::to_array(launch.shape.block)},
        shared_bytes{launch.shape.shared_bytes} {}

  gpu::CommandList::Placement placement;
  void* function;
  std::array<std::uint32_t, 3> block;
  std::uint32_t shared_bytes;

  friend bool operator==(const LaunchKind&, const LaunchKind&) = default;
};

/// The latest runs of launches, with a graph for each that keeps coming back. For one thread at a
/// time.
class GraphCache {
 public:
  GraphCache(gpu::Backend& backend, gpu::ListPlayer& player) : backend_{backend}, player_{player} {}

  /// Call it before a kernel's code goes, as the driver may give its handle to another.
  /// Thread-safe.
  static void forget_everywhere();

  /// Whether the driver has taken such a launch before, and so will not refuse this one.
  [[nodiscard]] bool was_accepted(const LaunchKind& kind);
  void note_accepted(const LaunchKind& kind);

  /// Queues the launches in `list`, which are of these kinds. It may swap the list for another.
  void launch(std::span<const LaunchKind> kinds, std::unique_ptr<gpu::CommandList>& list,
              gpu::Stream stream);

 private:
  struct Version {
    std::unique_ptr<gpu::Graph> graph;
    std::unique_ptr<gpu::CommandList> list;  ///< What the graph stands for.
  };
  struct Entry {
    std::vector<LaunchKind> kinds;
    int repeats = 0;
    std::list<Version> versions{};  ///< With other arguments each. Latest first.
  };

  Entry& find(std::span<const LaunchKind> kinds);
  /// Whether its first version is now a graph of `list`.
  bool prepare(Entry& entry, const gpu::CommandList& list, int gpu);

  gpu::Backend& backend_;
  gpu::ListPlayer& player_;
  std::uint64_t generation_ = 0;
  std::vector<LaunchKind> accepted_;
  std::list<Entry> entries_;  ///< Latest first.
};

}  // namespace apse::impl
