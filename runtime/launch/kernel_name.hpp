// Making a kernel's name fit for messages and traces.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace apse::impl {

/// Those of the first template in `type`, which they point into. None if its brackets do not close.
inline std::vector<std::string_view> template_arguments(std::string_view type) {
  std::vector<std::string_view> arguments;
  std::size_t start = type.find('<') + 1;
  int depth = 1;
  for (std::size_t at = start; start > 0 && at < type.size(); ++at) {
    if (type[at] == '<' || type[at] == '(') ++depth;
    if (type[at] == '>' || type[at] == ')') --depth;
    if (depth > 1 || (depth == 1 && type[at] != ',')) continue;
    arguments.push_back(type.substr(start, at - start));
    if (depth == 0) return arguments;
    start = type.find_first_not_of(' ', at + 1);
  }
  return {};
}

/// nvcc turns a lambda into `__nv_hdl_wrapper_t<..., __nv_dl_tag<TYPE, solve, 2>, ...>`, which this
/// spells `solve::<lambda 2>`. All else stays as it is.
inline std::string readable_kernel_name(std::string name) {
  constexpr std::string_view kWrapper = "__nv_hdl_wrapper_t<";
  for (std::size_t at = 0; (at = name.find(kWrapper, at)) != std::string::npos;) {
    const std::vector wrapper = template_arguments(std::string_view{name}.substr(at));
    std::vector<std::string_view> tag;
    for (const std::string_view argument : wrapper) {
      if (tag.empty() && argument.starts_with("__nv_dl_tag<")) tag = template_arguments(argument);
    }
    if (tag.size() != 3) break;
    const std::string_view function = tag[1].substr(tag[1].starts_with('&') ? 1 : 0);
    const auto end =
        static_cast<std::size_t>(wrapper.back().data() - name.data()) + wrapper.back().size() + 1;
    name.replace(at, end - at, std::string{function} + "::<lambda " + std::string{tag[2]} + '>');
  }
  return name;
}

}  // namespace apse::impl
