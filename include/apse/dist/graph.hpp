// Distributed work that is repeated, as a graph wherever one can record it.
#pragma once

#include <apse/dist_loop.h>

#include <apse/dist/domain.hpp>
#include <apse/error.hpp>
#include <apse/graph.hpp>
#include <apse/place.hpp>

#include <algorithm>
#include <functional>
#include <optional>
#include <utility>

namespace apse::dist {

/// An apse::graph for programs that run on any number of ranks. It records its body if it can, and
/// otherwise runs it at each replay: when parts are on hosts or other locales, or if the body sends
/// requests or waits.
///
/// So the body must give the same operations each time, and do nothing else that matters. A
/// recording that is refused runs only the start of it. What it refers to must outlive the replays.
/// For one task at a time.
class graph {
 public:
  /// For the loops over a domain, or others at its places. None of the body's operations runs yet.
  template <int N>
  graph(const domain<N>& loops, std::function<void()> body) : body_{std::move(body)} {
    const auto is_own_gpu = [own = here().locale()](place where) {
      return where.is_gpu() && where.locale() == own;
    };
    const bool has_partners = loops.is_collective() && locale_count() > 1;
    if (has_partners || !std::ranges::all_of(loops.places(), is_own_gpu)) return;
    try {
      recorded_.emplace(std::ref(body_));
    } catch (const error& failure) {
      if (failure.status() != APSE_ERR_STATE) throw;
    }
  }

  [[nodiscard]] bool is_recorded() const { return recorded_.has_value(); }

  /// The body's operations are this task's next. They may still be queued on return.
  void replay() { recorded_ ? recorded_->replay() : body_(); }

 private:
  std::function<void()> body_;
  std::optional<apse::graph> recorded_;
};

/// A promise between two distributed operations: what the second does at each place neither reads
/// nor overwrites what the first writes at another, nor overwrites what it reads there. In a chain
/// of such promises, "the first" is every operation since the last barrier. A graph
/// then lets each GPU go on without waiting for the others. Anywhere else it does nothing.
inline void skip_barrier() { check(apse_dist_skip_barrier()); }

}  // namespace apse::dist
