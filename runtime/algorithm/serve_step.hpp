// The element step that carries out other kernels' requests, at the place of their words.
#pragma once

#include <apse/detail/serving.hpp>

#include <cstdint>

namespace apse::impl {

struct ServeStep {
  using Inbox = detail::request_inbox;

  std::uint64_t count{};
  detail::request_batch batch;
  // These are null unless waiting kernels may serve the batch too.
  Inbox::claim* claims{};
  std::uint32_t* served{};
  std::uint64_t number{};

  APSE_KERNEL void operator()(std::uint64_t i) const {
    const std::uint64_t chunk = i / Inbox::chunk_size;
    if (claims != nullptr && claims[chunk].try_for(2 * number) > 2 * number) return;
    batch.serve(i);
    if (claims == nullptr) return;
    const std::uint64_t rest = count - chunk * Inbox::chunk_size;
    if (claims[chunk].completes(rest < Inbox::chunk_size ? static_cast<std::uint32_t>(rest)
                                                         : Inbox::chunk_size))
      apse_request_publish(served + chunk, static_cast<std::uint32_t>(number), 1);
  }
};

}  // namespace apse::impl
