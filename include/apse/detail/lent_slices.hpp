// Finds the elements that a request to another locale lends.
#pragma once

#include <apse/dist.h>
#include <apse/global_view.h>
#include <apse/loop.h>
#include <apse/remote.h>

#include <apse/detail/region.hpp>
#include <apse/domain.hpp>
#include <apse/wire.hpp>

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>
#include <vector>

namespace apse::detail {

template <int N>
[[gnu::cold]] apse_loan loan_of(slice_tag tag, std::span<char> rest) {
  if (tag.rank == N && rest.size() >= sizeof(region<N>)) {
    region<N> elements;
    std::memcpy(&elements, rest.data(), sizeof elements);
    if (ended_lifetime_in(elements.lifetime) == 0)
      return {elements.first, elements.span_bytes(), tag.access};
    constexpr apse_lifetime ended = APSE_ENDED_LIFETIME;
    std::memcpy(&rest[offsetof(region<N>, lifetime)], &ended, sizeof ended);
    return {};
  }
  if constexpr (N < max_rank) return loan_of<N + 1>(tag, rest);
  return {};
}

inline apse_loan loan_of_distributed(slice_tag tag, std::string_view rest) {
  apse_dist_array array{};
  if (rest.size() >= sizeof array) std::memcpy(&array, rest.data(), sizeof array);
  return apse_dist_loan(array, tag.access);
}

/// One for each array and slice, wherever it is in the closure or the arguments. A slice whose
/// array is gone is marked instead, so that the receiver refuses to use it.
[[gnu::noinline]] inline std::vector<apse_loan> loans_in(writer& written) {
  const std::span<char> bytes = array_access::bytes_of(written);
  std::string_view request{bytes.data(), bytes.size()};
  std::vector<apse_loan> loans;
  slice_tag tag;
  const std::string_view mark{tag.mark.data(), tag.mark.size()};
  for (auto at = request.find(mark);
       at != std::string_view::npos && at + sizeof tag < request.size(); at = request.find(mark)) {
    std::memcpy(&tag, &request[at], sizeof tag);
    request.remove_prefix(at + sizeof tag);
    const apse_loan loan = tag.rank == 0 ? loan_of_distributed(tag, request)
                                         : loan_of<1>(tag, bytes.last(request.size()));
    if (loan.bytes > 0) loans.push_back(loan);
  }
  return loans;
}

/// Does for the global views that arrive in a request what their constructor did at the sender.
[[gnu::noinline]] inline void notice_global_views(const void* request, std::size_t bytes) {
  constexpr std::uint64_t tag = APSE_GLOBAL_VIEW_TAG;
  const std::string_view text{static_cast<const char*>(request), bytes};
  if (text.find({reinterpret_cast<const char*>(&tag), sizeof tag}) != std::string_view::npos)
    apse_declare_assertions();
}

}  // namespace apse::detail
