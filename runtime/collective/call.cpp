#include "runtime/collective/call.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "runtime/algorithm/element_type.hpp"
#include "runtime/task/task.hpp"

namespace apse::impl::collective {
namespace {

std::size_t bytes_in(const char* role, std::size_t count, std::size_t each) {
  if (each != 0 && count > kAddressLimit / each)
    fail(APSE_ERR_INVALID, "the {} overflows: {} times {} bytes", role, count, each);
  return count * each;
}

std::vector<std::size_t> starts_of(const char* role, const std::size_t* rows, std::size_t row,
                                   std::size_t length) {
  if (rows == nullptr) fail(APSE_ERR_INVALID, "the sizes of the {}'s pieces are null", role);
  std::vector<std::size_t> starts{0};
  for (const std::size_t bytes : std::span{rows + row * length, length}) {
    if (bytes >= kAddressLimit - starts.back())
      fail(APSE_ERR_INVALID, "the {} overflows: it has a piece of {} bytes", role, bytes);
    starts.push_back(starts.back() + bytes);
  }
  return starts;
}

Located buffer_at(const Task& task, const Members& members, std::size_t member, const char* role,
                  const apse_ptr* buffers, std::size_t index, std::size_t bytes) {
  if (bytes == 0) return Located::ordinary({});
  if (buffers == nullptr) fail(APSE_ERR_INVALID, "the list of {}s is null", role);
  const apse_ptr at = buffers[index];
  if (at.addr == 0) fail(APSE_ERR_INVALID, "the {} is null", role);
  const int sublocale = task.job.sublocale_of(at.place);
  if (const int own = members.places[member].sublocale; !members.are_locales && sublocale != own) {
    fail(APSE_ERR_INVALID, "member {} is {}, but its {} is on {}", member, sublocale_text(own),
         role, sublocale_text(sublocale));
  }
  return task.pools.locate(role, sublocale, at.addr, bytes);
}

void check_buffers(const Call& call, const Call::Part& part) {
  const Range dst = part.dst.range;
  const Range src = part.src.range;
  if (call.signature.reduces() && (dst.begin | src.begin) % call.op.element_bytes != 0) {
    fail(APSE_ERR_INVALID, "the arrays, {:#x} and {:#x}, are not both aligned to {} bytes",
         dst.begin, src.begin, call.op.element_bytes);
  }
  const Kind kind = call.signature.kind;
  const Address in_place = dst.begin + (kind == Kind::all_gather ? part.member * call.bytes : 0);
  if (dst.overlaps(src) && (kind == Kind::all_to_all || src.begin != in_place))
    fail(APSE_ERR_INVALID, "the destination overlaps the source");
}

int sublocale_of_buffers(const Located& dst, const Located& src) {
  if (dst.range.bytes() == 0) return src.sublocale();
  return src.range.bytes() == 0 ? dst.sublocale() : std::min(dst.sublocale(), src.sublocale());
}

std::uint64_t hash_of_piece(std::uint64_t from, std::uint64_t to, std::uint64_t bytes) {
  std::uint64_t hash = 0;
  for (const std::uint64_t field : {from, to, bytes}) {
    hash = (hash + field + 1) * 0x9e37'79b9'7f4a'7c15;
    hash ^= hash >> 29;
  }
  return hash;
}

}  // namespace

std::string Signature::text(const Members& members) const {
  const auto of_root = [&] {
    return fmt::format("{} {}", members.are_locales ? "locale" : "member", root);
  };
  const auto of_elements = [&] {
    return fmt::format("{} elements ({})", count, operation_text(op, type));
  };
  switch (kind) {
    case Kind::barrier: return "a barrier";
    case Kind::broadcast: return fmt::format("a broadcast of {} bytes from {}", count, of_root());
    case Kind::reduce: return fmt::format("a reduction of {} to {}", of_elements(), of_root());
    case Kind::all_reduce: return "an all-reduce of " + of_elements();
    case Kind::all_gather: return fmt::format("an all-gather of {} bytes each", count);
    default: return "an all-to-all";
  }
}

Call::Call(const Task& task, const Members& members, const Arguments& given)
    : signature{given.signature} {
  const Kind kind = signature.kind;
  if (members.are_locales) {
    static_cast<void>(task.job.gpu_count(signature.root));
  } else if (signature.root < 0 || std::cmp_greater_equal(signature.root, members.size())) {
    fail(APSE_ERR_INVALID, "there is no member {}: the group has {}", signature.root,
         members.size());
  }
  const char* const to = kind == Kind::broadcast ? "buffer" : "destination";
  const char* const from = kind == Kind::broadcast ? "buffer" : "source";
  if (signature.reduces()) op = operator_for(signature.op, signature.type);
  bytes = bytes_in(to, signature.count, signature.reduces() ? op.element_bytes : 1);

  parts.reserve(members.own.size());
  for (const std::size_t member : members.own) {
    Part part{member, members.places[member].sublocale, {}, {}};
    std::size_t dst_bytes = bytes_in(to, kind == Kind::all_gather ? members.size() : 1, bytes);
    std::size_t src_bytes = bytes;
    if (kind == Kind::all_to_all) {
      part.dst_starts = starts_of(to, given.receive_bytes, parts.size(), members.size());
      part.src_starts = starts_of(from, given.send_bytes, parts.size(), members.size());
      dst_bytes = part.dst_starts.back();
      src_bytes = part.src_starts.back();
    }
    part.dst =
        buffer_at(task, members, member, to, given.dst, kind == Kind::reduce ? 0 : parts.size(),
                  signature.writes(member) ? dst_bytes : 0);
    part.src = buffer_at(task, members, member, from, given.src, parts.size(),
                         signature.reads(member) ? src_bytes : 0);
    if (members.are_locales) part.sublocale = sublocale_of_buffers(part.dst, part.src);
    check_buffers(*this, part);
    parts.push_back(std::move(part));
  }
}

int Call::gpu() const {
  const bool has_host = std::ranges::count(parts, APSE_HOST, &Part::sublocale) > 0;
  return has_host ? APSE_HOST : parts.front().sublocale;
}

std::uint64_t Call::imbalance() const {
  std::uint64_t sum = 0;
  for (const Part& part : parts) {
    for (std::size_t other = 0; other + 1 < part.src_starts.size(); ++other) {
      sum += hash_of_piece(part.member, other, part.src_starts[other + 1] - part.src_starts[other]);
      sum -= hash_of_piece(other, part.member, part.dst_starts[other + 1] - part.dst_starts[other]);
    }
  }
  return sum;
}

}  // namespace apse::impl::collective
