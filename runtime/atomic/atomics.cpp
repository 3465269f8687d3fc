#include "runtime/atomic/atomics.hpp"

#include "comm/backoff.hpp"
#include "runtime/atomic/local_atomics.hpp"
#include "runtime/process/task.hpp"
#include "runtime/remote/mappings.hpp"
#include "runtime/remote/services.hpp"

namespace apse::impl {
namespace {

void check_word_alignment(const Atomic& atomic, Address word) {
  if ((word & (atomic.word_bytes - 1U)) == 0) return;
  fail(APSE_ERR_INVALID, "the word, {:#x}, is not aligned to {} bytes", word, atomic.word_bytes);
}

/// `update` must outlive it.
Share share_of_one(Task& task, const Atomic& atomic, apse_place place, const Update& update) {
  return {task, atomic, task.runtime.sublocale_of(place), {&update, 1}};
}

Atomic read_atomic(comm::Unpacker& fields) {
  const auto atomic = fields.get<Atomic>();
  if (atomic.code > Atomic::Code::load || (atomic.word_bytes != 4 && atomic.word_bytes != 8)) {
    fail(APSE_ERR_COMM, "a request names no atomic operation");
  }
  return atomic;
}

int read_sublocale(const Task& task, comm::Unpacker& fields) {
  return task.runtime.sublocale_of({task.runtime.locale(), fields.get<int>()});
}

Update read_update(const Atomic& atomic, comm::Unpacker& fields) {
  const auto update = fields.get<Update>();
  check_word_alignment(atomic, update.word);
  return update;
}

comm::Message serve_atomic(Task& task, comm::Unpacker fields) {
  const Atomic atomic = read_atomic(fields);
  const int sublocale = read_sublocale(task, fields);
  const Update update = read_update(atomic, fields);
  return comm::pack(Share{task, atomic, sublocale, {&update, 1}, Asker::other_locale}.fetch_now());
}

comm::Message serve_atomic_batch(Task& task, comm::Unpacker fields) {
  const Atomic atomic = read_atomic(fields);
  std::vector<std::vector<Update>> lists;
  std::vector<Share> shares;
  while (!fields.rest().empty()) {
    const int sublocale = read_sublocale(task, fields);
    comm::Unpacker updates{fields.get_bytes()};
    std::vector<Update>& list = lists.emplace_back();
    list.reserve(updates.rest().size() / sizeof(Update));
    while (!updates.rest().empty()) list.push_back(read_update(atomic, updates));
    shares.emplace_back(task, atomic, sublocale, list, Asker::other_locale);
  }
  Share::apply_now(shares);
  return {};
}

/// Appends `updates` of another locale's `place` as `gpu` sees them. False unless it sees all.
bool map_updates(Task& task, const Atomic& atomic, apse_place place,
                 std::span<const Update> updates, int gpu, std::vector<Update>& mapped) {
  mapped.reserve(mapped.size() + updates.size());
  Range last_block;   // At the owner.
  Address shift = 0;  // From there to here. It may wrap round.
  for (const Update& update : updates) {
    if (!last_block.contains(checked_range("word", update.word, atomic.word_bytes))) {
      const std::optional<Located> word =
          reach(task, {place, update.word}, atomic.word_bytes, "word", gpu);
      if (!word) return false;
      shift = word->range.begin - update.word;
      last_block = Range::of(word->block->address() - shift, word->block->range().bytes());
    }
    mapped.push_back({update.word + shift, update.value});
  }
  return true;
}

}  // namespace

void check_word(Task& task, const Atomic& atomic, apse_ptr word) {
  if (word.addr == 0) fail(APSE_ERR_INVALID, "the word is null");
  check_word_alignment(atomic, word.addr);
  if (!task.runtime.is_remote(word.place)) share_of_one(task, atomic, word.place, {word.addr});
}

std::uint64_t fetch_word(Task& task, const Atomic& atomic, apse_ptr word, std::uint64_t value) {
  check_word_alignment(atomic, word.addr);
  const Update update{word.addr, value};
  const bool is_remote = task.runtime.is_remote(word.place);
  task.timeline.wait_for_line();
  if (!is_remote) return share_of_one(task, atomic, word.place, update).fetch_now();
  return comm::unpack<std::uint64_t>(task.runtime.world()->call(
      word.place.locale, service::kAtomic, comm::pack(atomic, word.place.sublocale, update),
      task.timeline.yield()));
}

void update_word(Task& task, const Atomic& atomic, apse_ptr word, std::uint64_t value) {
  if (task.runtime.is_remote(word.place)) {
    fetch_word(task, atomic, word, value);
  } else {
    check_word_alignment(atomic, word.addr);
    share_of_one(task, atomic, word.place, {word.addr, value}).submit();
  }
}

std::uint64_t watch_word(Task& task, const Atomic& load, apse_ptr word,
                         const std::function<bool(std::uint64_t)>& is_wanted) {
  static_cast<void>(task.runtime.sublocale_of(word.place));
  for (comm::Backoff backoff{task.timeline.yield()};; backoff.pause()) {
    const std::uint64_t held = fetch_word(task, load, word, 0);
    if (is_wanted(held)) return held;
    task.runtime.job().expect_no_failure();
    // The signal may be one that a halted kernel was to give.
    task.report_late_errors();
  }
}

void AtomicBatch::add(apse_ptr word, std::uint64_t value) {
  check_word_alignment(atomic_, word.addr);
  by_locale_[word.place.locale][word.place.sublocale].push_back({word.addr, value});
}

comm::Message AtomicBatch::request_for(const BySublocale& updates) const {
  comm::Packer request;
  request.put(atomic_);
  for (const auto& [sublocale, list] : updates) {
    request.put(sublocale).put_bytes(std::as_bytes(std::span{list}));
  }
  return request.take();
}

// Processes take turns on a card that they share, so waiting for the owner's kernel would cost two
// switches between them. On one card a kernel of ours is just as atomic, and need not be waited
// for.
bool AtomicBatch::take_over(Task& task, int locale, BySublocale& by_own_gpu) const {
  BySublocale mapped;
  for (const auto& [sublocale, list] : by_locale_.at(locale)) {
    if (sublocale == APSE_HOST) return false;
    const apse_place place{locale, sublocale};
    const std::optional<int> gpu = own_gpu_on_card_of(task, place);
    if (!gpu || !map_updates(task, atomic_, place, list, *gpu, mapped[*gpu])) return false;
  }
  for (const auto& [gpu, list] : mapped) {
    std::vector<Update>& all = by_own_gpu[gpu];
    all.insert(all.end(), list.begin(), list.end());
  }
  return true;
}

void AtomicBatch::submit(Task& task) const {
  const Runtime& runtime = task.runtime;
  std::vector<Share> own;
  BySublocale taken_over;
  std::vector<int> far_locales;
  for (const auto& [locale, updates] : by_locale_) {
    for (const auto& [sublocale, list] : updates) {
      const apse_place place{locale, sublocale};
      if (runtime.is_remote(place)) continue;
      own.emplace_back(task, atomic_, runtime.sublocale_of(place), list);
    }
    if (locale != runtime.locale() && !take_over(task, locale, taken_over))
      far_locales.push_back(locale);
  }
  for (const auto& [gpu, list] : taken_over)
    own.push_back(Share::of_mapped(task, atomic_, gpu, list));

  std::vector<comm::Call> calls;
  for (const int locale : far_locales) {
    task.timeline.wait_for_line();
    calls.push_back(runtime.world()->open(
        locale, service::kAtomicBatch, request_for(by_locale_.at(locale)), task.timeline.yield()));
  }
  for (const Share& share : own) share.submit();
  for (comm::Call& call : calls) call.finish();
}

void offer_atomics(comm::World& world) {
  const auto offer = [&](comm::Service service, auto serve) {
    world.offer(service, [serve](comm::ByteView request, comm::Conversation& /*caller*/) {
      Task& task = current_task();
      return naming_locale(task.runtime.locale(),
                           [&] { return serve(task, comm::Unpacker{request}); });
    });
  };
  offer(service::kAtomic, serve_atomic);
  offer(service::kAtomicBatch, serve_atomic_batch);
}

}  // namespace apse::impl
