// Atomics on words of any locale, in task order. Each checks its words.
#pragma once

#include <apse/atomic.h>

#include <cstdint>
#include <functional>
#include <map>
#include <vector>

#include "comm/world.hpp"
#include "runtime/atomic/operation.hpp"

namespace apse::impl {

struct Task;

/// All that the caller's locale can check.
void check_word(Task& task, const Atomic& atomic, apse_ptr word);

/// Returns with what the word held.
std::uint64_t fetch_word(Task& task, const Atomic& atomic, apse_ptr word, std::uint64_t value);
/// On a GPU of this locale it returns once queued, and elsewhere when done.
void update_word(Task& task, const Atomic& atomic, apse_ptr word, std::uint64_t value);

/// Loads a word of this locale until `is_wanted`, and returns it.
std::uint64_t watch_word(Task& task, const Atomic& load, apse_ptr word,
                         const std::function<bool(std::uint64_t)>& is_wanted);

/// Updates, sorted by place.
class AtomicBatch {
 public:
  explicit AtomicBatch(const Atomic& atomic) : atomic_{atomic} {}

  void add(apse_ptr word, std::uint64_t value);
  /// Returns once queued for the cards that this locale has a GPU on, and elsewhere when done.
  void submit(Task& task) const;

 private:
  using BySublocale = std::map<int, std::vector<Update>>;

  [[nodiscard]] comm::Message request_for(const BySublocale& updates) const;
  /// Adds all of another locale's updates to `by_own_gpu`, at their addresses here, or else none.
  bool take_over(Task& task, int locale, BySublocale& by_own_gpu) const;

  Atomic atomic_;
  std::map<int, BySublocale> by_locale_;
};

void offer_atomics(comm::World& world);

}  // namespace apse::impl
