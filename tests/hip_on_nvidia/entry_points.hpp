// What libamdhip64 exports, played by HIP's NVIDIA platform.
#pragma once

#include <string_view>

namespace apse::test {

/// Takes the arguments of AMD's function of that name. Null if there is none.
void* hip_entry_point(std::string_view name);

}  // namespace apse::test
