#include "runtime/remote/transfers.hpp"

#include <utility>

#include "runtime/process/background.hpp"
#include "runtime/remote/services.hpp"

namespace apse::impl {
namespace {

comm::Call open_call(Task& task, apse_place owner, comm::Service service, comm::ByteView request) {
  return task.runtime.world()->open(owner.locale, service, request, task.timeline.yield());
}

void fetch(Task& task, const TransferRequest& request, Cargo& cargo) {
  comm::Call call = open_call(task, request.src.place, service::kGet, request.packed());
  if (cargo.is_small()) return cargo.take_from(call.finish());
  cargo.receive(call);
  call.finish();
}

void carry_out(Task& task, const FarCopy& copy) {
  // Scattered accesses cost least in a GPU's memory, so the walk follows a host end.
  const End lead = copy.dst.at.place.sublocale == APSE_HOST ? End::dst : End::src;
  const TransferRequest request{copy.dst.at, copy.src.at, simplified(copy.box, lead)};
  if (copy.src.near) {
    Cargo cargo{task, *copy.src.near, request.box, End::src};
    deliver(task, request, cargo);
  } else if (copy.dst.near) {
    Cargo cargo{task, *copy.dst.near, request.box, End::dst};
    fetch(task, request, cargo);
  } else {
    open_call(task, request.src.place, service::kCopy, request.packed()).finish();
  }
}

/// Calls `visit(Uses&, Range, Access)` for each end that has uses.
template <class Visit>
void for_each_tracked_end(Task& task, const FarCopy& copy, Visit visit) {
  for (const auto& [end, access] :
       {std::pair{&copy.dst, Access::write}, std::pair{&copy.src, Access::read}}) {
    if (!end->near) {
      visit(task.runtime.uses_at(end->at.place.locale), end->at.range, access);
    } else if (end->near->block != nullptr) {
      visit(end->near->block->uses, end->near->range, access);
    }
  }
}

void add_conflicts(Uses& uses, Range range, Access access, StampSet& conflicts) {
  const Access others = conflicting_with(access);
  if (uses.may_include(others)) uses.collect(range, others, conflicts);
}

StampSet conflicts_of(Task& task, const FarCopy& copy) {
  StampSet conflicts;
  for_each_tracked_end(task, copy, [&](Uses& uses, Range range, Access access) {
    add_conflicts(uses, range, access, conflicts);
  });
  return conflicts;
}

void wait_for_line_and(Task& task, const StampSet& conflicts) {
  task.timeline.wait_for_line();
  for (const Stamp conflict : conflicts.all()) task.timeline.wait(conflict);
}

}  // namespace

void deliver(Task& task, const TransferRequest& request, Cargo& cargo) {
  comm::Message message = request.packed();
  if (cargo.is_small()) cargo.append_to(message);
  comm::Call call = open_call(task, request.dst.place, service::kPut, message);
  if (!cargo.is_small()) cargo.send(call);
  call.finish();
}

void copy_by_message(Task& task, const FarCopy& copy) {
  wait_for_line_and(task, conflicts_of(task, copy));
  carry_out(task, copy);
}

void start_by_message(Task& task, const FarCopy& copy) {
  const Stamp stamp = run_in_background(task, conflicts_of(task, copy).all(),
                                        [copy](Task& helper) { carry_out(helper, copy); });
  for_each_tracked_end(task, copy,
                       [&](Uses& uses, Range range, Access how) { uses.add(stamp, range, how); });
}

void wait_to_access(Task& task, PlacedRange far, Access access) {
  task.timeline.wait_for_line();
  wait_for_started(task, far, access);
}

void wait_for_started(Task& task, PlacedRange far, Access access) {
  StampSet conflicts;
  add_conflicts(task.runtime.uses_at(far.place.locale), far.range, access, conflicts);
  for (const Stamp conflict : conflicts.all()) task.timeline.wait(conflict);
}

void fill_by_message(Task& task, PlacedRange dst, std::span<const std::byte> element) {
  const comm::Message request = comm::Packer{}.put(dst).put_bytes(element).take();
  wait_to_access(task, dst, Access::write);
  open_call(task, dst.place, service::kFill, request).finish();
}

}  // namespace apse::impl
