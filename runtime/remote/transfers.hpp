// Copies and fills that reach a far end by messages.
#pragma once

#include <span>

#include "runtime/remote/cargo.hpp"
#include "runtime/remote/endpoint.hpp"
#include "runtime/remote/transfer_request.hpp"

namespace apse::impl {

/// One end is far, or both are. The box has the addresses of as_seen_here().
struct FarCopy {
  Endpoint dst;
  Endpoint src;
  Box box;

  static FarCopy contiguous(const Endpoint& dst, const Endpoint& src) {
    return {dst, src,
            Box::contiguous(dst.as_seen_here(dst.at.range.begin),
                            src.as_seen_here(src.at.range.begin), dst.at.range.bytes())};
  }
};

// These two follow the task's line and the copies that conflict, and are complete on return.
void copy_by_message(Task& task, const FarCopy& copy);
void fill_by_message(Task& task, PlacedRange dst, std::span<const std::byte> element);

/// As start_copy(). The far ends are borrowed too, as far as this locale's tasks go.
void start_by_message(Task& task, const FarCopy& copy);

/// Waits for the task's line, and for what any task here has started with a far range that
/// conflicts with `access`.
void wait_to_access(Task& task, PlacedRange far, Access access);
/// Likewise, but not for the line.
void wait_for_started(Task& task, PlacedRange far, Access access);

/// Takes `cargo`, the request's source, to the owner of its destination.
void deliver(Task& task, const TransferRequest& request, Cargo& cargo);

}  // namespace apse::impl
