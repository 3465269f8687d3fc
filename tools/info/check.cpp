#include "check.hpp"

#include <apse/algorithm.h>
#include <apse/backend.h>
#include <apse/counters.h>
#include <apse/info.h>
#include <apse/atomic.hpp>
#include <apse/coforall.hpp>
#include <apse/collective.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <functional>
#include <set>
#include <stdexcept>

#include "copy_by_kernel.hpp"
#include "test_area.hpp"
#include "timing.hpp"

namespace info {
namespace {

/// Each of the first so many places is tried with each. Later ones, only with those of their own
/// locale and of its two neighbours.
constexpr std::size_t kPlacesWithAllPairs = 48;
/// The more pairs there are, the less each one copies.
constexpr std::size_t kBytesInAll = 256 << 20;
constexpr std::size_t kLeastBytes = 256 << 10;
constexpr std::size_t kMostBytes = 16 << 20;
constexpr int kAtomicRounds = 16;

std::vector<apse::place> all_places() {
  std::vector<apse::place> places;
  for (const apse::place host : apse::all_hosts()) {
    places.push_back(host);
    for (const apse::place gpu : host.gpus()) places.push_back(gpu);
  }
  return places;
}

std::array<std::uint64_t, APSE_MAX_ROUTES> copies_of_this_locale() {
  std::array<std::uint64_t, APSE_MAX_ROUTES> copies{};
  const int locale = apse::here().locale();
  for (int sublocale = APSE_HOST; sublocale < apse_gpu_count(locale); ++sublocale) {
    apse_counters counters = APSE_COUNTERS_INIT;
    apse::check(apse_get_counters({locale, sublocale}, &counters));
    for (std::size_t route = 0; route < copies.size(); ++route)
      copies[route] += counters.routes[route].copies;
  }
  return copies;
}

void expect(bool is_right) {
  if (!is_right) throw std::runtime_error{"the result is wrong"};
}

class Checker {
 public:
  Checker() {
    const std::vector<apse::place> places = all_places();
    const std::size_t bytes =
        std::clamp(kBytesInAll / (places.size() * places.size()), kLeastBytes, kMostBytes);
    const auto words = static_cast<std::int64_t>(bytes / sizeof(Word));
    for (const apse::place place : places) {
      const apse_route route = place.is_host() ? APSE_ROUTE_WITHIN_HOST : APSE_ROUTE_STAGED_UPLOAD;
      attempt(apse_route_name(route), to_string(place), [&](Trial& /*trial*/) {
        apse_ptr block{};
        apse::check(apse_alloc(place, 2 * bytes, &block));
        const apse::global_ptr<Word> first{block};
        const TestArea& area = areas_.emplace_back(TestArea{first, first + words, words});
        return static_cast<double>(area.bytes()) / area.write_pattern();
      });
    }
  }
  Checker(const Checker&) = delete;
  Checker& operator=(const Checker&) = delete;
  ~Checker() {
    for (const TestArea& area : areas_) static_cast<void>(apse_free(area.pattern.ptr()));
  }

  std::vector<Trial> run() {
    for (const TestArea& area : areas_) try_one_place(area);
    for (std::size_t a = 0; a < areas_.size(); ++a) {
      for (std::size_t b = 0; b < areas_.size(); ++b) {
        const int distance = std::abs(areas_[a].where().locale() - areas_[b].where().locale());
        if (distance <= 1 || std::max(a, b) < kPlacesWithAllPairs) try_pair(areas_[a], areas_[b]);
      }
    }
    if (apse::locale_count() > 1) try_all_reduce();
    return trials_;
  }

 private:
  /// `body` returns the speed, or 0 if there is no such route, and may say better what it was.
  void attempt(const char* route, const std::string& places,
               const std::function<double(Trial&)>& body) {
    Trial trial{route, places};
    try {
      trial.per_second = body(trial);
      if (trial.per_second == 0) return;
    } catch (const std::exception& failure) {
      trial.failure = failure.what();
    }
    trials_.push_back(trial);
  }

  void try_one_place(const TestArea& area) {
    const std::string place = to_string(area.where());
    attempt("atomics", place, [&](Trial& trial) {
      trial.unit = Unit::operations;
      return add_from_every_locale(area);
    });
    if (area.where().is_host()) return;
    attempt(apse_route_name(APSE_ROUTE_STAGED_DOWNLOAD), place, [&](Trial& /*trial*/) {
      apse::check(apse_copy(area.inbox.ptr(), area.pattern.ptr(), area.bytes()));
      apse::fence();
      return static_cast<double>(area.bytes()) / area.expect_pattern_of(area);
    });
    attempt("reduction", place, [&](Trial& /*trial*/) {
      return static_cast<double>(area.bytes()) / apse::on(area.where(), [area] {
               Word sum = 0;
               const double seconds = seconds_for([&] {
                 apse::check(apse_reduce(APSE_OP_SUM, APSE_TYPE_UINT64, area.pattern.ptr(),
                                         static_cast<std::size_t>(area.words), &sum, nullptr));
               });
               for (std::int64_t index = 0; index < area.words; ++index) sum -= area.word_at(index);
               expect(sum == 0);
               return seconds;
             });
    });
  }

