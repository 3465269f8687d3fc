// Runs each kind of `forall`: plain, reducing into variables, and reducing into memory.
#pragma once

#include <apse/memory.h>

#include <apse/detail/accumulators.hpp>
#include <apse/detail/compiler.hpp>
#include <apse/detail/loop_body.hpp>
#include <apse/detail/loop_site.hpp>
#include <apse/error.hpp>
#include <apse/global_ptr.hpp>
#include <apse/place.hpp>

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

namespace apse::detail {

/// Uninitialised memory from Apse's own reserve.
template <class T>
class scratch_array {
 public:
  scratch_array(place where, std::size_t count) : count_{count} {
    apse_alloc_options options = APSE_ALLOC_OPTIONS_INIT;
    options.alignment = alignof(T);
    options.flags = APSE_ALLOC_SCRATCH;
    check(apse_alloc_with(where, count * sizeof(T), &options, &block_));
  }
  scratch_array(const scratch_array&) = delete;
  scratch_array& operator=(const scratch_array&) = delete;
  ~scratch_array() { static_cast<void>(apse_free(block_)); }

  [[nodiscard]] T* data() const { return reinterpret_cast<T*>(block_.addr); }
  [[nodiscard]] std::size_t size() const { return count_; }

 private:
  std::size_t count_;
  apse_ptr block_{};
};

/// A slot for each block's result.
template <class Accumulators>
class block_results : public scratch_array<Accumulators> {
  static_assert(sizeof(Accumulators) <= most_accumulator_bytes,
                "the reducers of one loop may have 1,024 bytes in all");

 public:
  block_results(place where, const apse_shape& shape)
      : scratch_array<Accumulators>{where, shape.grid[0]} {}

  /// On a host: waits for the loop.
  [[nodiscard]] Accumulators merged() const {
    const std::span slots{this->data(), this->size()};
    check(apse_host_access(slots.data(), slots.size_bytes(), APSE_READ));
    Accumulators total{};
    for (const Accumulators& each : slots) total.merge(each);
    return total;
  }
};

/// The body of the loop that merges those results on a GPU.
template <class... R>
struct merge_results {
  const accumulators<R...>* results;

  APSE_KERNEL void operator()(std::int64_t block, R&... totals) const {
    results[block].merge_into(totals...);
  }
};

template <class Walk>
concept can_be_halved = requires(Walk walk) {
  walk.needs_halving();
};

inline namespace APSE_DETAIL_COMPILER {

template <class Walk>
void run_loop(const loop_site& site, Walk walk, const plain_body<Walk>& body) {
  if (walk.space.size() == 0) return;
  const apse_shape shape =
      body.adapt(site).lay_out(walk, limits_of_plain_loops, body.hints(walk.space.size()));
  if constexpr (can_be_halved<Walk>) {
    if (walk.needs_halving()) {
      run_loop(site, walk.half(0), body);
      return run_loop(site, walk.half(1), body);
    }
  }
  site.where().is_host() ? body.run_on_host(walk, shape) : body.launch(site, walk, shape);
}

// The blocks write straight to the host, which merges their results. So there is one launch, no
// copy, and no counter for the blocks to share.
template <class Walk, class... R>
void reduce_to_variables(const loop_site& site, Walk walk, const reducing_body<Walk, R...>& body,
                         R&... variables) {
  if (walk.space.size() == 0) return;
  using all = accumulators<R...>;
  apse_shape shape = site.lay_out(walk, limits_of_reductions);
  // The host would take longer to merge that much than a second wave of blocks saves.
  if (shape.grid[0] * sizeof(all) > std::size_t{32} << 10U && site.chooses_a_gpus_grid())
    shape = site.lay_out(walk, {site.blocks_at_once(body.kernel(), shape.block[0]), 0});
  if constexpr (has_mailbox<Walk>) {
    // A halt is only seen by a wait.
    if (site.where().is_gpu() && !site.may_halt<Walk>() && body.ended_id() == 0 &&
        mail<all>::fits(shape.grid[0])) {
      check(apse_get_mailbox(&walk.mailbox));
      body.launch(site, walk, shape, output<all>{nullptr, 0}, output<R>{nullptr, 0}...);
      return mail<all>::collect(walk.mailbox, shape.grid[0]).merge_into(variables...);
    }
  }
  const block_results<all> results{site.where().host(), shape};
  if (site.where().is_host()) {
    body.run_on_host(walk, shape, results.data(), static_cast<R*>(nullptr)...);
  } else {
    body.launch(site, walk, shape, output<all>{results.data(), results.size()},
                output<R>{nullptr, 0}...);
  }
  results.merged().merge_into(variables...);
}

template <class R>
output<R> output_at(global_ptr<R> target, place gpu) {
  if (!target || target.where().locale() != gpu.locale()) {
    throw error{APSE_ERR_INVALID,
                "forall: a kernel on " + to_string(gpu) + " cannot reduce into " +
                    (target ? "memory on " + to_string(target.where()) : "a null pointer")};
  }
  return {target.local(), 1};
}

template <class Walk, class... R>
void queue_reduction(const loop_site& site, Walk walk, const reducing_body<Walk, R...>& body,
                     const output<R>&... targets) {
  using all = accumulators<R...>;
  constexpr output<all> no_slots{nullptr, 0};
  const apse_shape shape = site.lay_out(walk, limits_of_reductions);
  if (shape.grid[0] == 1) return body.launch(site, walk, shape, no_slots, targets...);

  const block_results<all> results{site.where(), shape};
  body.launch(site, walk, shape, output<all>{results.data(), results.size()},
              output<R>{nullptr, 0}...);
  sweep_walk<1> last{range{shape.grid[0]}};
  const apse_shape lone = site.untuned().lay_out(last, one_block);
  const merge_results<R...> merge{results.data()};
  reducing_body<sweep_walk<1>, R...>{merge}.launch(site, last, lone, no_slots, targets...);
}

template <class Walk, class... R>
void reduce_to_memory(const loop_site& site, const Walk& walk,
                      const reducing_body<Walk, R...>& body, global_ptr<R>... targets) {
  if (site.where().is_gpu())
    return queue_reduction(site, walk, body, output_at(targets, site.where())...);
  const auto reduce_and_put = [&](R... totals) {
    reduce_to_variables(site, walk, body, totals...);
    (targets.put(totals), ...);
  };
  reduce_and_put(R{}...);
}

}  // namespace APSE_DETAIL_COMPILER
}  // namespace apse::detail
