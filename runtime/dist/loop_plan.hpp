// What a distributed loop needs at each part, apart from its body.
#pragma once

#include <apse/dist_loop.h>

#include <atomic>
#include <cstddef>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "runtime/dist/view_binder.hpp"

namespace apse::impl::distributed {

/// A loop whose arrays have been looked up. It is the same on every locale.
struct Loop {  // NOLINT(bugprone-exception-escape): moving a small_vector allocates nothing
  struct Operand {
    Section section;
    apse_operand_use use{};
    apse_access access{};

    /// The part of the section that serves a part of a loop, if the loop's place has it.
    [[nodiscard]] std::optional<std::size_t> part_for(const Layout& loop, std::size_t part) const;
  };
  struct View {
    Section section;
    apse_access access{};
    std::uint8_t flags = 0;
    std::size_t offset = 0;  ///< In the arguments.
  };

  LayoutPtr layout;
  apse_function function;
  std::span<const std::byte> args;
  std::size_t result_bytes;
  bool runs_each_replica;
  bool is_built_in;  ///< See PartWork.
  bool has_only_kernels;
  bool is_checked;
  FewOf<Operand> operands{};
  FewOf<View> views{};
  ArrayPtr results{};  ///< See apse_loop_info.

  [[nodiscard]] bool returns_results() const { return result_bytes > 0 && !results; }
  [[nodiscard]] Corners corners() const {
    return is_checked ? Corners::included : Corners::as_declared;
  }
  [[nodiscard]] std::span<const int> locales() const {
    return layout->running_locales(runs_each_replica);
  }
  [[nodiscard]] bool runs_only_on(int locale) const {
    return locales().size() == 1 && locales().front() == locale;
  }
  [[nodiscard]] std::vector<std::size_t> parts_on(int locale) const {
    return layout->running_parts(locale, runs_each_replica);
  }
  /// For the kernel of one part. Throws APSE_ERR_UNSUPPORTED if that could not use it.
  apse_global_view bind(Task& task, const ViewBinder& binder, const View& view,
                        std::size_t part) const;
};

/// The parts and boxes of one locale. It is valid while the loop's arrays exist.
struct LoopPlan {
  struct Part {
    std::size_t number;
    apse_place place;
    Indices core;
    std::vector<apse_global_view> views{};  ///< Bound, but not yet connected to a proxy.
    std::vector<apse_region> regions{};
    /// With the bytes of an element.
    std::vector<std::pair<std::size_t, const HaloPlan*>> halos{};
    std::vector<apse_written_halo> written_halos{};
  };
  /// Without its arguments and its result.
  struct Box : apse_loop_box {
    bool needs_halos;
  };

  /// Binds the views. Nothing is queued.
  LoopPlan(Task& task, const Loop& loop, const ViewBinder& binder);

  std::vector<Part> parts;
  std::vector<Box> boxes;          ///< In the order of the parts.
  std::vector<std::size_t> order;  ///< In which the boxes run.
  /// The GPU whose stream can take the work of all parts as one list. Halos are then short copies
  /// in front of each part's only box.
  std::optional<int> list_gpu;
  bool is_lone = false;  ///< The loop has one part, which receives no halos.
  bool sends_requests = false;
  /// For each operand, whether the loop exchanges the halos of all its parts, on any locale.
  std::vector<bool> fills_all_halos;

  /// What the first run has found out about all locales. By then they know the loop's arrays.
  enum class Shares : std::uint8_t { unknown, are_kernels, send_requests };
  mutable std::atomic<Shares> shares{Shares::unknown};

 private:
  void add_boxes(const Layout& layout, std::size_t lane);
};

/// The plans of recent loops, since planning costs more than launching. Thread-safe.
class LoopPlans {
 public:
  explicit LoopPlans(const ViewBinder& binder) : binder_{binder} {}

  /// Null if there is none. If there is, the loop has passed its checks, and fetches no operand.
  std::shared_ptr<const LoopPlan> find(const Task& task, const Loop& loop);
  std::shared_ptr<const LoopPlan> find_or_make(Task& task, const Loop& loop);

 private:
  using Key = boost::container::small_vector<std::uint64_t, 32>;
  static Key key_of(const Loop& loop);

  const ViewBinder& binder_;
  std::mutex mutex_;
  std::map<Key, std::shared_ptr<const LoopPlan>> plans_;
};

}  // namespace apse::impl::distributed
