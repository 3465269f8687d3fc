// What one locale does of a distributed loop.
#pragma once

#include <apse/dist_loop.h>

#include <cstddef>
#include <deque>
#include <optional>
#include <span>
#include <vector>

#include "runtime/dist/region_copier.hpp"
#include "runtime/dist/request_proxy.hpp"
#include "runtime/dist/view_binder.hpp"
#include "runtime/stream/parallel_section.hpp"

namespace apse::impl::distributed {

/// A loop whose arrays have been looked up. It is the same on every locale.
struct Loop {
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
  std::vector<Operand> operands{};
  std::vector<View> views{};

  [[nodiscard]] std::vector<std::size_t> parts_on(int locale) const {
    return layout->running_parts(locale, runs_each_replica);
  }
  /// For the kernel of one part. Throws APSE_ERR_UNSUPPORTED if that could not use it.
  apse_global_view bind(Task& task, const ViewBinder& binder, const View& view,
                        std::size_t part) const;
};

class LoopShare : public apse_loop_share {
 public:
  /// Plans the boxes and binds the views. Nothing is queued yet.
  LoopShare(Task& task, const Loop& loop, const ViewBinder& binder, Transfers& transfers,
            ProxyResources& proxies);
  LoopShare(const LoopShare&) = delete;
  LoopShare& operator=(const LoopShare&) = delete;
  ~LoopShare();

  /// Calls the loop's function, and returns once its work is queued, or with requests, is done.
  void run(void* callers_context, bool will_wait);
  /// See apse_dist_enter().
  void enter(Task& task, std::int64_t box);

  /// After run(), one of these. The first does not wait, and the second makes a reply.
  apse_loop_results take_results();
  comm::Message read_results();

 private:
  struct Part {
    std::size_t number;
    apse_place place;
    std::vector<std::max_align_t> args{};
    std::vector<apse_region> regions{};
    Indices core;
    std::vector<std::pair<std::size_t, const HaloPlan*>>
        halos{};  ///< With the bytes of an element.
    StampSet arrivals{};
    bool has_simple_views = true;
  };
  struct Box : apse_loop_box {
    bool needs_halos;
  };

  Part plan_part(std::size_t number, const ViewBinder& binder, ProxyResources& proxies);
  void add_boxes(std::size_t lane);
  [[nodiscard]] std::optional<int> gpu_to_gather_on() const;
  void wait_for_copies_on_host();
  void queue_boxes(bool may_gather);
  void call_function();
  void end_batch();
  void note_uses();
  /// Whether the caller wants a box's result. Such boxes come first.
  [[nodiscard]] bool counts(const Box& box) const;

  Task& task_;
  const Loop& loop_;
  Transfers& transfers_;
  std::optional<RequestProxy> proxy_;  ///< If the kernels may send requests.
  std::vector<Part> parts_;
  std::deque<Box> boxes_;  ///< In the order of the parts.
  std::vector<const apse_loop_box*> in_order_;
  Block* results_ = nullptr;
  std::optional<ParallelSection> section_;
  std::optional<std::int64_t> batched_part_;
};

}  // namespace apse::impl::distributed
