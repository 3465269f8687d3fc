#include "runtime/launch/halts.hpp"

#include <algorithm>
#include <atomic>
#include <span>
#include <utility>

#include "base/text.hpp"

namespace apse::impl {
namespace {

constexpr std::size_t kWordsInAPage = 64;

}  // namespace

Halt Halts::halt_for(const Watch& watch, std::uint64_t word) {
  const HaltSite site{static_cast<std::int32_t>(word),
                      static_cast<std::int32_t>(word >> 32 & 0x7fff'ffff)};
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
}

Halts::Watch& Halts::watch_for(const apse_kernel& kernel, int sublocale) {
  for (Watch& watch : std::span{watches_}.first(watched_)) {
    const bool is_same = watch.kernel == kernel.lasting_name() && watch.sublocale == sublocale;
    if (is_same && !watch.is_reported && !watch.is_launching) return watch;
  }
  if (watched_ == watches_.size()) {
    if (watched_ == pages_.size() * kWordsInAPage) {
      pages_.push_back(
          allocator_.buffer(pools_.staging_near(0), kWordsInAPage * sizeof(std::uint64_t)));
    }
    watches_.push_back(
        {reinterpret_cast<std::uint64_t*>(pages_.back()->address()) + watched_ % kWordsInAPage});
  }
  Watch& watch = watches_[watched_++];
  *watch.word = 0;
  watch.kernel = kernel.lasting_name();
  watch.sublocale = sublocale;
  watch.is_reported = false;
  return watch;
}

// A word whose halt was reported is left alone until its kernels have ended, as they may write it
// again. Later halts are not reported, being most likely consequences of the first.
void Halts::look() {
  std::optional<Halt> first;
  std::size_t kept = 0;
  for (Watch& watch : std::span{watches_}.first(watched_)) {
    watch.launches.forget_passed();
    const std::uint64_t word = std::atomic_ref{*watch.word}.load(std::memory_order_acquire);
    const bool is_news =
        word != 0 && !watch.is_launching && !std::exchange(watch.is_reported, true);
    if (is_news && !first) first = halt_for(watch, word);
    if (watch.is_launching || !watch.launches.empty()) std::swap(watch, watches_[kept++]);
  }
  watched_ = kept;
  if (first) throw Halt{*first};
}

void Halts::clear() {
  watched_ = 0;
  watches_.clear();
  pages_.clear();
}

}  // namespace apse::impl
