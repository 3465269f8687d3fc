#include "runtime/launch/offloaded_arguments.hpp"

#include <algorithm>
#include <cstring>

#include "gpu/argument_pointers.hpp"

namespace apse::impl {

Request OffloadedArguments::pack(std::span<const apse_arg> args) {
  Request needs{0};
  pointers_.resize(args.size());
  for (std::size_t i = 0; i < args.size(); ++i) {
    if (args[i].kind != APSE_ARG_OFFLOAD) continue;
    const std::size_t alignment = gpu::alignment_of(args[i]);
    pointers_[i] = round_up(needs.bytes, alignment);
    needs = {pointers_[i] + std::max<std::size_t>(args[i].bytes, 1),
             std::max(needs.alignment, alignment)};
  }
  if (storage_.size() < needs.bytes + needs.alignment)
    storage_.resize(needs.bytes + needs.alignment);
  packed_ = Range::of(round_up(address_of(storage_.data()), needs.alignment), needs.bytes);
  for (std::size_t i = 0; i < args.size(); ++i) {
    if (args[i].kind != APSE_ARG_OFFLOAD) continue;
    std::memcpy(pointer_to(packed_.begin + pointers_[i]), args[i].data, args[i].bytes);
  }
  return needs;
}

std::span<const apse_arg> OffloadedArguments::pointing_into(Address base,
                                                            std::span<const apse_arg> args) {
  by_value_.assign(args.begin(), args.end());
  for (std::size_t i = 0; i < args.size(); ++i) {
    if (args[i].kind != APSE_ARG_OFFLOAD) continue;
    pointers_[i] += base;
    by_value_[i] = {&pointers_[i], sizeof(Address), alignof(Address), APSE_ARG_VALUE, nullptr};
  }
  return by_value_;
}

}  // namespace apse::impl
