#include "runtime/task/verdicts.hpp"

#include <algorithm>
#include <utility>

namespace apse::impl {
namespace {

void merge_into(VerdictList& list, const VerdictList& more) {
  if (more.empty()) return;
  const auto middle = list.insert(list.end(), more.begin(), more.end());
  std::ranges::inplace_merge(list, middle, {}, &Verdict::serial);
  list.erase(std::unique(list.begin(), list.end()), list.end());
}

void forget_successes(VerdictList& list) { std::erase_if(list, std::mem_fn(&Verdict::is_success)); }

void forget_settled(VerdictList& unheard) {
  std::erase_if(unheard,
                [](const auto& each) { return each->is_handed_over() || each->is_success(); });
}

}  // namespace

void Verdicts::raise(std::shared_ptr<Verdict> verdict) {
  Line& line = lines_[depth_];
  // Looking only when a list is full keeps the cost for each verdict constant.
  if (unheard_.size() == unheard_.capacity()) forget_settled(unheard_);
  if (line.followed.size() == line.followed.capacity()) forget_successes(line.followed);
  if (depth_ > 0) line.own.push_back(verdict);
  line.followed.push_back(verdict);
  unheard_.push_back(std::move(verdict));
}

void Verdicts::follow(const VerdictList& verdicts) {
  if (verdicts.empty()) return;
  merge_into(lines_[depth_].followed, verdicts);
  forget_successes(lines_[depth_].followed);
}

void Verdicts::gather() {
  if (gather_) gather_();
  if (inbox_.is_set()) {
    auto verdict = std::make_shared<Verdict>();
    verdict->fail(inbox_.take());
    raise(std::move(verdict));
  }
  forget_successes(lines_[depth_].followed);
  forget_successes(lines_[depth_].own);
}

const VerdictList& Verdicts::of_line() {
  gather();
  return lines_[depth_].followed;
}

void Verdicts::begin_branch() {
  gather();
  if (depth_ + 1 == lines_.size()) lines_.emplace_back();
  Line& line = lines_[++depth_];
  line.followed = lines_[depth_ - 1].followed;
  line.own.clear();
  line.is_handed_over = false;
}

void Verdicts::end_branch() {
  gather();
  Line& line = lines_[depth_--];
  merge_into(line.followed, line.own);
  if (line.is_handed_over) {
    for (const auto& verdict : line.own) verdict->hand_over();
  } else if (depth_ > 0) {
    merge_into(lines_[depth_].own, line.own);
  }
}

void Verdicts::look() {
  forget_settled(unheard_);
  forget_successes(lines_[depth_].followed);
  VerdictList all = unheard_;
  merge_into(all, lines_[depth_].followed);
  report(all);
}

void Verdicts::report(const VerdictList& verdicts) {
  std::optional<LastError> first;
  for (const auto& verdict : verdicts) {
    std::optional<LastError> failure = verdict->failure();
    if (!failure) continue;
    if (!first) first = std::move(failure);
    std::erase(unheard_, verdict);
    for (Line& line : lines_) {
      std::erase(line.followed, verdict);
      std::erase(line.own, verdict);
    }
  }
  if (first) throw_error(*first);
}

void Verdicts::clear() {
  lines_.front() = {};
  depth_ = 0;
  unheard_.clear();
  if (inbox_.is_set()) static_cast<void>(inbox_.take());
}

}  // namespace apse::impl
