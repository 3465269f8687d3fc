#include "runtime/dist/request_group.hpp"

#include <algorithm>
#include <cstring>

#include "base/text.hpp"

namespace apse::impl::distributed {
namespace {

using Half = std::uint32_t;

Half* append_room(comm::Message& out, std::size_t count) {
  const std::size_t bytes = (count * sizeof(Half) + 7) / 8 * 8;
  out.resize(out.size() + sizeof(std::uint64_t) + bytes);
  std::byte* const room = out.data() + out.size() - bytes;
  std::memcpy(room - sizeof bytes, &bytes, sizeof bytes);
  return reinterpret_cast<Half*>(room);
}

/// Calls `visit(i, slot)`. They rise, but for the ring's end, and adjacent ones let it vectorise.
template <class Visit>
void for_each_slot(std::span<const std::uint32_t> slots, Visit visit) {
  if (!slots.empty() && slots.back() - slots.front() == slots.size() - 1) {
    for (std::size_t i = 0, first = slots.front(); i < slots.size(); ++i) visit(i, first + i);
  } else {
    for (std::size_t i = 0; i < slots.size(); ++i) visit(i, slots[i]);
  }
}

/// The entry that all slots have, and then none; or else each one's. Returns whether they are
/// alike.
template <class Of>
bool write_field(comm::Message& out, std::span<const std::uint32_t> slots, Of of) {
  const Half first = slots.empty() ? Half{} : static_cast<Half>(of(slots.front()));
  Half differences = slots.empty() ? Half{} : first ^ static_cast<Half>(of(slots.back()));
  if (differences == 0)
    for_each_slot(slots, [&](std::size_t /*i*/, std::size_t at) {
      differences |= first ^ static_cast<Half>(of(at));
    });
  if (differences == 0) slots = {};
  *append_room(out, 1) = first;
  Half* const each = append_room(out, slots.size());
  for_each_slot(slots, [=](std::size_t i, std::size_t at) { each[i] = static_cast<Half>(of(at)); });
  return differences == 0;
}

void read_field(comm::Unpacker& in, std::size_t count, detail::request_batch::field& field) {
  const comm::ByteView common = in.get_bytes();
  const comm::ByteView each = in.get_bytes();
  if (common.size() != 8 || (!each.empty() && each.size() != (count * sizeof(Half) + 7) / 8 * 8))
    fail(APSE_ERR_COMM, "a field has {} bytes for {} requests", each.size(), count);
  field = {each.empty() ? nullptr : reinterpret_cast<const Half*>(each.data()),
           comm::unpack<Half>(common)};
}

bool is_known(RequestTag tag) {
  return tag.operation() <= APSE_REQUEST_COMPARE_SWAP &&
         (tag.operation() <= APSE_REQUEST_STORE || tag.bytes() >= 4);
}

}  // namespace

void RequestGroup::write(comm::Message& out, const RequestRoute& route,
                         const apse_request_queue& ring, std::span<const std::uint32_t> slots) {
  const comm::Message header = comm::pack(route.array, route.part, slots.size());
  out.insert(out.end(), header.begin(), header.end());
  const bool have_one_tag = write_field(
      out, slots, [tags = ring.tags](std::size_t at) { return tags[at] & RequestTag::mask; });
  const auto write_halves = [&](const std::uint64_t* all, std::uint64_t origin, bool are_used) {
    for (const unsigned shift : {0U, 32U}) {
      write_field(out, slots.first(are_used ? slots.size() : 0),
                  [=](std::size_t at) { return (all[at] - origin) >> shift; });
    }
  };
  write_halves(ring.addresses, route.origin, true);

  std::uint32_t operations = 0;
  for (const std::uint32_t at : slots.first(have_one_tag ? 1 : slots.size()))
    operations |= 1U << RequestTag{ring.tags[at]}.operation();
  write_halves(ring.values, 0, operations != 1U << APSE_REQUEST_LOAD);
  write_halves(ring.expected, 0, (operations & 1U << APSE_REQUEST_COMPARE_SWAP) != 0);
}

RequestGroup RequestGroup::read(comm::Unpacker& in) {
  RequestGroup group{in.get<ArrayId>(), in.get<std::size_t>()};
  detail::request_batch& all = group.requests;
  all.count = in.get<std::size_t>();
  if (all.count == 0 || all.count > kMost)
    fail(APSE_ERR_COMM, "a group has {} requests", all.count);
  for (auto* field : fields_of(all)) read_field(in, all.count, *field);
  return group;
}

detail::request_batch RequestGroup::checked(const Array& of) const {
  const Region& memory = of.stored.at(part);
  detail::request_batch all = requests;
  all.origin = memory.first.addr;
  const std::uint64_t size = memory.span() * of.form.element_bytes;
  const auto is_sound = [&](RequestTag tag, std::uint64_t offset) {
    return is_known(tag) && (all.origin + offset) % tag.bytes() == 0 && tag.bytes() <= size &&
           offset <= size - tag.bytes();
  };
  // Mostly only the low halves differ, and the furthest can stand for all.
  const auto [low, high] = all.offsets;
  if (are_alike() && high.each == nullptr && low.each != nullptr) {
    std::uint32_t furthest = 0;
    std::uint32_t differences = 0;
    for (const std::uint32_t each : std::span{low.each, all.count}) {
      furthest = std::max(furthest, each);
      differences |= each ^ low.each[0];
    }
    const RequestTag tag{all.tags.common};
    if (differences % tag.bytes() == 0 &&
        is_sound(tag, std::uint64_t{high.common} << 32U | furthest))
      return all;
  }
  for (std::size_t i = 0; i < all.count; ++i) {
    const RequestTag tag{all.tags[i]};
    if (is_sound(tag, all.offsets[i])) continue;
    fail(APSE_ERR_INVALID,
         "a kernel asks for operation {} on {} bytes at {:#x}, which is no element of {} on {}",
         tag.operation(), tag.bytes(), all.origin + all.offsets[i], of.text(),
         place_text(memory.first.place));
  }
  return all;
}

}  // namespace apse::impl::distributed
