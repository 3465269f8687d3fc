// What one place does of a distributed loop.
#pragma once

#include <apse/batch.hpp>
#include <apse/detail/region.hpp>
#include <apse/dist/detail/transfer.hpp>
#include <apse/dist/domain.hpp>
#include <apse/dist/halo.hpp>
#include <apse/event.hpp>
#include <apse/on.hpp>
#include <apse/wire.hpp>

#include <algorithm>
#include <cstdint>
#include <functional>
#include <span>
#include <tuple>
#include <vector>

namespace apse::dist::detail {

template <int N>
struct part_work {
  /// The core, and two sides of it in each dimension.
  static constexpr std::int64_t most_boxes = 1 + 2 * N;

  part<N> own;
  apse::domain<N> core;  ///< The points that can run before `incoming` is done.
  std::vector<transfer<N>> incoming;

  void add(const halo_plan<N>& plan) {
    core = intersect(core, plan.core);
    incoming.insert(incoming.end(), plan.incoming.begin(), plan.incoming.end());
  }

  /// The other points.
  [[nodiscard]] std::vector<apse::domain<N>> rim() const {
    if (core.empty()) return {own.indices};
    std::vector<apse::domain<N>> boxes;
    apse::domain<N> rest = own.indices;
    for (int d = 0; d < N; ++d) {
      const range line = own.indices[d];
      const std::int64_t start = line.position_of(core[d].first());
      for (const range side : {range{start}, range{start + core[d].size(), line.size()}}) {
        rest[d] = line.at(side);
        if (!side.empty()) boxes.push_back(rest);
      }
      rest[d] = core[d];
    }
    return boxes;
  }
};

template <int N, class... Slices>
struct part_job {
  part_work<N> work;
  std::tuple<region<Slices::rank>...> regions;

  [[nodiscard]] place where() const { return work.own.where; }

  template <class Function>
  [[nodiscard]] decltype(auto) apply(const Function& function) const {
    // With `auto&...`, nvcc 12.4 passes only the first slice.
    return std::apply(
        [&](const region<Slices::rank>&... each) { return function(Slices{each}...); }, regions);
  }
};

/// A part's work, and what runs a box of it at its place.
template <int N>
struct ready_part {
  const part_work<N>* work;
  std::function<void(const apse::domain<N>&)> run_box;
  event prepared{};  ///< Of what was queued while `run_box` was made.
  std::vector<event> arrivals{};

  /// On a host the box may be touched at once, through a raw pointer.
  void come_after(event earlier) const {
    if (work->own.where.is_host()) {
      earlier.wait();
    } else {
      follow(earlier);
    }
  }

  void run_core() const {
    if (work->core.empty()) return;
    begin_on(work->own.where, [&] {
      come_after(prepared);
      run_box(work->core);
    });
  }

  void run_rim() const {
    if (work->incoming.empty()) return;
    const auto fetch_and_run = [&] {
      for (const transfer<N>& each : work->incoming) {
        if (each.is_between_near_gpus()) apse::detail::copy(each.to, each.from);
      }
      come_after(prepared);
      for (const event arrival : arrivals) come_after(arrival);
      for (const apse::domain<N>& box : work->rim()) run_box(box);
    };
    begin_on(work->own.where, [&] { batch(fetch_and_run); });
  }
};

/// Runs this locale's parts side by side, and waits for them. A GPU's work is only queued, so it
/// goes before that of a host, which takes this thread.
template <int N>
void run_parts(std::vector<ready_part<N>> parts) {
  on(here(), [&] {
    for (ready_part<N>& each : parts) {
      for (const transfer<N>& copy : each.work->incoming) {
        if (!copy.is_between_near_gpus()) each.arrivals.push_back(copy.start());
      }
    }
    const auto first_host = std::stable_partition(
        parts.begin(), parts.end(), [](const auto& each) { return each.work->own.where.is_gpu(); });
    for (const auto& group :
         {std::span{parts.begin(), first_host}, std::span{first_host, parts.end()}}) {
      for (const ready_part<N>& each : group) each.run_core();
      for (const ready_part<N>& each : group) each.run_rim();
    }
  });
}

}  // namespace apse::dist::detail

template <int N, class... Slices>
struct apse::wire<apse::dist::detail::part_job<N, Slices...>> {
  using job = dist::detail::part_job<N, Slices...>;

  static void write(writer& out, const job& sent) {
    out.write(sent.work.own);
    out.write(sent.work.core);
    out.write(sent.work.incoming);
    out.write(sent.regions);
  }
  static job read(reader& in) {
    return {{in.read<dist::part<N>>(), in.read<domain<N>>(),
             in.read<std::vector<dist::detail::transfer<N>>>()},
            in.read<decltype(job::regions)>()};
  }
};
