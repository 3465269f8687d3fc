#include "runtime/dist/algorithm_call.hpp"

#include <algorithm>
#include <cstring>

#include "base/scope_exit.hpp"
#include "runtime/algorithm/element_type.hpp"
#include "runtime/task/allocation.hpp"

namespace apse::impl::distributed {
namespace {

bool are_all_collective(std::span<const apse_dist_slice> arrays, const Layout* layout) {
  return (layout == nullptr || layout->is_collective()) &&
         std::ranges::all_of(arrays,
                             [](const apse_dist_slice& each) {
                               return each.array.id == 0 || ArrayId{each.array}.is_collective();
                             }) &&
         (layout != nullptr || std::ranges::any_of(arrays, [](const apse_dist_slice& each) {
            return each.array.id != 0;
          }));
}

std::string with_operands(std::string purpose, std::span<const apse_dist_slice> arrays,
                          const Layout* layout) {
  for (const apse_dist_slice& each : arrays) {
    if (each.array.id != 0) purpose += ", on " + slice_text(each);
  }
  return layout != nullptr ? purpose + ", over " + layout->exact_text() : purpose;
}

void look_for_strays(PartWork& work) {
  const Elements index = work.index_operand(0);
  const auto allowed = work.args.get<apse_range>();
  const Counts lengths = work.args.get_list<std::int64_t>();
  const std::uint64_t count =
      lengths.empty() ? index.count : static_cast<std::uint64_t>(lengths[work.part]);
  const Elements finding = work.upload(std::vector<CheckStep::Finding>(1));
  if (count > 0) {
    ElementLoop loop{work.context, index};
    loop.run(CheckStep{count, loop.read(index), allowed, loop.write(finding).first});
  }
  work.context.copier.copy(work.result().hull, finding.hull);
}

}  // namespace

AlgorithmCall::AlgorithmCall(const Modules& given, Task& caller, const std::string& purpose,
                             std::span<const apse_dist_slice> arrays, const Layout* layout)
    : modules{given},
      task{caller},
      is_collective{are_all_collective(arrays, layout)},
      operation{given.job, caller, is_collective,
                [&] { return with_operands(purpose, arrays, layout); }} {}

Section AlgorithmCall::find(const char* role, const apse_dist_slice& slice,
                            apse_access access) const {
  Section found = naming_failure(role, [&] { return modules.directory.find(task, slice, access); });
  if (found.layout->rank() != 1)
    fail(APSE_ERR_INVALID, "{} must have one dimension, and has {}", role, found.layout->rank());
  return found;
}

Section AlgorithmCall::find(const char* role, const apse_dist_slice& slice, apse_access access,
                            apse_type type) const {
  Section found = find(role, slice, access);
  const Array& array = *found.array;
  const std::size_t bytes = bytes_of(type);
  if (array.form.element_bytes != bytes) {
    fail(APSE_ERR_INVALID, "the type has {} bytes, but the elements of {} have {}", bytes, role,
         array.form.element_bytes);
  }
  if (std::ranges::any_of(array.stored,
                          [&](const Region& part) { return part.first.addr % bytes != 0; }))
    fail(APSE_ERR_INVALID, "the elements of {} are not aligned to {} bytes", role, bytes);
  return found;
}

IndexList AlgorithmCall::find_index(const apse_dist_slice& slice, apse_type type) const {
  if (!is_integer(type))
    fail(APSE_ERR_INVALID, "the indices must be integers, not {}", type_text(type));
  return {find("the indices", slice, APSE_READ, type), type};
}

LayoutPtr AlgorithmCall::blocks(const Layout& places, const Counts& counts) const {
  return places.in_blocks(is_collective, counts);
}

LayoutPtr AlgorithmCall::even_blocks(const Layout& layout) const {
  const range indices = layout.indices()[0];
  return layout.in_blocks(is_collective, indices,
                          Axis::even(indices.size(), std::ssize(layout.form().places)));
}

ArrayPtr AlgorithmCall::new_array(const LayoutPtr& layout, std::size_t element_bytes,
                                  std::size_t alignment) const {
  return modules.directory.create(
      task, {layout->with_collective(is_collective), element_bytes, alignment});
}

std::vector<std::uint64_t> AlgorithmCall::run(apse_function body, const BuiltInLoop& loop) const {
  comm::Message args = comm::pack(loop.view);
  args.insert(args.end(), loop.args.begin(), loop.args.end());
  const apse_layout layout{loop.layout->with_collective(is_collective)};
  apse_loop_info info = APSE_LOOP_INFO_INIT;
  info.layout = &layout;
  info.function = body;
  info.args = args.data();
  info.args_bytes = args.size();
  info.operands = loop.operands.data();
  info.operand_count = std::ssize(loop.operands);
  info.result_bytes = loop.result_words * sizeof(std::uint64_t);
  info.flags = loop.result_words > 0 ? APSE_DIST_WAIT : 0;
  const apse_loop_results made = modules.loops.run(task, info, /*is_built_in=*/true);

  std::vector<std::uint64_t> results(loop.layout->part_count() * loop.result_words);
  if (made.count == 0) return results;
  const ScopeExit free{
      [&] { ignore_failure([&] { task.allocator.free(block_at(task, made.block)); }); }};
  task.timeline.synchronize();  // In a batch the loop has not.
  task.report_late_errors();
  Address next = made.block.addr;
  for (std::size_t part = 0; part < loop.layout->running_part_count(false); ++part) {
    if (loop.layout->positions_of(part).empty()) continue;
    std::memcpy(&results[part * loop.result_words], pointer_to(next), info.result_bytes);
    next += info.result_bytes;
  }
  return results;
}

bool AlgorithmCall::try_to_run(apse_function body, const BuiltInLoop& loop) const {
  try {
    run(body, loop);
    return true;
  } catch (const Failure& refusal) {
    if (refusal.status() != APSE_ERR_UNSUPPORTED) throw;
    return false;
  }
}

void AlgorithmCall::check_indices(const IndexList& index, const Layout& table,
                                  const Counts& lengths) const {
  apse_range allowed{};
  write_indices(table.indices(), &allowed, 1);
  const std::vector<std::uint64_t> findings = run<look_for_strays>(
      {index.section.layout,
       {by_position(index.section, APSE_READ)},
       comm::Packer{}.put(index.type).put(allowed).put_list(std::span{lengths}).take(),
       2});
  for (std::size_t k = 0; k < findings.size(); k += 2) {
    if (findings[k] == 0) continue;
    fail(APSE_ERR_INVALID, "index {} is out of range for {}; it was found on {}",
         static_cast<std::int64_t>(findings[k + 1]), table.text(),
         place_text(index.section.layout->place(k / 2)));
  }
}

StandIn::StandIn(const AlgorithmCall& call, const Section& slice, const LayoutPtr& layout,
                 bool is_needed)
    : call_{call}, slice_{slice} {
  if (!is_needed && slice.layout->is_cut_like(*layout)) return;
  temporary_.emplace(call.modules.directory, call.task,
                     call.new_array(layout, slice.array->form.element_bytes));
}

const Section& StandIn::read() const {
  if (temporary_) call_.assign(temporary_->section, slice_);
  return get();
}

void StandIn::write_back() const {
  if (temporary_) call_.assign(slice_, temporary_->section);
}

bool is_packed_in_blocks(const Section& section) {
  const Layout& layout = *section.layout;
  if (layout.is_replicated() || layout.axis(0).block() != 0) return false;
  for (std::size_t part = 0; part < layout.part_count(); ++part) {
    if (layout.positions_of(part).empty()) continue;
    if (const Region region = section.region(part); region.span() != region.count()) return false;
  }
  return true;
}

Counts counts_of(const Layout& layout) {
  Counts counts(layout.part_count());
  for (std::size_t part = 0; part < layout.running_part_count(false); ++part)
    counts[part] = layout.positions_of(part).size();
  return counts;
}

void expect_same_size(const char* role, const Section& section, const char* other_role,
                      const Section& other) {
  if (section.layout->has_shape_of(*other.layout)) return;
  fail(APSE_ERR_INVALID, "there are {} elements in {}, and {} in {}", section.layout->shape_text(),
       role, other.layout->shape_text(), other_role);
}

void pack_axis(comm::Packer& out, const Layout& layout) {
  out.put(layout.axis(0).for_kernel(layout.indices()[0], 0, 1)).put_list(layout.axis(0).list());
}

void locate(PartWork& work, const Elements& index, const Elements& shifts, const Elements& to) {
  auto axis = work.args.get<apse_axis>();
  const Elements list = work.upload(work.args.get_list<std::int64_t>());
  ElementLoop loop{work.context, index};
  axis.list = loop.read(list).first;
  loop.run(LocateStep{to.count, loop.read(index), axis, loop.read(shifts), loop.write(to)});
}

}  // namespace apse::impl::distributed
