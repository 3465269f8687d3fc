#include "runtime/dist/reductions.hpp"

#include <optional>

#include "runtime/algorithm/element_type.hpp"
#include "runtime/algorithm/reduce.hpp"
#include "runtime/dist/part_results.hpp"
#include "runtime/dist/region_copier.hpp"
#include "runtime/job/services.hpp"
#include "runtime/stream/parallel_section.hpp"

namespace apse::impl::distributed {
namespace {

Operator operator_on(const Array& array, apse_op op, apse_type type) {
  const Operator checked = operator_for(op, type);
  if (checked.element_bytes != array.form.element_bytes) {
    fail(APSE_ERR_INVALID, "the type has {} bytes, but the elements of {} have {}",
         checked.element_bytes, array.text(), array.form.element_bytes);
  }
  return checked;
}

}  // namespace

Reductions::Reductions(Job& job, Directory& directory, Coherence& coherence, Transfers& transfers)
    : job_{job}, directory_{directory}, coherence_{coherence}, transfers_{transfers} {
  offer_share(job, service::kReduceParts, [this](Task& task, comm::Unpacker fields) {
    const auto op = fields.get<apse_op>();
    const auto type = fields.get<apse_type>();
    return reduce_share(task, op, type,
                        directory_.find(task, fields.get<apse_dist_slice>(), APSE_READ));
  });
}

void Reductions::reduce(Task& task, apse_op op, apse_type type, const apse_dist_slice& source,
                        void* value) {
  Operation operation{job_, task, ArrayId{source.array}.is_collective(), [&] {
                        return fmt::format("a reduction of {} ({})", slice_text(source),
                                           operation_text(op, type));
                      }};
  std::optional<Section> section;
  operation.step([&] {
    section = directory_.find(task, source, APSE_READ);
    operator_on(*section->array, op, type);
    coherence_.read_as_one(task, *section);
  });
  const auto pack = [&](comm::Packer& out) { out.put(op).put(type).put(source); };
  const Share share{service::kReduceParts, pack,
                    [&] { return reduce_share(task, op, type, *section); }};
  const comm::Message of_parts = results_in_order(
      operation.gather(operation.run(section->layout->running_locales(false), share)));
  reduce_now(task.algorithms.workers, op, type, of_parts.data(), of_parts.size() / bytes_of(type),
             value);
}

comm::Message Reductions::reduce_share(Task& task, apse_op op, apse_type type,
                                       const Section& source) {
  const std::size_t bytes = operator_on(*source.array, op, type).element_bytes;
  std::vector<std::size_t> parts = source.layout->running_parts(task.job.locale(), false);
  if (parts.empty()) return {};
  source.layout->put_hosts_last(parts);
  const Allocator::Buffer results =
      task.allocator.buffer(task.pools.staging_near(task.near_gpu()), parts.size() * bytes);

  ParallelSection section{task.timeline, task.scopes, parts.size()};
  for (std::size_t lane = 0; lane < parts.size(); ++lane) {
    Region region = source.region(parts[lane]);
    const apse_place where = region.first.place;
    section.enter(lane, where.sublocale);
    // The elements may come in any order, so only gaps need a temporary.
    Allocator::Buffer packed;
    if (region.span() != region.count()) {
      packed = scratch_at(task, where.sublocale, region.count() * bytes);
      const Copy copy{Region::packed({where, packed->address()}, region.counts), region};
      RegionCopier{transfers_, task, bytes}.copy(copy);
      region = copy.to;
    }
    reduce_to(task.algorithms, op, type,
              task.pools.locate("part", where.sublocale, region.first.addr, region.count() * bytes),
              Located::in(*results).part(lane * bytes, bytes));
  }
  section.join();
  task.timeline.synchronize();
  comm::Packer reply;
  for (std::size_t lane = 0; lane < parts.size(); ++lane)
    add_result(reply, parts[lane], {pointer_to(results->address() + lane * bytes), bytes});
  return reply.take();
}

void Reductions::combine(Task& task, apse_op op, apse_type type, ArrayId id) {
  Operation operation{job_, task, id.is_collective(), [&] {
                        return fmt::format("a combination of {} ({})", id_text(id),
                                           operation_text(op, type));
                      }};
  std::optional<Section> whole;
  operation.step([&] {
    whole.emplace(directory_.find(task, id, APSE_WRITE));
    operator_on(*whole->array, op, type);
    if (!whole->layout->is_replicated())
      fail(APSE_ERR_INVALID, "{} has no replicas to combine", whole->array->text());
  });
  const Array& array = *whole->array;
  // One locale has the last word, so no two can round differently.
  if (operation.is_shared() && task.job.locale() != id.home()) return operation.step([] {});
  operation.step([&] {
    if (array.layout.indices().empty()) return;
    const RegionCopier copier{transfers_, task, array.form.element_bytes};
    std::vector<std::byte> total = copier.read(whole->region(0));
    for (std::size_t replica = 1; replica < array.layout.part_count(); ++replica) {
      combine_arrays(operator_for(op, type), address_of(total.data()),
                     address_of(copier.read(whole->region(replica)).data()), total.size());
    }
    task.report_late_errors();
    coherence_.note_write(task, array);
    for (std::size_t replica = 0; replica < array.layout.part_count(); ++replica)
      copier.write(whole->region(replica), total);
    coherence_.use_replicas(task, array, Coherence::Use::write_all);
    task.timeline.synchronize();
  });
}

}  // namespace apse::impl::distributed
