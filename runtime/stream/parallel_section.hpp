// Operations of one task that run side by side, as the parts of a distributed loop do.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "runtime/stream/scope_stack.hpp"

namespace apse::impl {

/// Each of its sequences follows the task's earlier operations and no other sequence, and the
/// task's later operations follow them all. Unlike branches they use the task's own streams, so a
/// section on one GPU needs no event, and one after another keeps its streams.
///
/// In a graph, or if it is given a `list_gpu`, it gathers the sequences' launches into one list
/// instead. One that recurs is then a single graph launch, with no event at all.
class ParallelSection {
 public:
  /// When its list goes to the driver, outside a batch.
  enum class Flush : std::uint8_t { now, unless_recurring };

  ParallelSection(Timeline& timeline, ScopeStack& scopes, std::size_t sequences,
                  std::optional<int> list_gpu = std::nullopt);
  ParallelSection(const ParallelSection&) = delete;
  ParallelSection& operator=(const ParallelSection&) = delete;
  ~ParallelSection();

  /// Moves the task to a sublocale, where its next operations continue that sequence. The branches
  /// that the current one has begun become a part of that.
  void enter(std::size_t sequence, int sublocale);
  /// Whether copies between peers go into the list too, as kernels.
  void gather_copies(bool does) {
    if (scope_.gathering) scope_.gathering->takes_copies = does;
  }
  /// Leaves those branches to run beside all sequences instead.
  void set_branches_aside();
  /// Ends the section, with the branches that were begun in it. Waits only for those that a host
  /// thread carries.
  void join(Flush flush = Flush::now);

 private:
  void end_gathering(Flush flush);

  Timeline& timeline_;
  ScopeStack& scopes_;
  OrderingScope& scope_ = timeline_.scope();
  const bool is_recorded_ = scope_.recorder != nullptr;
  const int origin_ = timeline_.here();
  const std::optional<Gathering> outer_ = scope_.gathering;
  std::size_t depth_ = 0;
  /// None while it gathers. That of the current sequence is in the scope instead.
  std::vector<StampSet> frontiers_;
  StampSet aside_;
  std::size_t current_ = 0;
  bool is_open_ = true;
};

}  // namespace apse::impl
