// Copies between lists of boxes that are cut differently.
#pragma once

#include <apse/transfer.h>

#include <apse/detail/buffer.hpp>
#include <apse/detail/region.hpp>
#include <apse/dist/detail/per_locale.hpp>
#include <apse/event.hpp>
#include <apse/place.hpp>

#include <algorithm>
#include <cstddef>
#include <span>
#include <utility>
#include <vector>

namespace apse::dist::detail {

using apse::detail::region;

/// One strided copy, which the destination's locale carries out.
template <int N>
struct transfer {
  region<N> to;
  region<N> from;

  [[nodiscard]] place where() const { return to.first.place; }

  /// Whether a GPU of the destination's locale does all of it, so that queueing it never waits.
  [[nodiscard]] bool is_between_near_gpus() const {
    const place source = from.first.place;
    return where().is_gpu() && source.is_gpu() && source.locale() == where().locale();
  }

  /// As a branch of its own.
  event start() const {
    apse_event done{};
    check(apse_copy_strided_async(to.first, to.pitches.coordinates, from.first,
                                  from.pitches.coordinates, to.indices.shape().coordinates, N,
                                  to.element_bytes, &done));
    return event{done};
  }
};

/// Runs them all at once, and returns when they are done.
template <int N>
void carry_out(std::vector<transfer<N>> transfers) {
  per_locale(std::move(transfers), [](const std::vector<transfer<N>>& near) {
    for (const transfer<N>& each : near) each.start();
  });
}

/// Of copies of the same elements, the one that is cheapest to read at `reader`.
template <int N>
const region<N>& nearest(const std::vector<region<N>>& replicas, place reader) {
  const auto distance = [&](const region<N>& replica) {
    const place holder = replica.first.place;
    return holder == reader ? 0 : holder.locale() == reader.locale() ? 1 : 2;
  };
  return *std::min_element(replicas.begin(), replicas.end(),
                           [&](const auto& a, const auto& b) { return distance(a) < distance(b); });
}

/// The copies that give each of `to` the elements of `from` that have the same indices.
template <int N>
std::vector<transfer<N>> plan_transfers(const std::vector<region<N>>& to,
                                        const std::vector<region<N>>& from, bool from_replicas) {
  std::vector<transfer<N>> transfers;
  for (std::size_t turn = 0; turn < to.size(); ++turn) {
    const region<N>& destination = to[turn];
    const std::span<const region<N>> sources =
        from_replicas ? std::span{&nearest(from, destination.first.place), 1} : std::span{from};
    // Each starts with another source, or all would queue at the first.
    for (std::size_t k = 0; k < sources.size(); ++k) {
      const region<N>& source = sources[(turn + k) % sources.size()];
      const apse::domain<N> common = intersect(destination.indices, source.indices);
      if (!common.empty()) transfers.push_back({destination.part(common), source.part(common)});
    }
  }
  return transfers;
}

template <int N>
bool may_overlap(const std::vector<region<N>>& some, const std::vector<region<N>>& others) {
  return std::any_of(some.begin(), some.end(), [&](const region<N>& one) {
    return std::any_of(others.begin(), others.end(),
                       [&](const region<N>& other) { return one.may_overlap(other); });
  });
}

/// Carries out plan_transfers(), as if through a temporary. No region is empty.
template <int N>
void assign(const std::vector<region<N>>& to, const std::vector<region<N>>& from,
            bool from_replicas) {
  if (!may_overlap(to, from)) return carry_out(plan_transfers(to, from, from_replicas));

  using apse::detail::buffer;
  std::vector<buffer> blocks;
  std::vector<region<N>> temporaries;
  std::vector<transfer<N>> last_steps;
  for (const region<N>& destination : to) {
    const std::size_t bytes =
        apse::detail::checked_bytes(destination.indices, destination.element_bytes);
    blocks.push_back(buffer::around(buffer::allocate(destination.first.place, bytes, 1), true));
    temporaries.push_back(
        region<N>::packed(blocks.back().ptr(), destination.indices, destination.element_bytes));
    last_steps.push_back({destination, temporaries.back()});
  }
  carry_out(plan_transfers(temporaries, from, from_replicas));
  carry_out(std::move(last_steps));
}

}  // namespace apse::dist::detail
