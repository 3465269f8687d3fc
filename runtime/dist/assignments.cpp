#include "runtime/dist/assignments.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "base/growable_struct.hpp"
#include "base/scope_exit.hpp"
#include "runtime/dist/copy_plans.hpp"
#include "runtime/dist/region_copier.hpp"
#include "runtime/job/services.hpp"
#include "runtime/stream/parallel_section.hpp"

namespace apse::impl::distributed {
namespace {

/// The caller's value, once no queued work is writing it.
std::span<const std::byte> element_at(Task& task, const void* value, const Array& array) {
  const std::size_t bytes = array.form.element_bytes;
  task.copier.wait_for_user_access(task.pools.locate("value", APSE_HOST, address_of(value), bytes),
                                   Access::read);
  return {static_cast<const std::byte*>(value), bytes};
}

}  // namespace

Assignments::Assignments(Job& job, Directory& directory, Coherence& coherence,
                         RequestServer& server, Transfers& transfers)
    : job_{job},
      directory_{directory},
      coherence_{coherence},
      server_{server},
      transfers_{transfers} {
  offer_share(job, service::kWriteParts, std::bind_front(&Assignments::serve, this));
}

apse_dist_slice Assignments::create(Task& task, const apse_dist_info& info, std::uint32_t flags) {
  const ArrayForm form{required(info.layout, "layout").shared, info.element_bytes, info.alignment,
                       info.halo, info.type};
  const std::span parts{info.parts, info.parts != nullptr && info.part_count > 0
                                        ? static_cast<std::size_t>(info.part_count)
                                        : 0};
  OwnedArray made{
      directory_, task,
      info.parts != nullptr ? directory_.borrow(task, form, parts) : directory_.create(task, form)};
  const Array& array = *made.section.array;
  Operation operation{job_, task, form.layout->is_collective(),
                      [&] { return fmt::format("the first value of {}", id_text(array.id)); }};
  server_.prepare_if_many(task, operation, array);
  if (info.value != nullptr) {
    const std::optional version = coherence_.stale_halos(task, array, Corners::included);
    prepare_write(task, made.section, flags);
    run(task, operation,
        {Request::Kind::fill_with_halos, made.section, nullptr,
         element_at(task, info.value, array)});
    if (version) coherence_.note_exchange(task, array, *version, Corners::included);
  }
  if (array.is_borrowed) {
    operation.step([&] { coherence_.use_replicas(task, array, Coherence::Use::hand_out); });
  }
  operation.finish(flags);
  return made.hand_on();
}

apse_dist_slice Assignments::clone(Task& task, ArrayId original, std::uint32_t flags) {
  Operation operation{job_, task, original.is_collective(),
                      [&] { return fmt::format("a copy of {}", id_text(original)); }};
  std::optional<Section> from;
  operation.step([&] { from.emplace(directory_.find(task, original, APSE_READ)); });
  OwnedArray made{directory_, task, directory_.create(task, from->array->form)};
  server_.prepare_if_many(task, operation, *made.section.array);
  copy_all(task, operation, made.section, *from);
  operation.finish(flags);
  return made.hand_on();
}

void Assignments::prepare_write(Task& task, const Section& to, std::uint64_t flags) {
  using enum Coherence::Use;
  coherence_.use_replicas(task, *to.array, to.is_whole() ? write_all : write_some);
  if ((flags & APSE_DIST_COMPARE_REPLICAS) != 0 && to.array->id.is_collective())
    coherence_.use_replicas(task, *to.array, write_each);
}

void Assignments::assign(Task& task, const apse_dist_slice& to, const apse_dist_slice& from,
                         std::uint32_t flags) {
  Operation operation{
      job_, task, ArrayId{to.array}.is_collective() && ArrayId{from.array}.is_collective(),
      [&] { return fmt::format("an assignment to {} from {}", slice_text(to), slice_text(from)); }};
  std::optional<Section> destination;
  std::optional<Section> source;
  operation.step([&] {
    destination = directory_.find(task, to, APSE_WRITE);
    source = directory_.find(task, from, APSE_READ);
    const Layout& into = *destination->layout;
    const Layout& out_of = *source->layout;
    if (!into.has_shape_of(out_of)) {
      fail(APSE_ERR_INVALID, "cannot assign {} elements to {}", out_of.shape_text(),
           into.shape_text());
    }
    if (destination->array->form.element_bytes != source->array->form.element_bytes) {
      fail(APSE_ERR_INVALID, "cannot assign elements of {} bytes to those of {}",
           source->array->form.element_bytes, destination->array->form.element_bytes);
    }
    if (into.indices().empty()) return;
    coherence_.read_as_one(task, *source);
    prepare_write(task, *destination, flags);
  });
  const ScopeExit note{
      [&] { ignore_failure([&] { coherence_.note_write(task, *destination->array); }); }};
  if (destination->may_overlap(*source)) {
    const ArrayForm form{destination->layout->with_collective(operation.is_shared()),
                         source->array->form.element_bytes};
    const OwnedArray temporary{directory_, task, directory_.create(task, form)};
    copy(task, operation, temporary.section, *source);
    copy(task, operation, *destination, temporary.section);
  } else {
    copy(task, operation, *destination, *source);
  }
  operation.finish(flags);
}

void Assignments::copy(Task& task, Operation& operation, const Section& to, const Section& from) {
  run(task, operation, {Request::Kind::assign, to, &from});
}

void Assignments::copy_runs(Task& task, Operation& operation, const Section& to,
                            const Section& from, std::vector<Run> runs) {
  if (runs.empty()) return;
  std::ranges::stable_sort(runs, {}, [](const Run& each) { return each.to.part; });
  const ScopeExit note{[&] { ignore_failure([&] { coherence_.note_write(task, *to.array); }); }};
  run(task, operation,
      {Request::Kind::runs, to, &from,
       comm::Packer{}.put_list(std::span{std::as_const(runs)}).take()});
}

void Assignments::copy_all(Task& task, Operation& operation, const Section& to,
                           const Section& from) {
  coherence_.copy_state(task, *to.array, *from.array);
  const ScopeExit note{[&] { ignore_failure([&] { coherence_.note_write(task, *to.array); }); }};
  run(task, operation, {Request::Kind::clone, to, &from});
}

void Assignments::fill(Task& task, const apse_dist_slice& to, const void* value,
                       std::uint32_t flags) {
  Operation operation{job_, task, ArrayId{to.array}.is_collective(),
                      [&] { return fmt::format("a fill of {}", slice_text(to)); }};
  std::optional<Section> destination;
  std::span<const std::byte> element;
  operation.step([&] {
    destination = directory_.find(task, to, APSE_WRITE);
    element = element_at(task, value, *destination->array);
    prepare_write(task, *destination, flags);
  });
  const ScopeExit note{
      [&] { ignore_failure([&] { coherence_.note_write(task, *destination->array); }); }};
  run(task, operation, {Request::Kind::fill, *destination, nullptr, element});
  operation.finish(flags);
}

void Assignments::put(Task& task, const apse_dist_slice& to, const std::int64_t* index,
                      const void* value) {
  const ArrayPtr array = directory_.find(task, ArrayId{to.array}, APSE_WRITE);
  const Layout& layout = array->layout;
  coherence_.use_replicas(task, *array, Coherence::Use::write_some);
  coherence_.note_write(task, *array);
  for (std::size_t replica = 0; replica < (layout.is_replicated() ? layout.part_count() : 1);
       ++replica) {
    transfers_.copy(task, TransferKind::put,
                    TransferEnd{array->element(to.selection, index, replica)}, TransferEnd{value},
                    array->form.element_bytes);
  }
}

void Assignments::exchange_halos(Task& task, ArrayId id, std::uint32_t flags, bool by_all,
                                 Corners corners) {
  Operation operation{job_, task, by_all && id.is_collective(),
                      [&] { return fmt::format("an exchange of the halos of {}", id_text(id)); }};
  std::optional<Section> whole;
  operation.step([&] { whole.emplace(directory_.find(task, id, APSE_READ)); });
  const Array& array = *whole->array;
  const std::optional version = coherence_.stale_halos(task, array, corners);
  if (array.form.has_halo())
    run(task, operation, {Request::Kind::exchange_halos, *whole, nullptr, {}, corners});
  // Another task may rely on the note at once.
  if (operation.finish(flags) && version) coherence_.note_exchange(task, array, *version, corners);
}

void Assignments::run(Task& task, Operation& operation, const Request& request) {
  if (request.to.layout->indices().empty()) return;
  const auto pack = [&](comm::Packer& out) {
    out.put(request.kind)
        .put(request.corners)
        .put(request.to.for_caller())
        .put_bytes(request.value);
    if (request.from != nullptr) out.put(request.from->for_caller());
  };
  const auto run_here = [&] {
    run_share(task, request);
    return comm::Message{};
  };
  operation.run(request.to.layout->locales(), {service::kWriteParts, pack, run_here});
}

comm::Message Assignments::serve(Task& task, comm::Unpacker fields) {
  const auto kind = fields.get<Request::Kind>();
  const auto corners = fields.get<Corners>();
  const Section to = directory_.find(task, fields.get<apse_dist_slice>(), APSE_WRITE);
  const comm::ByteView value = fields.get_bytes();
  std::optional<Section> from;
  if (kind <= Request::Kind::clone)
    from = directory_.find(task, fields.get<apse_dist_slice>(), APSE_READ);
  run_share(task, {kind, to, from ? &*from : nullptr, value, corners});
  return {};
}

std::vector<Copy> Assignments::plan(const Request& request, std::size_t part,
                                    std::span<const Run> runs) {
  const Array& array = *request.to.array;
  switch (request.kind) {
    case Request::Kind::assign: return plan_assignment(request.to, part, *request.from);
    case Request::Kind::runs: return plan_runs(request.to, part, *request.from, runs);
    case Request::Kind::clone: return {{array.stored[part], request.from->array->stored.at(part)}};
    case Request::Kind::exchange_halos: return halo_plan(array, part, request.corners).incoming;
    default: return {};
  }
}

void Assignments::run_share(Task& task, const Request& request) {
  const Section& to = request.to;
  const Array& array = *to.array;
  const RegionCopier copier{transfers_, task, array.form.element_bytes};
  std::vector<std::size_t> parts = to.layout->parts_on(task.job.locale());
  to.layout->put_hosts_last(parts);
  std::vector<Run> runs;
  if (request.kind == Request::Kind::runs) runs = comm::Unpacker{request.value}.get_list<Run>();
  std::vector<std::vector<Copy>> plans;
  plans.reserve(parts.size());
  for (const std::size_t part : parts) plans.push_back(plan(request, part, runs));

  const bool fills =
      request.kind == Request::Kind::fill || request.kind == Request::Kind::fill_with_halos;
  const auto gpu_of = [&](std::size_t part) { return to.layout->place(part).sublocale; };
  // One kernel for each part makes one list, which becomes a graph if it recurs.
  const bool is_one_list =
      !fills && !parts.empty() && gpu_of(parts.back()) != APSE_HOST &&
      std::ranges::all_of(plans, [&](const std::vector<Copy>& each) {
        return is_for_kernels(task, each, array.form.element_bytes, BoxCommands::kMostBytesInList);
      });
  ParallelSection section{task.timeline, task.scopes, parts.size(),
                          is_one_list ? std::optional{gpu_of(parts.front())} : std::nullopt};
  section.gather_copies(is_one_list);
  StampSet ends;  // The section joins them.
  for (std::size_t lane = 0; lane < parts.size(); ++lane) {
    const std::size_t part = parts[lane];
    section.enter(lane, gpu_of(part));
    if (fills) {
      copier.fill(request.kind == Request::Kind::fill ? to.region(part) : array.stored[part],
                  request.value);
    } else {
      is_one_list ? copier.copy(plans[lane]) : copier.start(plans[lane], ends);
    }
    section.set_branches_aside();
  }
  section.join();
}

}  // namespace apse::impl::distributed
