#include "runtime/launch/halts.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <functional>
#include <span>
#include <string_view>
#include <utility>

#include "base/text.hpp"

namespace apse::impl {
namespace {

constexpr std::size_t kWordsInAPage = 64;
/// With this many words in use, the driver is asked about the oldest.
constexpr std::size_t kWordsBeforePolling = 256;

// NOLINTNEXTLINE(readability-non-const-parameter): the record may be written
apse_halt_record& record_around(std::uint64_t* word) {
  return *reinterpret_cast<apse_halt_record*>(word);
}

}  // namespace

Halt Halts::halt_for(const Watch& watch, std::uint64_t word) {
  const HaltSite site{static_cast<std::int32_t>(word),
                      static_cast<std::int32_t>(word >> 32 & 0x7fff'ffff)};
  apse_halt_record& record = record_around(watch.word);
  if (std::atomic_ref{record.is_claimed}.load(std::memory_order_relaxed) != 0) {
    return {site,
            fmt::format(
                "kernel {} on {} halted: {}", *watch.kernel, sublocale_text(watch.sublocale),
                std::string_view{record.message, strnlen(record.message, sizeof record.message)})};
  }
  return {site, fmt::format("kernel {} on {} halted with code {} at line {}", *watch.kernel,
                            sublocale_text(watch.sublocale), site.code, site.line)};
}

std::uint64_t* Halts::word_for(const apse_kernel& kernel, int sublocale) {
  Watch& watch = watch_for(kernel, sublocale);
  watch.is_launching = true;
  return watch.word;
}

void Halts::launched(const std::uint64_t* word, std::optional<Stamp> stamp) {
  Watch& watch = *std::ranges::find(watches_, word, &Watch::word);
  watch.is_launching = false;
  if (stamp) watch.launches.add(*stamp);
  has_unsealed_ = true;
}

Halts::Watch& Halts::watch_for(const apse_kernel& kernel, int sublocale) {
  for (Watch& watch : std::span{watches_}.first(watched_)) {
    const bool is_same = watch.kernel == kernel.lasting_name() && watch.sublocale == sublocale;
    if (is_same && !watch.is_launching && !watch.verdict) return watch;
  }
  if (watched_ == watches_.size()) {
    if (watched_ == pages_.size() * kWordsInAPage) {
      pages_.push_back(
          allocator_.buffer(pools_.staging_near(0), kWordsInAPage * sizeof(apse_halt_record)));
    }
    auto* const records = reinterpret_cast<apse_halt_record*>(pages_.back()->address());
    watches_.push_back({&records[watched_ % kWordsInAPage].word});
  }
  Watch& watch = watches_[watched_++];
  *watch.word = 0;
  record_around(watch.word).is_claimed = 0;
  watch.kernel = kernel.lasting_name();
  watch.sublocale = sublocale;
  return watch;
}

// NOLINTNEXTLINE(readability-non-const-parameter): atomic_ref needs it so
std::optional<LastError> Halts::read(std::uint64_t* word,
                                     const std::shared_ptr<const std::string>& kernel,
                                     int sublocale) {
  const std::uint64_t site = std::atomic_ref{*word}.load(std::memory_order_acquire);
  if (site == 0) return std::nullopt;
  const Halt halt = halt_for({word, kernel, sublocale}, site);
  return LastError{halt.status(), halt.what(), {}, halt.site()};
}

void Halts::seal_now(Verdicts& verdicts) {
  has_unsealed_ = false;
  for (Watch& watch : std::span{watches_}.first(watched_)) {
    if (watch.verdict || watch.is_launching) continue;
    watch.verdict = std::make_shared<Verdict>();
    watch.verdict->await(watch.launches.all(),
                         std::bind_front(read, watch.word, watch.kernel, watch.sublocale));
    verdicts.raise(watch.verdict);
  }
  if (watched_ > kWordsBeforePolling) {
    for (const Stamp launch : watches_.front().launches.all()) {
      ignore_failure([&] { launch.stream->passed(launch.count); });
    }
  }
  forget_closed();
}

void Halts::forget_closed() {
  std::size_t kept = 0;
  for (Watch& watch : std::span{watches_}.first(watched_)) {
    if (!watch.verdict || watch.verdict->is_open()) {
      std::swap(watch, watches_[kept++]);
    } else {
      watch.verdict = nullptr;
      watch.launches.clear();
    }
  }
  watched_ = kept;
}

// Only the first is reported, as the others are most likely its consequences.
void Halts::look() {
  forget_closed();
  std::optional<Halt> first;
  std::size_t kept = 0;
  for (Watch& watch : std::span{watches_}.first(watched_)) {
    if (watch.verdict) {
      std::swap(watch, watches_[kept++]);
      continue;
    }
    watch.launches.forget_passed();
    const std::atomic_ref word{*watch.word};
    if (!watch.is_launching && word.load(std::memory_order_acquire) != 0) {
      const std::uint64_t site = word.exchange(0);
      if (!first) first = halt_for(watch, site);
      std::atomic_ref{record_around(watch.word).is_claimed}.store(0, std::memory_order_release);
    }
    if (watch.is_launching || !watch.launches.empty()) std::swap(watch, watches_[kept++]);
  }
  watched_ = kept;
  if (first) throw Halt{*first};
}

void Halts::clear() {
  for (const Watch& watch : watches_) {
    if (watch.verdict) watch.verdict->close();
  }
  has_unsealed_ = false;
  watched_ = 0;
  watches_.clear();
  pages_.clear();
}

}  // namespace apse::impl
