// The body of a `forall` without its type, and its launch. Whatever takes a body in this form is
// compiled once for each kind of loop, and not for each loop.
#pragma once

#include <apse/info.h>
#include <apse/launch.h>

#include <apse/detail/accumulators.hpp>
#include <apse/detail/captured_views.hpp>
#include <apse/detail/compiler.hpp>
#include <apse/detail/host_loop.hpp>
#include <apse/detail/lifetime.hpp>
#include <apse/detail/loop_entries.hpp>
#include <apse/detail/loop_kernel.hpp>
#include <apse/detail/loop_site.hpp>
#include <apse/error.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <memory>
#include <new>
#include <type_traits>

namespace apse::detail {
inline namespace APSE_DETAIL_COMPILER {

template <class T>
struct APSE_DETAIL_PER_LIBRARY object_ops {
  static apse_status copy(void* to, const void* from) {
    if constexpr (std::is_copy_constructible_v<T>) {
      try {
        ::new (to) T(*static_cast<const T*>(from));
        return APSE_OK;
      } catch (const std::exception& failure) {
        return apse_set_error(APSE_ERR_USER, failure.what());
      }
    } else {
      return apse_set_error(APSE_ERR_INVALID, "a loop that is sent to a GPU must be copyable");
    }
  }
  static void destroy(void* object) { static_cast<T*>(object)->~T(); }
  static constexpr apse_object_ops table{copy, destroy};
};

template <class T>
apse_arg argument(const T& value) {
  constexpr std::size_t bytes =
      sizeof(T);  // NOLINT(bugprone-sizeof-expression): T may be a pointer
  if constexpr (std::is_trivially_copyable_v<T>) {
    return {&value, bytes, alignof(T), APSE_ARG_VALUE, nullptr};
  } else {  // On the host, nvcc's closures own heap memory.
    return {&value, bytes, alignof(T), APSE_ARG_OBJECT, &object_ops<T>::table};
  }
}

struct owned_pointer {
  const void* pointer;
  std::shared_ptr<const void> owner;
};

/// An output of a loop, whose block then knows that the kernel writes it.
template <class T>
struct output {
  T* first;
  std::size_t count;

  [[nodiscard]] apse_arg as_argument() const {
    if (count == 0) return argument(first);
    return {first, count * sizeof(T), alignof(T), APSE_ARG_REFERENCE, nullptr};
  }
};

/// It borrows the body.
template <class Walk, class... Outputs>
class loop_body {
  static constexpr bool general_checks = Walk::checks_indices || Walk::may_be_simple;

 public:
  template <class Body>
  loop_body(const Body& body)  // NOLINT(*-explicit-*): the loops take any body
      : usual_{kernel_of<Walk::checks_indices, Walk, Body, Outputs...>::get()},
        general_{kernel_of<general_checks, Walk, Body, Outputs...>::get()},
        run_block_{cpu_entry<Walk, Body, Outputs...>::run_block},
        ended_id_{ended_lifetime_in(body)} {
    if constexpr (is_large<Body>) {
      argument_ = {&body, sizeof(Body), alignof(Body), APSE_ARG_OFFLOAD, nullptr};
      if constexpr (!std::is_trivially_copyable_v<Body>) copy_ = copy_of<Body>;
    } else {
      argument_ = argument(body);
    }
  }

  /// See ended_lifetime_in().
  [[nodiscard]] std::uint64_t ended_id() const { return ended_id_; }
  [[nodiscard]] apse_kernel* kernel() const { return usual_.get(); }

  [[nodiscard]] body_hints hints(std::uint64_t iterations) const {
    constexpr std::size_t bytes_of_two_views = 224;  // With a few numbers beside them.
    const bool is_worth_a_search = iterations >= 1U << 18U && argument_.kind != APSE_ARG_OFFLOAD;
    return {
        argument_.bytes <= bytes_of_two_views,
        is_worth_a_search ? captured_views::in(argument_.data, argument_.bytes) : captured_views{}};
  }

  /// Only a checked kernel waits for requests, and the more of its threads do, the sooner it is
  /// done.
  [[nodiscard]] loop_site adapt(const loop_site& site) const {
    if constexpr (!Walk::has_barriers && general_checks) {
      if (site.limits_blocks() && !site.where().is_host())
        return site.with_limit_for(general_.get(), Walk::usual_block_size);
    }
    return site;
  }

  /// Returns when it is done.
  void run_on_host(const Walk& walk, const apse_shape& shape, Outputs*... outputs) const {
    const auto work = [&](const apse_block& block) {
      run_block_(block, walk, argument_.data, outputs...);
    };
    host_loop{work, ended_id_}.run(shape);
  }

  /// Queues the loop on the GPU where the task is.
  void launch(const loop_site& site, Walk walk, const apse_shape& grid,
              const output<Outputs>&... outputs) const {
    walk.ended_id = ended_id_;
    bool is_usual = ended_id_ == 0;
    if constexpr (Walk::may_be_simple) is_usual = is_usual && walk.is_simple;
    apse_kernel* const kernel = is_usual         ? usual_.get()
                                : ended_id_ == 0 ? general_.get()
                                                 : usual_.checked();
    const apse_shape shape = site.for_launch<Walk>(grid, Walk::checks_indices || !is_usual);
    apse_halt_record* const no_record = nullptr;
    apse_arg record = argument(no_record);
    if (site.may_halt<Walk>() || ended_id_ != 0) record.kind = APSE_ARG_HALT;
    std::array args{argument(walk), argument_, record, outputs.as_argument()...};

    // The bytes of such a body are no copy on the host, so the pointer travels with an owner.
    owned_pointer copy{};
    if (copy_ != nullptr && apse_active_backend() == APSE_BACKEND_CPU) {
      copy.owner = copy_(argument_.data);
      copy.pointer = copy.owner.get();
      args[1] = argument(copy);
    }
    check(apse_launch(kernel, &shape, args.data(), args.size()));
  }

 private:
  template <class Body>
  static std::shared_ptr<const void> copy_of([[maybe_unused]] const void* body) {
    if constexpr (std::is_copy_constructible_v<Body>) {
      return std::make_shared<const Body>(*static_cast<const Body*>(body));
    } else {
      throw error{APSE_ERR_INVALID, "forall: a loop that is sent to a GPU must be copyable"};
    }
  }

  loop_kernel& usual_;
  loop_kernel& general_;  ///< For a walk that is not simple.
  cpu_block<Walk, Outputs...> run_block_;
  std::uint64_t ended_id_;
  apse_arg argument_{};
  std::shared_ptr<const void> (*copy_)(const void*) =
      nullptr;  ///< Of a large one that is not plain.
};

/// As parameters, to which any body converts.
template <class Walk>
using plain_body = std::type_identity_t<loop_body<Walk>>;
template <class Walk, class... R>
using reducing_body = std::type_identity_t<loop_body<Walk, accumulators<R...>, R...>>;

}  // namespace APSE_DETAIL_COMPILER
}  // namespace apse::detail
