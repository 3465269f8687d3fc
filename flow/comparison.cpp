#include <algorithm>
#include <apse/flow/comparison.hpp>
#include <cmath>

#include "flow/text.hpp"

namespace apse::flow {

std::string to_string(const difference& found) {
  return fmt::format("item {}, module '{}', {}{}: {}", found.item, found.module, found.field,
                     found.index ? fmt::format("[{}]", *found.index) : "",
                     found.cpu.empty() && found.gpu.empty()
                         ? "the versions differ"
                         : fmt::format("cpu {}, gpu {}", found.cpu, found.gpu));
}

void comparison::check_sizes(std::string_view field, std::int64_t cpu, std::int64_t gpu) {
  if (cpu == gpu) return;
  ++values_;
  note(fmt::format("the size of {}", field), std::nullopt, std::to_string(cpu),
       std::to_string(gpu));
}

void comparison::note_unless_close(std::string_view field, position index,
                                   const detail::scalar& cpu, const detail::scalar& gpu) {
  if (!std::holds_alternative<bool>(cpu) && !std::holds_alternative<std::string>(cpu)) {
    const long double ours = engine::magnitude(cpu);
    const long double theirs = engine::magnitude(gpu);
    if (std::isnan(ours) && std::isnan(theirs)) return;
    const long double gap = std::abs(ours - theirs);
    const long double larger = std::max(std::abs(ours), std::abs(theirs));
    if (std::isfinite(gap) && gap <= allowed_.absolute + allowed_.relative * larger) return;
  }
  if (first_) {
    ++differences_;
  } else {
    note(field, index, engine::text_of(cpu), engine::text_of(gpu));
  }
}

void comparison::note(std::string_view field, position index, std::string cpu, std::string gpu) {
  ++differences_;
  if (!first_) first_ = {0, {}, std::string{field}, index, std::move(cpu), std::move(gpu)};
}

}  // namespace apse::flow
