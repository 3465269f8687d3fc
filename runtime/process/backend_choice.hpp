// Which back end runs.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "gpu/backend.hpp"

namespace apse::impl {

[[nodiscard]] bool is_built(apse_backend backend);
/// As apse_attribute_number().
[[nodiscard]] int attribute_number(apse_backend backend, int cuda_number);

struct BackendChoice {
  std::unique_ptr<gpu::Backend> backend;
  std::map<apse_backend, std::string> notes;  ///< Why each did or did not start.
};

/// With APSE_BACKEND_AUTO the first that starts; falling back to the CPU is said once on stderr.
/// Throws APSE_ERR_UNSUPPORTED if a named one cannot start.
BackendChoice choose_backend(apse_backend wanted,
                             const std::function<std::unique_ptr<gpu::Backend>()>& start_cpu);

}  // namespace apse::impl
