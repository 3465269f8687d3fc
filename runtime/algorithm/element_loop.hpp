// Runs one of the element steps, in task order.
#pragma once

#include <cstddef>
#include <cstdint>

#include "runtime/algorithm/element_steps.hpp"
#include "runtime/algorithm/workspace.hpp"

namespace apse::impl {

/// Evenly spaced elements of this locale.
struct Elements {
  Located hull{};
  std::uint64_t count = 0;
  std::uint64_t bytes = 0;  ///< Of one.
  std::uint64_t pitch = 0;  ///< In bytes.
  std::int64_t first_index = 0;
  bool is_signed = false;

  [[nodiscard]] bool is_packed() const { return count <= 1 || pitch == bytes; }
  /// At most so many, from a position on.
  [[nodiscard]] Elements part(std::uint64_t first, std::uint64_t most) const {
    Elements some = *this;
    some.count = std::min(count - first, most);
    some.hull = hull.part(first * pitch, some.count == 0 ? 0 : (some.count - 1) * pitch + bytes);
    some.first_index += static_cast<std::int64_t>(first);
    return some;
  }
};

/// For one step, whose fields come from read(), write() and table(). On a GPU it is only queued.
class ElementLoop {
 public:
  /// It runs where `home` is, which is not empty.
  ElementLoop(const AlgorithmContext& context, const Elements& home)
      : workspace_{context, home.hull} {}

  Column read(const Elements& elements) {
    return column(workspace_.input(elements.hull), elements);
  }
  Column write(const Elements& elements) {
    return column(workspace_.update(elements.hull), elements);
  }
  /// For a few that the step sets without reading them, and that may be page-locked.
  Column result(const Elements& elements) {
    return column(workspace_.result(elements.hull), elements);
  }

  /// A view whose own box is all that it has.
  apse_global_view table(const Elements& elements, Access access) {
    const Column found = access == Access::read ? read(elements) : write(elements);
    apse_global_view view{};
    view.first[0] = elements.first_index;
    view.count[0] = elements.count;
    view.pitch[0] = found.pitch;
    view.origin = found.first;
    return view;
  }

  /// The step's count is not 0.
  template <class Step>
  void run(const Step& step) {
    const std::uint64_t blocks = (step.count - 1) / kElementStepThreads + 1;
    workspace_.run(
        {kKernelOf<Step>, 1, std::min(blocks, workspace_.resident_blocks(32)), kElementStepThreads},
        step);
    workspace_.deliver();
  }

 private:
  static Column column(Address first, const Elements& elements) {
    return {first, elements.pitch, elements.bytes, elements.is_signed};
  }

  Workspace workspace_;
};

}  // namespace apse::impl
