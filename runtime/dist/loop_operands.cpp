#include "runtime/dist/loop_operands.hpp"

#include <algorithm>
#include <optional>
#include <vector>

namespace apse::impl::distributed {
namespace {

/// A part of the loop whose place lacks what it needs of an operand.
std::optional<std::size_t> unserved_part(const Loop& loop, const Loop::Operand& operand) {
  const Layout& layout = *loop.layout;
  if (operand.use == APSE_USE_BY_POSITION && operand.section.layout->is_cut_like(layout)) return {};
  for (std::size_t part = 0; part < layout.running_part_count(loop.runs_each_replica); ++part) {
    if (!layout.positions_of(part).empty() && !operand.part_for(layout, part)) return part;
  }
  return std::nullopt;
}

/// Whether the loop would read elements of an operand that other iterations write.
bool is_overwritten(const Loop& loop, const Section& read) {
  return std::ranges::any_of(loop.operands, [&](const Loop::Operand& other) {
    return other.access == APSE_WRITE && read.may_overlap(other.section) &&
           !read.is_same_as(other.section);
  });
}

}  // namespace

void check_operand(const Loop& loop, const Loop::Operand& operand) {
  const Layout& layout = *loop.layout;
  const Section& section = operand.section;
  if (operand.use < APSE_USE_PART || operand.use > APSE_USE_BY_POSITION)
    fail(APSE_ERR_INVALID, "there is no use {} of an operand", operand.use);
  if (operand.use == APSE_USE_BY_POSITION) {
    if (!section.layout->has_shape_of(layout)) {
      fail(APSE_ERR_INVALID, "an operand has {} elements, {}, where {} are needed, {}",
           section.layout->shape_text(), section.layout->text(), layout.shape_text(),
           layout.text());
    }
    if (operand.access == APSE_READ) return;
    if (!section.layout->is_cut_like(layout) || (layout.is_replicated() && !loop.runs_each_replica))
      fail(APSE_ERR_INVALID, "an operand that is written by position must be cut as the loop is");
    return;
  }
  if (section.layout != section.array->form.layout)
    fail(APSE_ERR_INVALID, "only an operand that is used by position can be a slice");
  static_cast<void>(section.layout->checked_box(0));
  if (!section.layout->is_replicated() && operand.use != APSE_USE_ANY_PART)
    static_cast<void>(layout.checked_box(0));
  if (const std::optional<std::size_t> part = unserved_part(loop, operand)) {
    fail(APSE_ERR_INVALID,
         "{} runs {}, but does not hold that of {}; use a global view, assign it to one with the "
         "loop's distribution, or pass local_part() of it",
         place_text(layout.place(*part)), indices_text(layout.indices_of(*part), layout.rank()),
         section.array->text());
  }
}

bool uses_every_part(const Loop& loop, const Loop::Operand& operand) {
  const Layout& held = *operand.section.layout;
  std::vector<bool> is_used(held.part_count());
  for (std::size_t part = 0; part < loop.layout->running_part_count(loop.runs_each_replica);
       ++part) {
    if (!loop.layout->positions_of(part).empty())
      is_used[operand.part_for(*loop.layout, part).value()] = true;
  }
  for (std::size_t part = 0; part < is_used.size(); ++part) {
    if (!is_used[part] && !held.positions_of(part).empty()) return false;
  }
  return true;
}

bool must_be_fetched(const Loop& loop, const Loop::Operand& operand) {
  return operand.use == APSE_USE_BY_POSITION && operand.access == APSE_READ &&
         !loop.layout->indices().empty() &&
         (unserved_part(loop, operand) || is_overwritten(loop, operand.section));
}

LayoutPtr one_for_each_part(const Layout& loop) {
  std::vector<std::int64_t> counts;
  for (std::size_t part = 0; part < loop.part_count(); ++part)
    counts.push_back(loop.positions_of(part).empty() ? 0 : 1);
  return loop.in_blocks(loop.is_collective(), counts);
}

void check_results(const Loop& loop) {
  const Array& results = *loop.results;
  if (loop.layout->is_replicated() || results.form.element_bytes != loop.result_bytes ||
      results.layout.key() != one_for_each_part(*loop.layout)->key() ||
      std::ranges::count(loop.operands, APSE_USE_PART_WITH_HALO, &Loop::Operand::use) > 0)
    fail(APSE_ERR_INVALID, "{} cannot take this loop's results", results.text());
}

}  // namespace apse::impl::distributed
