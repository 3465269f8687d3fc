// Which late failures a task is to hear of, and which of them each of its events carries.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <vector>

#include "runtime/diag/late_failure.hpp"
#include "runtime/task/verdict.hpp"

namespace apse::impl {

/// One task's. It has a line for each line of the Timeline. For one thread at a time.
class Verdicts {
 public:
  /// `gather` calls raise() for work that has no verdict yet. Such work needs one only where it can
  /// be told from later work: at an event, and at either end of a branch.
  void gather_with(std::function<void()> gather) { gather_ = std::move(gather); }

  /// For the current line's latest work.
  void raise(std::shared_ptr<Verdict> verdict);
  /// Those of an event that the current line follows.
  void follow(const VerdictList& verdicts);
  /// Where any thread can leave a failure of the task's.
  [[nodiscard]] LateFailure& inbox() { return inbox_; }

  void begin_branch();
  /// The failures of the current branch go only to those who follow it.
  void hand_over_branch() { lines_[depth_].is_handed_over = true; }
  void end_branch();

  /// What an event carries. Each is valid until the next call.
  const VerdictList& of_line();
  [[nodiscard]] const VerdictList& of_ended_branch() const { return lines_[depth_ + 1].followed; }

  /// Throws, once, the first failure of the task's own work or of what the current line follows.
  void report() {
    if (!unheard_.empty() || !lines_[depth_].followed.empty()) look();
    inbox_.report();
  }
  /// Throws the first failure among these, which the task has then heard of.
  void report(const VerdictList& verdicts);

  /// The task has ended.
  void clear();

 private:
  struct Line {
    VerdictList followed;  ///< Of all that its next operation follows.
    VerdictList own;       ///< Of a branch: raised in it, or in those that it began.
    bool is_handed_over = false;
  };

  void gather();
  void look();

  std::function<void()> gather_;
  std::vector<Line> lines_{1};  ///< A stack whose popped entries keep their storage.
  std::size_t depth_ = 0;
  VerdictList unheard_;
  LateFailure inbox_;
};

}  // namespace apse::impl
