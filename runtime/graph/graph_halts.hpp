// How a task learns that a replayed kernel has halted.
#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "runtime/process/task.hpp"

namespace apse::impl {

/// One graph's. A kernel keeps its word from one recording to the next, so that its arguments do
/// not change. Replays share the words, so a halt fails all that are unfinished with it.
class GraphHalts {
 public:
  std::uint64_t* word_for(Task& task, const apse_kernel& kernel);

  /// Clears the words, unless a replay is unfinished.
  void before_replay();
  void after_replay(Task& task, Stamp replay);

  /// Gives the words back once the last replay has passed.
  void release(Task& task);

 private:
  struct Site {
    Block* block;
    std::shared_ptr<const std::string> kernel;
    int gpu;

    [[nodiscard]] std::uint64_t* word() const {
      return reinterpret_cast<std::uint64_t*>(block->address());
    }
  };
  using Sites = std::vector<Site>;

  void forget_closed();
  void free_words(Task& task);

  /// Verdicts share it, so it is replaced and never changed.
  std::shared_ptr<const Sites> sites_ = std::make_shared<const Sites>();
  std::deque<std::shared_ptr<Verdict>> open_;
  Stamp last_replay_;
};

}  // namespace apse::impl