  static double add_from_every_locale(const TestArea& area) {
    area.clear_inbox();
    const std::vector<double> seconds = apse::coforall_on(apse::all_hosts(), [word = area.inbox] {
      return seconds_for([&] {
        for (int round = 0; round < kAtomicRounds; ++round)
          apse::atomic_fetch(apse::atomic_op::add, word, 1);
      });
    });
    expect(apse::atomic_load(area.inbox) == 2 * seconds.size() * kAtomicRounds);
    return kAtomicRounds / std::ranges::max(seconds);
  }

  void try_pair(const TestArea& from, const TestArea& to) {
    // Between locales, a put and a get map different memory.
    for (const int locale : std::set{from.where().locale(), to.where().locale()}) {
      const apse::place caller{locale, APSE_HOST};
      const bool is_get = caller != from.where().host();
      const std::string places = fmt::format("{} to {}{}", to_string(from.where()),
                                             to_string(to.where()), is_get ? ", as a get" : "");
      attempt("copy", places, [&](Trial& trial) { return copy(from, to, caller, trial); });
    }
    if (from.where().is_host()) return;
    const char* const route = from.where() == to.where() ? "kernel, own memory"
                              : from.where().locale() != to.where().locale()
                                  ? "kernel, another locale"
                              : to.where().is_host() ? "kernel, host memory"
                                                     : "kernel, peer memory";
    attempt(route, fmt::format("{} on {}", to_string(from.where()), to_string(to.where())),
            [&](Trial& /*trial*/) { return touch_by_kernel(from.where(), to); });
  }

  static double copy(const TestArea& from, const TestArea& to, apse::place caller, Trial& trial) {
    to.clear_inbox();
    const auto [route, seconds] = apse::on(caller, [from, to] {
      const auto before = copies_of_this_locale();
      const double least = seconds_for(
          [&] { apse::check(apse_copy(to.inbox.ptr(), from.pattern.ptr(), from.bytes())); });
      const auto after = copies_of_this_locale();
      return std::pair{
          static_cast<apse_route>(std::ranges::mismatch(before, after).in1 - before.begin()),
          least};
    });
    trial.route = apse_route_name(route);
    to.expect_pattern_of(from);
    return static_cast<double>(from.bytes()) / seconds;
  }

  /// A kernel on `gpu` reads the area's pattern and writes its inbox.
  static double touch_by_kernel(apse::place gpu, const TestArea& area) {
    area.clear_inbox();
    const double seconds = apse::on(gpu, [area] {
      const Word* const src = area.pattern.direct();
      if (src == nullptr) return 0.0;
      return seconds_for([&] { copy_by_kernel(area.inbox.direct(), src, area.words); });
    });
    if (seconds == 0) return 0;
    area.expect_pattern_of(area);
    return 2 * static_cast<double>(area.bytes()) / seconds;
  }

  void try_all_reduce() {
    attempt("all-reduce", "all locales", [](Trial& trial) {
      trial.unit = Unit::operations;
      return 1 / std::ranges::max(apse::coforall_on(apse::all_hosts(), [] {
               const std::int64_t count = apse::locale_count();
               const std::int64_t own = apse::here().locale() + 1;
               std::int64_t sum = 0;
               const double seconds =
                   seconds_for([&] { sum = apse::all_reduce(apse::op::sum, own); });
               expect(sum == count * (count + 1) / 2);
               return seconds;
             }));
    });
  }

  std::vector<TestArea> areas_;
  std::vector<Trial> trials_;
};

std::vector<MachineNote> gather_notes() {
  const auto by_locale = apse::coforall_on(apse::all_hosts(), [] {
    std::vector<std::string> texts;
    while (const char* const text = apse_machine_note(static_cast<std::int32_t>(texts.size())))
      texts.emplace_back(text);
    // Apse itself runs on an older driver, but a program's CUDA runtime does not.
    const int driver = apse_driver_version() / 1000;
    if (apse_active_backend() == APSE_BACKEND_CUDA && driver > 0 && driver < APSE_INFO_CUDA_MAJOR) {
      texts.push_back(fmt::format(
          "the driver is for CUDA {0}, so kernels from this build's nvcc {1} cannot run; install a "
          "driver for CUDA {1}, or compile programs with nvcc {0}",
          driver, APSE_INFO_CUDA_MAJOR));
    }
    return texts;
  });
  std::vector<MachineNote> notes;
  for (int locale = 0; const std::vector<std::string>& texts : by_locale) {
    for (const std::string& text : texts) {
      const auto known = std::ranges::find(notes, text, &MachineNote::text);
      (known != notes.end() ? *known : notes.emplace_back(MachineNote{{}, text}))
          .locales.push_back(locale);
    }
    ++locale;
  }
  return notes;
}

}  // namespace

Check check_routes() {
  std::vector<Trial> trials = Checker{}.run();
  return {std::move(trials), gather_notes()};
}

}  // namespace info
