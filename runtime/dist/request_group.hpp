// Kernels' requests as they travel to an owner. See <apse/request.h>.
#pragma once

#include <apse/detail/serving.hpp>

#include <array>
#include <cstdint>
#include <span>

#include "comm/packing.hpp"
#include "runtime/dist/array.hpp"

namespace apse::impl::distributed {

using RequestTag = detail::request_tag;

/// Where the requests with one route go.
struct RequestRoute {
  ArrayId array;
  std::size_t part = 0;
  int owner = 0;
  Address origin = 0;  ///< Of the part.
};

/// A message's requests for the elements of one part, in the order in which they are to take
/// effect. Each field has an entry for every request, or one for all. So a read mostly takes 4
/// bytes.
struct RequestGroup {
  static constexpr std::size_t kMost =
      std::size_t{detail::request_inbox::most_chunks} * detail::request_inbox::chunk_size;

  ArrayId array;
  std::size_t part = 0;
  detail::request_batch requests{};  ///< It points into the message, and has no origin.

  /// In the order in which they travel.
  static constexpr std::size_t kFields = 7;
  static std::array<detail::request_batch::field*, kFields> fields_of(detail::request_batch& all) {
    return {&all.tags,        &all.offsets.low,  &all.offsets.high, &all.values.low,
            &all.values.high, &all.expected.low, &all.expected.high};
  }

  /// Appends the requests in those slots.
  static void write(comm::Message& out, const RequestRoute& route, const apse_request_queue& ring,
                    std::span<const std::uint32_t> slots);
  /// The message is aligned to 8 bytes. Throws APSE_ERR_COMM unless the fields' sizes agree.
  static RequestGroup read(comm::Unpacker& in);

  /// With the origin. Throws APSE_ERR_INVALID unless each is a known operation on a word of the
  /// part.
  [[nodiscard]] detail::request_batch checked(const Array& of) const;

  [[nodiscard]] bool are_alike() const { return requests.tags.each == nullptr; }
  /// Calls `visit(i)` for each request that wants a reply, in order.
  template <class Visit>
  void for_each_reply(Visit visit) const {
    const std::size_t count = requests.count;
    if (!are_alike()) {
      for (std::size_t i = 0; i < count; ++i) {
        if (RequestTag{requests.tags[i]}.wants_reply()) visit(i);
      }
    } else if (RequestTag{requests.tags.common}.wants_reply()) {
      for (std::size_t i = 0; i < count; ++i) visit(i);
    }
  }
};

/// Whether requests that all have this tag may take effect in any order. A thread has one request
/// at most that wants a reply, so alike ones commute, but for stores.
inline bool commute(RequestTag tag) { return tag.operation() != APSE_REQUEST_STORE; }

}  // namespace apse::impl::distributed
