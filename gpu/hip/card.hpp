// One card in use, and the CU masks that split it.
#pragma once

#include <vector>

#include "gpu/backend.hpp"
#include "gpu/hip/cu_mask.hpp"
#include "gpu/hip/driver.hpp"

namespace apse::impl::gpu::hip {

Card describe_card(int ordinal);

/// The card is shared with the application, so it is never reset or given flags.
class OpenCard {
 public:
  /// Divides the compute units into equal parts.
  OpenCard(int ordinal, int parts);

  [[nodiscard]] int ordinal() const { return ordinal_; }
  [[nodiscard]] int units_per_part() const { return split_.units_each; }
  static constexpr int kTopPriority = -1;
  /// A stream of a split card has no priority.
  [[nodiscard]] hipStream_t create_stream(int part, int priority = 0) const;

  /// Lets this card's work touch the memory of `peer`, if the two allow it.
  void connect_to(const OpenCard& peer);
  [[nodiscard]] bool reaches(const OpenCard& other) const;

 private:
  const Driver& hip_ = driver();
  int ordinal_;
  CuSplit split_;
  std::vector<int> peers_;
};

}  // namespace apse::impl::gpu::hip
