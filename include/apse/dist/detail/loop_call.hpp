// Gives a closure to apse_dist_forall(), and runs its share on each locale.
#pragma once

#include <apse/dist_algorithm.h>
#include <apse/dist_loop.h>

#include <apse/detail/accumulators.hpp>
#include <apse/detail/buffer.hpp>
#include <apse/detail/compiler.hpp>
#include <apse/detail/lent_slices.hpp>
#include <apse/detail/pointer_free.hpp>
#include <apse/detail/remote_call.hpp>
#include <apse/dist/detail/halo_watch.hpp>
#include <apse/dist/detail/kept_results.hpp>
#include <apse/dist/detail/result_arrays.hpp>
#include <apse/error.hpp>
#include <apse/wire.hpp>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <exception>
#include <memory>
#include <new>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

namespace apse::dist::detail {

/// Where a loop may leave its results, which then need not pass through the host.
struct result_target {
  std::span<const place> on_one_card{};  ///< For a loop that runs only at these places.
  result_arrays* arrays = nullptr;
};

/// What the boxes of a loop have reduced. Queued kernels may still be writing it.
template <class... R>
class loop_results {
 public:
  using slot = apse::detail::accumulators<R...>;
  static constexpr std::size_t bytes = sizeof...(R) > 0 ? sizeof(slot) : 0;

  loop_results() = default;
  loop_results(const apse_loop_results& raw, kept_results<R...> kept, const apse_dist_slice& array)
      : kept_{std::move(kept)}, array_{array}, count_{raw.count} {
    if (raw.block.addr != 0) block_ = apse::detail::buffer::around(raw.block, /*is_owned=*/true);
  }

  /// If there are any, they stand in for the boxes' results.
  [[nodiscard]] const kept_results<R...>& kept() const { return kept_; }
  /// Likewise, unless it is null.
  [[nodiscard]] const apse_dist_slice& array() const { return array_; }
  [[nodiscard]] std::uint64_t address() const { return block_.ptr().addr; }
  [[nodiscard]] std::int64_t count() const { return count_; }

  /// Waits for them, and merges them in order.
  [[nodiscard]] slot merged() const {
    const std::span slots{reinterpret_cast<const slot*>(address()),
                          static_cast<std::size_t>(count_)};
    check(apse_host_access(slots.data(), slots.size_bytes(), APSE_READ));
    slot total{};
    for (const slot& each : slots) total.merge(each);
    return total;
  }

 private:
  kept_results<R...> kept_;
  apse_dist_slice array_{};
  apse::detail::buffer block_;
  std::int64_t count_ = 0;
};

/// A GPU's kernel runs after the part's copy of the closure has gone, and g++ allows any capture.
template <class Body, class Closure>
void refuse_references(const Body& body, const Closure& closure) {
  if constexpr (std::is_trivially_copy_constructible_v<Body> && !apse::detail::pointer_free<Body> &&
                sizeof(Body) >= sizeof(std::uintptr_t)) {
    std::array<std::uintptr_t, sizeof(Body) / sizeof(std::uintptr_t)> words{};
    std::memcpy(words.data(), static_cast<const void*>(std::addressof(body)), sizeof words);
    const auto is_inside = [&](std::uintptr_t word) {
      return word - reinterpret_cast<std::uintptr_t>(std::addressof(closure)) < sizeof(Closure);
    };
    if (std::ranges::none_of(words, is_inside) || here().is_host()) return;
    throw error{APSE_ERR_INVALID,
                "forall: the body refers to what the outer lambda holds; capture it with [=]"};
  }
}

/// What a loop's function finds as its context, on the locale that has called it.
struct loop_caller {
  const void* closure = nullptr;
  void* kept = nullptr;  ///< The loop's kept_results, if it may leave its results there.
  std::exception_ptr thrown{};
  apse_status status = APSE_OK;
};

/// What a loop holds while it runs the boxes of one part.
class loop_part {
 public:
  using maker = std::unique_ptr<loop_part> (*)(const apse_loop_share&, const apse_loop_box&);

