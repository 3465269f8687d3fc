#include "runtime/dist/directory.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <utility>

#include "base/first_failure.hpp"
#include "base/scope_exit.hpp"
#include "runtime/algorithm/element_type.hpp"
#include "runtime/task/allocation.hpp"
#include "runtime/task/current_task.hpp"

namespace apse::impl::distributed {
namespace {

/// Beyond these, a layout that nothing else holds is forgotten.
constexpr std::size_t kKeptLayouts = 64;

/// It goes on counting when Apse restarts, so that an old id names no new array.
constinit std::atomic<std::uint64_t> arrays_made{0};

[[noreturn]] void fail_as_freed(ArrayId id) {
  if (id == ArrayId{}) fail(APSE_ERR_INVALID, "the distributed array has not been made");
  fail(APSE_ERR_INVALID, "distributed {} has been freed, or never existed", id_text(id));
}

std::string purpose_of_new(const ArrayForm& form) {
  const Layout& layout = *form.layout;
  const apse_halo& halo = form.halo;
  return fmt::format(
      "a new array of {}-byte elements{} over {}, with a halo of {} (periodic {:#b}, faces only "
      "{})",
      form.element_bytes, form.type != 0 ? " (" + type_text(form.type) + ')' : "",
      layout.exact_text(), fmt::join(halo.widths, halo.widths + layout.rank(), " x "),
      halo.periodic, halo.is_faces_only);
}

Region checked_memory(const ArrayForm& form, std::size_t part, const apse_region& given) {
  const Layout& layout = *form.layout;
  const Indices wanted = form.stored_coordinates(part);
  Region memory{{layout.place(part), given.first.addr}, wanted.shape(), {}};
  const Indices offered = indices_from(given.indices, layout.rank());
  if (wanted.empty() && offered.empty()) return memory;
  if (wanted.shape() != offered.shape() || !is_same_place(given.first.place, layout.place(part))) {
    fail(APSE_ERR_INVALID, "part {} needs {} elements on {}, but is given {} on {}", part,
         shape_text(wanted, layout.rank()), place_text(layout.place(part)),
         shape_text(offered, layout.rank()), place_text(given.first.place));
  }
  double span = 1;
  for (int d = 0; d < layout.rank(); ++d) {
    if (given.strides[d] < 0) fail(APSE_ERR_INVALID, "part {} has a negative stride", part);
    memory.pitches[d] = given.strides[d];
    span += static_cast<double>(given.strides[d]) * static_cast<double>(memory.counts[d] - 1);
  }
  if (span * static_cast<double>(form.element_bytes) >= static_cast<double>(kAddressLimit))
    fail(APSE_ERR_INVALID, "the strides of part {} overflow", part);
  checked_range("part", memory.first.addr, memory.span() * form.element_bytes);
  // A kernel finds an element in the other replicas by its offset in one.
  if (layout.is_replicated()) {
    const Region packed = Region::packed(memory.first, memory.counts);
    for (int d = 0; d < kMaxRank; ++d) {
      if (memory.counts[d] > 1 && memory.pitches[d] != packed.pitches[d])
        fail(APSE_ERR_INVALID, "replica {} must be in C's order, with no gaps", part);
    }
  }
  return memory;
}

/// Otherwise each of the locales would ask this one.
void tell_if_many(Task& task, std::span<const int> locales, comm::Service service,
                  const std::function<void(comm::Packer&)>& pack) {
  if (need_a_tree(task.job, locales))
    send_to_locales(task, locales, {service, pack, [] { return comm::Message{}; }});
}

}  // namespace

std::string id_text(ArrayId id) {
  return fmt::format("array {} of locale {}", id.serial(), id.home());
}

std::string slice_text(const apse_dist_slice& slice) {
  std::string text = id_text(ArrayId{slice.array});
  const apse_selection& selection = slice.selection;
  for (int d = 0; d < kMaxRank; ++d) {
    const auto [first, count, stride] = selection.ranges[d];
    if (d >= selection.rank && first == 0 && selection.axes[d] == d) continue;
    text +=
        fmt::format(" [dimension {}: {} from {} by {}]", selection.axes[d], count, first, stride);
  }
  return text;
}

Directory::Directory(Job& job, Loans& loans) : job_{job}, loans_{loans} {
  offer_share(job, service::kAllocateParts, [this](Task& task, comm::Unpacker fields) {
    const auto id = fields.get<ArrayId>();
    return allocate(task, id, ArrayForm::unpack(job_, fields));
  });
  const auto offer_step = [&](comm::Service service, void (Directory::*step)(Task&, ArrayId)) {
    offer_share(job, service, [this, step](Task& task, comm::Unpacker fields) {
      (this->*step)(task, fields.get<ArrayId>());
      return comm::Message{};
    });
  };
  offer_step(service::kDestroyArray, &Directory::destroy_at_home);
  offer_step(service::kWaitForLoops, &Directory::wait_for_loops);
  offer_step(service::kReleaseParts, &Directory::release);
  offer_with_task(job, service::kDescribeArray, [this](Task& /*task*/, comm::Unpacker fields) {
    const auto id = fields.get<ArrayId>();
    const int asker = fields.get<int>();
    job_.expect_to_exist({asker, APSE_HOST});
    comm::Packer out;
    describe(*add_user(id, asker), out);
    return out.take();
  });
  offer_share(job, service::kLearnArray, [this](Task& /*task*/, comm::Unpacker fields) {
    const auto id = fields.get<ArrayId>();
    learn(id, fields);
    return comm::Message{};
  });
  offer_share(job, service::kLearnLayout, [this](Task& /*task*/, comm::Unpacker fields) {
    static_cast<void>(publish(Layout::unpack(job_, fields)));
    return comm::Message{};
  });
  offer_with_task(job, service::kDescribeLayout, [this](Task& task, comm::Unpacker fields) {
    comm::Packer out;
    find(task, fields.get<Layout::Key>(), job_.locale())->pack(out);
    return out.take();
  });
}

ArrayId Directory::new_id(Operation& operation, const ArrayForm& form) {
  operation.step([&] { form.check(); });
  const bool is_collective = form.layout->is_collective();
  const ArrayId own{job_.locale(), ++arrays_made, is_collective};
  return comm::unpack<ArrayId>(operation.gather({comm::pack(own)}).front());
}

ArrayPtr Directory::create(Task& task, const ArrayForm& form) {
  Operation operation{job_, task, form.layout->is_collective(),
                      [&] { return purpose_of_new(form); }};
  const ArrayId id = new_id(operation, form);
  const std::vector<int>& locales = form.layout->locales();
  if (id.home() == job_.locale()) {
    const std::lock_guard lock{mutex_};
    entries_[id].known_to.insert(locales.begin(), locales.end());
  }
  ScopeExit undo{[&] {
    ignore_failure([&] { operation.is_shared() ? release(task, id) : destroy_at_home(task, id); });
  }};
  const auto pack = [&](comm::Packer& out) { form.pack(out.put(id)); };
  const Share share{service::kAllocateParts, pack, [&] { return allocate(task, id, form); }};
  ArrayPtr array = add(id, form, operation.gather(operation.run(locales, share)), false);
  // Another locale may ask the home about it as soon as it returns.
  operation.step([] {});
  if (!operation.is_shared())
    tell_if_many(task, locales, service::kLearnArray,
                 [&](comm::Packer& out) { describe(*array, out.put(id)); });
  undo.dismiss();
  return array;
}

ArrayPtr Directory::borrow(Task& task, const ArrayForm& form, std::span<const apse_region> parts) {
  const Layout& layout = *form.layout;
  Operation operation{job_, task, layout.is_collective(),
                      [&] { return purpose_of_new(form) + " in the caller's memory"; }};
  const ArrayId id = new_id(operation, form);
  std::vector<StoredPart> own;
  operation.step([&] {
    std::vector<std::size_t> numbers;
    for (std::size_t part = 0; part < layout.part_count(); ++part) {
      if (!layout.is_collective() || layout.place(part).locale == job_.locale())
        numbers.push_back(part);
    }
    if (numbers.size() != parts.size())
      fail(APSE_ERR_INVALID, "memory is given for {} parts of {}", parts.size(), numbers.size());
    for (const std::size_t part : numbers)
      own.push_back({part, checked_memory(form, part, parts[own.size()])});
  });
  const comm::Message list = comm::Packer{}.put_list(std::span{std::as_const(own)}).take();
  ArrayPtr array = add(id, form, operation.gather({list}), true);
  operation.step([] {});
  return array;
}

comm::Message Directory::allocate(Task& task, ArrayId id, const ArrayForm& form) {
  apse_alloc_options options{};
  options.alignment = form.alignment;
  std::vector<StoredPart> parts;
  for (const std::size_t part : form.layout->parts_on(job_.locale())) {
    Region memory = Region::packed({}, form.stored_coordinates(part).shape());
    memory.first =
        allocate_with(task, form.layout->place(part), memory.count() * form.element_bytes, options);
    parts.push_back({part, memory});
    const std::lock_guard lock{mutex_};
    entries_[id].blocks.push_back(memory.first);
  }
  return comm::Packer{}.put_list(std::span{std::as_const(parts)}).take();
}

ArrayPtr Directory::add(ArrayId id, const ArrayForm& form, std::span<const comm::Message> parts,
                        bool is_borrowed) {
  std::vector<Region> stored;
  for (std::size_t part = 0; part < form.layout->part_count(); ++part)
    stored.push_back({{form.layout->place(part), 0}, {}, {}});
  for (const comm::Message& list : parts) {
    for (const StoredPart& each : comm::Unpacker{list}.get_list<StoredPart>())
      stored.at(each.part) = each.memory;
  }
  const auto array = std::make_shared<Array>(id, form, std::move(stored), is_borrowed);
  const std::lock_guard lock{mutex_};
  ArrayPtr& known = entries_[id].array;
  return known ? known : known = array;
}

ArrayPtr Directory::add_user(ArrayId id, int locale) {
  const std::lock_guard lock{mutex_};
  const auto found = entries_.find(id);
  if (found == entries_.end() || !found->second.array) fail_as_freed(id);
  found->second.known_to.insert(locale);
  return found->second.array;
}

void Directory::describe(const Array& array, comm::Packer& out) {
  std::vector<StoredPart> parts;
  for (const Region& memory : array.stored) parts.push_back({parts.size(), memory});
  array.form.pack(out);
  out.put(array.is_borrowed).put_list(std::span{std::as_const(parts)});
}

ArrayPtr Directory::learn(ArrayId id, comm::Unpacker description) {
  const ArrayForm form = ArrayForm::unpack(job_, description);
  const bool is_borrowed = description.get<bool>();
  const comm::Message parts{description.rest().begin(), description.rest().end()};
  return add(id, form, {&parts, 1}, is_borrowed);
}

ArrayPtr Directory::find(Task& task, ArrayId id, apse_access access) {
  if (access != 0) loans_.wait(task, id.loan(access));
  std::unique_lock lock{mutex_};
  const auto found = entries_.find(id);
  if (found != entries_.end() && found->second.array) return found->second.array;
  lock.unlock();
  if (id == ArrayId{} || id.is_collective() || id.home() == job_.locale() ||
      id.home() >= job_.locale_count()) {
    fail_as_freed(id);
  }
  const comm::Message reply = job_.world()->call(
      id.home(), service::kDescribeArray, comm::pack(id, job_.locale()), task.timeline.yield);
  return learn(id, comm::Unpacker{reply});
}

Section Directory::find(Task& task, const apse_dist_slice& slice, apse_access access) {
  ArrayPtr array = find(task, ArrayId{slice.array}, access);
  if (array->layout.is_all_of(slice.selection)) return Section{std::move(array)};
  return {array, array->layout.checked(slice.selection)};
}

void Directory::destroy(Task& task, ArrayId id) {
  Operation operation{job_, task, id.is_collective(),
                      [&] { return fmt::format("the end of {}", id_text(id)); }};
  if (operation.is_shared()) return destroy_together(task, operation, id);
  static_cast<void>(find(task, id, APSE_WRITE));
  if (id.home() == job_.locale()) return destroy_at_home(task, id);
  const int home = id.home();
  task.timeline.synchronize();
  send_to_locales(task, {&home, 1},
                  {service::kDestroyArray, [&](comm::Packer& out) { out.put(id); }, {}});
}

// A destructor cannot report a failure, so this takes no late error, and leaves its own as one.
void Directory::destroy_together(Task& task, Operation& operation, ArrayId id) {
  ScopeExit free{[&] { ignore_failure([&] { release(task, id); }); }};
  FirstFailure own;
  own.attempt([&] { wait_for_loops(task, find(task, id, APSE_WRITE)->id); });
  own.attempt([&] { task.timeline.synchronize(); });
  try {
    operation.agree(std::nullopt);
  } catch (const Failure& failure) {
    if (failure.status() != APSE_ERR_COMM) {
      // Another locale has come to something else, and may go on using this one's parts.
      free.dismiss();
      const auto status = std::make_shared<AsyncStatus>();
      status->fail_with_current_exception([] { return "the end of a distributed array"; });
      status->add_work(std::nullopt);
      task.timeline.statuses.add(status);
    }
    throw;
  }
  own.rethrow();
}

void Directory::destroy_at_home(Task& task, ArrayId id) {
  std::unique_lock lock{mutex_};
  const auto found = entries_.find(id);
  if (found == entries_.end()) fail_as_freed(id);
  std::set<int> known_to = found->second.known_to;
  lock.unlock();
  known_to.insert(job_.locale());
  if (known_to.size() == 1) return release(task, id);

  const std::vector<int> locales{known_to.begin(), known_to.end()};
  FirstFailure failure;
  const auto on_all = [&](comm::Service service, void (Directory::*step)(Task&, ArrayId)) {
    const auto run_here = [&] {
      (this->*step)(task, id);
      return comm::Message{};
    };
    failure.attempt([&] {
      send_to_locales(task, locales, {service, [&](comm::Packer& out) { out.put(id); }, run_here});
    });
  };
  failure.attempt([&] { task.timeline.synchronize(); });
  // Any locale's kernels may be using any part.
  on_all(service::kWaitForLoops, &Directory::wait_for_loops);
  on_all(service::kReleaseParts, &Directory::release);
  failure.rethrow();
}

void Directory::wait_for_loops(Task& task, ArrayId id) {
  std::unique_lock lock{mutex_};
  const auto found = entries_.find(id);
  const ArrayPtr array = found != entries_.end() ? found->second.array : nullptr;
  lock.unlock();
  if (!array) return;
  std::unique_lock cache_lock{array->cache.mutex};
  StampSet loops = array->cache.loops;
  cache_lock.unlock();
  task.timeline.wait(loops);
}

void Directory::release(Task& task, ArrayId id) {
  std::unique_lock lock{mutex_};
  const auto node = entries_.extract(id);
  lock.unlock();
  if (!node) return;
  FirstFailure failure;
  if (const ArrayPtr& array = node.mapped().array) {
    const std::lock_guard cache_lock{array->cache.mutex};
    // A block is not reused until the kernels that its task knows of have finished.
    for (const Stamp loop : array->cache.loops.all())
      task.timeline.kernels.add(loop, task.timeline.now());
    for (const auto& each : array->cache.tables)
      failure.attempt([&] { task.allocator.free(*each.second.block); });
  }
  for (const apse_ptr block : node.mapped().blocks) {
    failure.attempt([&] {
      if (!loans_.keep(task, block)) task.allocator.free(block_at(task, block));
    });
  }
  failure.rethrow();
}

LayoutPtr Directory::publish(const LayoutPtr& layout) {
  const std::lock_guard lock{mutex_};
  const auto known = std::ranges::find(layouts_, layout->key(), &Layout::key);
  if (known != layouts_.end()) return *std::rotate(known, known + 1, layouts_.end());
  const auto unused = std::ranges::find(layouts_, 1, &LayoutPtr::use_count);
  if (layouts_.size() >= kKeptLayouts && unused != layouts_.end()) layouts_.erase(unused);
  return layouts_.emplace_back(layout);
}

LayoutPtr Directory::publish(Task& task, const LayoutPtr& layout, std::span<const int> users) {
  std::unique_lock lock{mutex_};
  const bool is_new = std::ranges::count(layouts_, layout->key(), &Layout::key) == 0;
  lock.unlock();
  LayoutPtr published = publish(layout);
  if (is_new && !layout->is_collective())
    tell_if_many(task, users, service::kLearnLayout, [&](comm::Packer& out) { layout->pack(out); });
  return published;
}

LayoutPtr Directory::find(Task& task, Layout::Key key, int publisher) {
  std::unique_lock lock{mutex_};
  const auto known = std::ranges::find(layouts_, key, &Layout::key);
  LayoutPtr layout = known != layouts_.end() ? *known : nullptr;
  lock.unlock();
  if (!layout && publisher == job_.locale()) fail(APSE_ERR_COMM, "a layout is not known");
  if (!layout) {
    const comm::Message reply = job_.world()->call(publisher, service::kDescribeLayout,
                                                   comm::bytes_of(key), task.timeline.yield);
    comm::Unpacker fields{reply};
    layout = Layout::unpack(job_, fields);
  }
  return publish(layout);
}

}  // namespace apse::impl::distributed
