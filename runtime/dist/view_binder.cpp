#include "runtime/dist/view_binder.hpp"

#include <algorithm>
#include <cstring>
#include <map>

#include "base/scope_exit.hpp"
#include "runtime/dist/region_copier.hpp"

namespace apse::impl::distributed {
namespace {

[[noreturn]] void fail_as_out_of_reach(const Array& array, std::size_t part, apse_place user) {
  const apse_place owner = array.layout.place(part);
  const char* const cause =
      user.sublocale == APSE_HOST && owner.sublocale != APSE_HOST
          ? "the CPU cannot touch a GPU's memory"
      : owner.locale != user.locale
          ? "it cannot be mapped, as on another node, in the user's own memory, or with APSE_CHECK "
            "or APSE_TRANSPORT=mpi"
      : owner.sublocale == APSE_HOST ? "it is not page-locked"
                                     : "the two cards are no peers";
  fail(APSE_ERR_UNSUPPORTED,
       "a loop on {} has a global view of {}, whose part on {} is out of reach: {}, and the view "
       "does not send requests",
       place_text(user), array.text(), place_text(owner), cause);
}

/// An apse_global_table that is to be at `address`, then the parts, and then the axes' lists.
comm::Message table_bytes(const Array& array, std::span<const Address> origins, Address address) {
  const Layout& layout = array.layout;
  apse_global_table table{};
  Address list = address + sizeof table + origins.size() * sizeof(apse_global_part);
  for (int d = 0; d < kMaxRank; ++d) {
    table.axes[d] = layout.axis(d).for_kernel(layout.indices()[d], list, layout.part_step(d));
    list += layout.axis(d).list().size_bytes();
  }
  comm::Packer out;
  out.put(table);
  for (std::size_t part = 0; part < origins.size(); ++part) {
    const bool is_remote = origins[part] == 0;
    apse_global_part entry{is_remote ? array.stored[part].first.addr : origins[part],
                           {},
                           layout.place(part),
                           is_remote ? 1U : 0U};
    const Coordinates first = array.form.stored_coordinates(part).first();
    for (int d = 0; d < kMaxRank; ++d) {
      entry.pitch[d] =
          static_cast<Address>(array.stored[part].pitches[d]) * array.form.element_bytes;
      entry.origin -= static_cast<Address>(first[d]) * entry.pitch[d];
    }
    out.put(entry);
  }
  for (int d = 0; d < kMaxRank; ++d) {
    for (const std::int64_t word : layout.axis(d).list()) out.put(word);
  }
  return out.take();
}

/// A part of the array that a view has elements of, and that a place cannot map.
std::optional<std::size_t> part_out_of_reach(const Section& section, const ViewTable& table) {
  for (std::size_t part = 0; !table.reaches_all && part < section.layout->part_count(); ++part) {
    const Indices positions = section.layout->positions_of(part);
    if (positions.empty()) continue;
    const std::size_t holder = section.part_of_array(positions, part);
    if (table.origins[holder] == 0) return holder;
  }
  return std::nullopt;
}

void bind_fixed_dimensions(apse_global_view& view, const Section& section) {
  const Layout& whole = section.array->layout;
  for (int d = section.selection.rank; d < whole.rank(); ++d) {
    const int axis = section.selection.axis(d);
    const auto [cell, coordinate] = whole.axis(axis).locate(
        whole.indices()[axis].position_of(section.selection.ranges[d].first()));
    view.has_fixed = 1;
    view.first_part += cell * whole.part_step(axis);
    view.first[d] = coordinate;
  }
}

void bind_own_box(apse_global_view& view, const Section& section, std::size_t part,
                  const ViewTable& table) {
  const Array& array = *section.array;
  const Indices own = section.layout->indices_of(part);
  if (own.empty() || !own.is_dense() || section.layout->has_gaps()) return;
  const Region region = section.region(part);
  const std::size_t holder = section.part_of_array(section.layout->positions_of(part), part);
  if (table.origins[holder] == 0) return;
  view.origin = table.origins[holder] + (region.first.addr - array.stored[holder].first.addr);
  const Address most = section.selection.rank > 1 ? UINT32_MAX : UINT64_MAX;
  for (int d = 0; d < section.selection.rank; ++d) {
    const Address pitch = static_cast<Address>(region.pitches[d]) * array.form.element_bytes;
    // What does not fit is found through the table.
    view.first[d] = own[d].first();
    view.count[d] = std::min(static_cast<Address>(own[d].size()), pitch <= most ? most : 1);
    view.pitch[d] = pitch <= most ? pitch : 0;
  }
}

bool has_simple_indices(const Section& section) {
  const Layout& whole = section.array->layout;
  if (section.selection.rank != whole.rank()) return false;
  for (int d = 0; d < whole.rank(); ++d) {
    const range all = whole.indices()[d];
    const bool is_small = all.first() >= -APSE_SMALL_INDEX && all.last() <= APSE_SMALL_INDEX;
    if (section.selection.axis(d) != d || whole.axis(d).block() != 0 || all.stride() != 1 ||
        section.selection.ranges[d].stride() != 1 || (whole.rank() > 1 && !is_small))
      return false;
  }
  return true;
}

}  // namespace

FewOf<FoundView> find_views(std::span<const std::byte> args) {
  FewOf<FoundView> views;
  for (std::size_t at = 0; at + sizeof(apse_global_view) <= args.size();) {
    const std::span rest = args.subspan(at);
    if (comm::unpack<std::uint64_t>(rest.subspan(offsetof(apse_global_view, tag))) !=
        APSE_GLOBAL_VIEW_TAG) {
      at += alignof(apse_global_view);
      continue;
    }
    const auto view = comm::unpack<apse_global_view>(rest);
    views.push_back(
        {at, view.slice, (view.access & APSE_WRITE) != 0 ? APSE_WRITE : APSE_READ, view.flags});
    at += sizeof view;
  }
  return views;
}

apse_global_view ViewBinder::bind(Task& task, const Section& section, apse_access access,
                                  std::uint8_t flags, apse_place user,
                                  std::size_t loop_part) const {
  const Array& array = *section.array;
  const Layout& whole = array.layout;
  constexpr std::uint8_t kBoth = APSE_VIEW_SENDS_REQUESTS | APSE_VIEW_USES_ATOMICS;
  const ViewTable& usual = table_for(task, array, user.sublocale, false);
  const bool needs_atomics = !usual.has_atomics && (flags & kBoth) == kBoth;
  const ViewTable& table = needs_atomics ? table_for(task, array, user.sublocale, true) : usual;
  apse_global_view view = apse_global_view_of(section.for_caller(), access);
  view.flags = flags;
  view.binding = user.sublocale == APSE_HOST           ? APSE_BOUND_FOR_HOST
                 : backend_.kind() == APSE_BACKEND_CPU ? APSE_BOUND_FOR_PLAYED_GPU
                                                       : APSE_BOUND_FOR_GPU;
  view.has_atomics = table.has_atomics ? 1 : 0;
  view.copies = 1;
  view.table = table.block->address();
  if (Recorder* const recorder = task.timeline.scope().recorder) {
    // A graph can hold only the blocks of its own locale.
    const std::vector<int>& owners = section.layout->locales();
    if (std::ranges::count(owners, user.locale) < std::ssize(owners))
      recorder->refuse("a global view of parts on another locale");
    recorder->hold(*table.block);
    recorder->hold_pointees(
        Range::of(address_of(table.origins.data()), std::span{table.origins}.size_bytes()));
  }
  if (section.layout->indices().empty()) return view;

  std::optional<std::size_t> own = section.layout->part_at(user, loop_part);
  std::optional<std::size_t> missing = part_out_of_reach(section, table);
  if (whole.is_replicated()) {
    own = whole.part_near(user, loop_part);
    view.first_part = static_cast<std::int64_t>(*own);
    if (access == APSE_WRITE) {
      view.copies = static_cast<std::int64_t>(whole.part_count());
    } else {
      missing = table.origins[*own] == 0 ? own : std::nullopt;
    }
  }
  if (missing) {
    if ((flags & APSE_VIEW_SENDS_REQUESTS) == 0) fail_as_out_of_reach(array, *missing, user);
    task.timeline.expect_not_recording("a global view of parts that a kernel cannot map");
    server_.prepare(task, array);
    view.queue = ~Address{0};
  }
  view.is_simple = !missing && view.copies == 1 && has_simple_indices(section) ? 1 : 0;
  bind_fixed_dimensions(view, section);
  if (own) bind_own_box(view, section, *own, table);
  return view;
}

const ViewTable& ViewBinder::table_for(Task& task, const Array& array, int user,
                                       bool needs_atomics) const {
  std::unique_lock lock{array.cache.mutex};
  auto& tables = array.cache.tables;
  const std::pair key{user, needs_atomics};
  if (const auto known = tables.find(key); known != tables.end()) return known->second;
  lock.unlock();

  // Every task may use the table, so its upload must not wait behind this one's kernels.
  Task& helper = task.pool.take();
  const ScopeExit give_back{[&] {
    ignore_failure([&] { helper.finish(); });
    task.pool.give_back(helper);
  }};
  helper.timeline.yield = task.timeline.yield;
  const ViewTable made = make_table(helper, array, user, needs_atomics);
  lock.lock();
  const auto [entry, is_new] = tables.try_emplace(key, made);
  lock.unlock();
  if (!is_new) helper.allocator.free(*made.block);
  return entry->second;
}

ViewTable ViewBinder::make_table(Task& task, const Array& array, int user,
                                 bool needs_atomics) const {
  ViewTable table{.has_atomics = true};
  std::map<std::pair<int, int>, bool> atomics_at;
  for (const Region& part : array.stored) {
    const std::size_t bytes = part.span() * array.form.element_bytes;
    Address origin = mappings_.direct_address(task, user, part.first, bytes);
    if (origin != 0) {
      const apse_place owner = part.first.place;
      const auto [known, is_new] = atomics_at.try_emplace({owner.locale, owner.sublocale});
      if (is_new) known->second = has_atomics(task, user, owner);
      // Plain accesses go the same way, or they could overtake the thread's own atomics.
      if (needs_atomics && !known->second) origin = 0;
      table.has_atomics = table.has_atomics && (known->second || needs_atomics);
    }
    if (origin == 0 && bytes > 0) table.reaches_all = false;
    table.origins.push_back(origin);
  }
  Allocator::Buffer buffer = scratch_at(task, user, table_bytes(array, table.origins, 0).size());
  const comm::Message bytes = table_bytes(array, table.origins, buffer->address());
  task.copier.put(Located::in(*buffer),
                  Located::ordinary(Range::of(address_of(bytes.data()), bytes.size())));
  task.scopes.fence();
  task.report_late_errors();
  table.block = buffer.release();
  return table;
}

// Between the CPU and a GPU, and over PCIe, an atomic is a read and a write that others can part.
bool ViewBinder::has_atomics(Task& task, int user, apse_place owner) const {
  if (user == APSE_HOST || owner.sublocale == APSE_HOST) return user == owner.sublocale;
  if (backend_.kind() == APSE_BACKEND_CPU) return true;
  const std::string_view id = inquiries_.gpu_info(owner, task.timeline.yield).pci_id;
  if (id == sites_[static_cast<std::size_t>(user)].card.pci_id) return true;
  const std::vector<gpu::Card> cards = backend_.cards();
  const auto card = std::ranges::find(cards, id, &gpu::Card::pci_id);
  return card != cards.end() &&
         backend_.has_native_atomics(user, static_cast<int>(card - cards.begin()));
}

}  // namespace apse::impl::distributed
