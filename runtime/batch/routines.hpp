// What one stream remembers of its batches.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <list>
#include <memory>
#include <span>
#include <vector>

#include "gpu/backend.hpp"
#include "gpu/tape.hpp"

namespace apse::impl {

/// A launch, but for what is cheap to change in a graph: its grid and its arguments.
struct LaunchKind {
  explicit LaunchKind(const gpu::Launch& launch)
      : function{launch.function},
        block{std::to_array(launch.shape.block)},
        shared_bytes{launch.shape.shared_bytes} {}

  void* function;
  std::array<std::uint32_t, 3> block;
  std::uint32_t shared_bytes;

  friend bool operator==(const LaunchKind&, const LaunchKind&) = default;
};

/// The latest runs of launches, with a graph for each that keeps coming back. For one thread at a
/// time.
class Routines {
 public:
  explicit Routines(gpu::Backend& backend) : backend_{backend} {}

  /// Call it before a kernel's code goes, as the driver may give its handle to another.
  /// Thread-safe.
  static void forget_everywhere();

  /// Whether the driver has taken such a launch before, and so will not refuse this one.
  [[nodiscard]] bool is_proven(const LaunchKind& kind);
  void add_proven(const LaunchKind& kind);

  /// Queues the launches on `tape`, which are of these kinds. It may swap the tape for another.
  void play(std::span<const LaunchKind> kinds, std::unique_ptr<gpu::Tape>& tape,
            gpu::Stream stream);

 private:
  struct Routine {
    std::vector<LaunchKind> kinds;
    int rehearsals = 0;
    std::unique_ptr<gpu::Graph> graph{};
    std::unique_ptr<gpu::Tape> tape{};  ///< What the graph stands for.
  };

  Routine& find(std::span<const LaunchKind> kinds);
  /// Leaves it with a graph of `tape`, or with none.
  void prepare(Routine& routine, const gpu::Tape& tape, int gpu);

  gpu::Backend& backend_;
  std::uint64_t era_ = 0;
  std::vector<LaunchKind> proven_;
  std::list<Routine> routines_;  ///< Latest first.
};

}  // namespace apse::impl