  loop_part() = default;
  loop_part(const loop_part&) = delete;
  loop_part& operator=(const loop_part&) = delete;
  virtual ~loop_part() = default;

  /// `kept` is null, or as in loop_caller.
  virtual void run(const apse_loop_box& box, void* kept) const = 0;
};

/// The part of loop_call::run() that is the same for all closures.
template <class... R>
[[gnu::noinline]] loop_results<R...> call_loop(apse_loop_info info, writer& args,
                                               const void* closure, apse_append_info* append,
                                               result_target target) {
  for (const apse_loan& used : apse::detail::loans_in(args)) {
    check(apse_wait_for_loans(used.first, used.bytes, used.access));
    // The closure may use a local slice as it runs, and so must not run late.
    if (used.first.place.sublocale >= APSE_HOST) info.flags |= APSE_DIST_OTHER_WORK;
  }

  kept_results<R...> kept;
  loop_caller own{closure, runs_only_at(info.layout, target.on_one_card) ? &kept : nullptr};
  info.args = args.bytes().data();
  info.args_bytes = args.bytes().size();
  info.context = &own;
  info.result_bytes = loop_results<R...>::bytes;
  apse_dist_slice array{};
  if constexpr (sizeof...(R) > 0) {
    using slot = typename loop_results<R...>::slot;
    const auto has_halo = [](const apse_operand& each) {
      return each.use == APSE_USE_PART_WITH_HALO;
    };
    if (target.arrays != nullptr &&
        std::none_of(info.operands, info.operands + info.operand_count, has_halo))
      array = target.arrays->for_loop(info.layout, sizeof(slot), alignof(slot));
  }
  info.results = array.array;
  apse_loop_results results{};
  const apse_status status = append != nullptr ? apse_dist_forall_append(&info, append)
                                               : apse_dist_forall(&info, &results);
  // If a request has failed, what the steps threw only follows from that.
  if (own.thrown && status == own.status) std::rethrow_exception(own.thrown);
  check(status);
  return {results, std::move(kept), array};
}

inline namespace APSE_DETAIL_COMPILER {

template <bool kChecks>
void run_boxes(const apse_loop_share& share, loop_part::maker make) {
  apse::detail::notice_global_views(share.boxes[0]->args, share.args_bytes);
  const auto* const caller = static_cast<const loop_caller*>(share.context);
  void* const kept =
      caller != nullptr && share.box_count <= most_kept_boxes ? caller->kept : nullptr;
  struct progress {
    std::unique_ptr<loop_part> begun;
    halo_watch<kChecks> halos{};
    std::int64_t last_box = 0;
  };
  std::vector<progress> parts(static_cast<std::size_t>(share.part_count));
  for (const std::int64_t k : range{share.box_count})
    parts[static_cast<std::size_t>(share.boxes[k]->part)].last_box = k;
  for (const std::int64_t k : range{share.box_count}) {
    const apse_loop_box& box = *share.boxes[k];
    check(apse_dist_enter(&share, k));
    progress& part = parts[static_cast<std::size_t>(box.part)];
    if (!part.begun) {
      part.begun = make(share, box);
      check(apse_dist_enter(&share, k));  // Behind whatever that has queued.
      part.halos.save(box);
    }
    part.begun->run(box, kept);
    if (k == part.last_box) part.halos.compare();
  }
}

template <bool kChecks>
[[gnu::noinline]] apse_status run_share(const apse_loop_share& share, loop_part::maker make) {
  try {
    run_boxes<kChecks>(share, make);
    return APSE_OK;
  } catch (...) {
    const error failure = apse::detail::as_error(std::current_exception());
    if (auto* const own = static_cast<loop_caller*>(share.context)) {
      own->thrown = std::current_exception();
      own->status = failure.status();
    }
    return apse_set_error(failure.status(), failure.what());
  }
}

/// One kind of loop. At each part's place it calls `Steps::prepare(closure, box)` once, and then
/// `Steps::run(prepared, box)` for each box. It is registered as its file is loaded. Steps that
/// check indices say so by `checks`.
template <class Steps, class Closure, class... R>
class APSE_DETAIL_PER_LIBRARY loop_call {
  static constexpr bool is_plain = std::is_trivially_copyable_v<Closure>;
  static constexpr bool checks = requires { requires Steps::checks; };

 public:
  /// A closure that is not `sendable` is for a loop on this locale alone. What the steps throw here
  /// is thrown again as it was.
  [[gnu::noinline]] static loop_results<R...> run(const apse_layout* layout,
                                                  std::span<const apse_operand> operands,
                                                  std::uint64_t flags, const Closure& closure,
                                                  apse_append_info* append = nullptr,
                                                  result_target target = {}) {
    if (layout == nullptr) return {};
    writer args{writer::role::argument};
    if constexpr (is_plain) {
      args.write_bytes(std::addressof(closure), sizeof closure);
    } else if constexpr (sendable<Closure>) {
      args.write(closure);
    }
    apse_loop_info info = APSE_LOOP_INFO_INIT;
    info.layout = layout;
    info.function = id();
    info.operands = operands.data();
    info.operand_count = std::ssize(operands);
    info.flags = flags;
    return call_loop<R...>(info, args, std::addressof(closure), append, target);
  }

 private:
  using held_closure = std::conditional_t<is_plain || sendable<Closure>, Closure, const Closure&>;

  /// A part's copy of the closure, in which the global views are bound.
  static held_closure closure_for(const apse_loop_share& share, const apse_loop_box& box) {
    reader in{box.args, share.args_bytes};
    if constexpr (is_plain) {
      // Not bit_cast, since g++ 12 may later change its mind about whether a lambda is plain.
      alignas(Closure) std::array<std::byte, sizeof(Closure)> bytes;  // NOLINT(*-member-init)
      in.read_bytes(bytes.data(), bytes.size());
      return *std::launder(reinterpret_cast<const Closure*>(bytes.data()));
    } else if constexpr (sendable<Closure>) {
      return in.read<Closure>();
    } else {
      return *static_cast<const Closure*>(static_cast<const loop_caller*>(share.context)->closure);
    }
  }

  class part final : public loop_part {
   public:
    part(const apse_loop_share& share, const apse_loop_box& box)
        : closure_(closure_for(share, box)), prepared_(Steps::prepare(closure_, box)) {
      if constexpr (!std::is_reference_v<held_closure> && !std::is_reference_v<decltype(prepared_)>)
        refuse_references(prepared_, closure_);
    }

    void run(const apse_loop_box& box, [[maybe_unused]] void* kept) const override {
      if constexpr (sizeof...(R) > 0) {
        Steps::run(prepared_, reducing_box<R...>{box, static_cast<kept_results<R...>*>(kept),
                                                 /*waits=*/false});
      } else {
        Steps::run(prepared_, box);
      }
    }

   private:
    held_closure closure_;
    decltype(Steps::prepare(std::declval<const Closure&>(), apse_loop_box{})) prepared_;
  };

  // With make_unique(), each loop would compile a unique_ptr of its own.
  static std::unique_ptr<loop_part> make_part(const apse_loop_share& share,
                                              const apse_loop_box& box) {
    return std::unique_ptr<loop_part>{new part{share, box}};
  }

  static apse_status serve(const void* args, std::size_t /*bytes*/, apse_bytes* /*result*/) {
    return run_share<checks>(*static_cast<const apse_loop_share*>(args), make_part);
  }

  static apse_function id() {
    static_cast<void>(&at_start_);
    static const apse_function function = apse::detail::register_body(serve);
    return function;
  }

  static inline const apse_function at_start_ = id();
};

}  // namespace APSE_DETAIL_COMPILER
}  // namespace apse::dist::detail
