// A module of the HIP back end.
#pragma once

#include <cstddef>
#include <map>
#include <span>
#include <string>

#include "gpu/hip/driver.hpp"
#include "gpu/hip/function.hpp"

namespace apse::impl::gpu::hip {

/// One image, which HIP loads card by card. Thread-safe once it is loaded.
class CodeObject {
 public:
  explicit CodeObject(std::span<const std::byte> image);
  CodeObject(const CodeObject&) = delete;
  CodeObject& operator=(const CodeObject&) = delete;
  ~CodeObject();

  void load_on(int card);
  /// Null if there is no such kernel.
  Function* find(int card, const std::string& name);
  /// Empty if there is no such variable.
  Range find_variable(int card, const std::string& name);

 private:
  const Driver& hip_ = driver();
  const std::string image_;  ///< HIP does not promise to copy it.
  std::map<int, hipModule_t> by_card_;
  Functions functions_;
};

}  // namespace apse::impl::gpu::hip
