// Reads a module's inputs, parameters and outputs off its function's type, and erases that type.
#pragma once

#include <apse/flow/comparison.hpp>
#include <apse/flow/detail/value.hpp>
#include <apse/flow/provenance.hpp>
#include <apse/wire.hpp>

#include <cstddef>
#include <functional>
#include <limits>
#include <memory>
#include <tuple>
#include <type_traits>
#include <typeinfo>
#include <utility>
#include <variant>
#include <vector>

namespace apse::flow::detail {

/// Queues a copy of a product that lives here.
using transfer = outcome (*)(const void* other_form);

/// An input or an output.
struct port {
  const std::type_info* type;  ///< The host form, by which the product is known.
  const std::type_info* form;  ///< What the function takes or returns.
  transfer cross = nullptr;    ///< For a GPU version: brings an input, or fetches an output.
  void (*compare)(comparison&, const void* cpu, const void* gpu) = nullptr;
};

/// The values that a parameter's type can hold.
struct parameter_range {
  scalar lowest;
  scalar highest;
};

/// The type in which a monitor accumulates.
struct accumulator {
  const std::type_info* type;
  std::size_t bytes;
  std::shared_ptr<void> (*make)();
  void (*merge)(void* sum, const void* part);
  void (*write)(writer&, const void* part) = nullptr;  ///< Both are null unless it is sendable.
  void (*merge_from)(void* sum, reader&) = nullptr;
};

using slot = std::variant<port, parameter_range, accumulator, item>;

struct argument {
  const void* value = nullptr;
  const provenance* origin = nullptr;
};

/// One version of a module.
struct function {
  std::vector<slot> slots;  ///< One for each argument.
  std::vector<port> outputs;
  bool is_filter = false;
  std::function<outcome(const argument*)> call;
};

template <class T>
concept device_form = requires {
  typename T::host_form;
};

template <class T>
struct host_form_of {
  using type = T;
};
template <device_form T>
struct host_form_of<T> {
  using type = typename T::host_form;
};

template <class T>
const T& as(const void* erased) {
  return *static_cast<const T*>(erased);
}

template <version kVersion, class T, bool kIsInput>
port port_of() {
  using host = typename host_form_of<T>::type;
  static_assert(std::is_class_v<T> && !scalar_type<T>, "a product is a class of your own");
  static_assert(kVersion == version::gpu || !device_form<T>, "a CPU version uses the host form");
  port it{&typeid(host), &typeid(T)};
  if constexpr (device_form<T> && kIsInput) {
    if constexpr (requires(const host& from) { T::from_host(from); }) {
      static_assert(std::is_same_v<decltype(T::from_host(as<host>(nullptr))), T>,
                    "from_host() returns the GPU's form");
      it.cross = [](const void* from) { return detail::pack(T::from_host(as<host>(from))); };
    }
  } else if constexpr (device_form<T>) {
    if constexpr (requires(const T& from) { from.to_host(); }) {
      static_assert(std::is_same_v<eventual_t<decltype(as<T>(nullptr).to_host())>, host>,
                    "to_host() returns the host form");
      it.cross = [](const void* from) { return detail::pack(as<T>(from).to_host()); };
    }
  } else if constexpr (kVersion == version::gpu && std::is_copy_constructible_v<T>) {
    it.cross = [](const void* from) { return outcome{{std::make_shared<const T>(as<T>(from))}}; };
  }
  if constexpr (!kIsInput && kVersion == version::gpu) {
    if constexpr (is_comparable<host>()) {
      it.compare = [](comparison& both, const void* cpu, const void* gpu) {
        both.check("value", as<host>(cpu), as<host>(gpu));
      };
    }
  }
  return it;
}

template <class T>
accumulator accumulator_of() {
  accumulator it{&typeid(T), sizeof(T),
                 []() -> std::shared_ptr<void> { return std::make_shared<T>(); },
                 [](void* sum, const void* part) { *static_cast<T*>(sum) += as<T>(part); }};
  if constexpr (sendable<T>) {
    it.write = [](writer& out, const void* part) { out.write(as<T>(part)); };
    it.merge_from = [](void* sum, reader& in) { *static_cast<T*>(sum) += in.read<T>(); };
  }
  return it;
}

template <class T>
struct made_from {};
template <class T>
struct made_from<made<T>> {
  using type = T;
};

/// What an argument of type A stands for, and how it is taken from what the engine passes.
template <class A, class T = std::remove_cvref_t<A>>
struct role {
  static constexpr bool is_made = requires { typename made_from<T>::type; };
  static constexpr bool is_writable = std::is_same_v<A, T&>;

  template <version kVersion>
  static slot describe() {
    if constexpr (std::is_pointer_v<A>) {
      static_assert(std::is_trivially_copyable_v<std::remove_pointer_t<A>>,
                    "what a monitor takes by pointer travels as bytes");
      return accumulator_of<std::remove_pointer_t<A>>();
    } else if constexpr (is_writable) {
      static_assert(kVersion == version::cpu,
                    "inputs are const, and a GPU monitor takes its results by pointer");
      return accumulator_of<T>();
    } else if constexpr (scalar_type<T>) {
      return parameter_range{scalar_of(std::numeric_limits<T>::lowest()),
                             scalar_of(std::numeric_limits<T>::max())};
    } else if constexpr (std::is_same_v<T, item>) {
      return item{};
    } else if constexpr (is_made) {
      return port_of<kVersion, typename made_from<T>::type, true>();
    } else {
      static_assert(std::is_same_v<A, const T&>, "take an input by const reference");
      return port_of<kVersion, T, true>();
    }
  }

  static decltype(auto) take(const argument& given) {
    if constexpr (std::is_pointer_v<A>) {
      return static_cast<A>(const_cast<void*>(given.value));
    } else if constexpr (is_writable) {
      return const_cast<T&>(as<T>(given.value));
    } else if constexpr (std::is_arithmetic_v<T>) {
      return static_cast<T>(std::get<widened<T>>(as<scalar>(given.value)));
    } else if constexpr (scalar_type<T>) {
      return std::get<T>(as<scalar>(given.value));
    } else if constexpr (is_made) {
      return T{as<typename made_from<T>::type>(given.value), *given.origin};
    } else {
      return as<T>(given.value);
    }
  }
};

template <version kVersion, class Result>
std::vector<port> outputs_of(std::type_identity<Result> /*unused*/) {
  if constexpr (std::is_void_v<Result> || std::is_same_v<Result, bool>) {
    return {};
  } else {
    return {port_of<kVersion, Result, false>()};
  }
}
template <version kVersion, class... Results>
std::vector<port> outputs_of(std::type_identity<std::tuple<Results...>> /*unused*/) {
  return {port_of<kVersion, Results, false>()...};
}

template <class Erased>
struct signature;

template <class Result, class... Args>
struct signature<std::function<Result(Args...)>> {
  template <std::size_t kIndex>
  using argument_type = std::remove_cvref_t<std::tuple_element_t<kIndex, std::tuple<Args...>>>;

  template <version kVersion, class Function>
  static function erase(std::shared_ptr<Function> body) {
    return {{role<Args>::template describe<kVersion>()...},
            outputs_of<kVersion>(std::type_identity<eventual_t<Result>>{}),
            std::is_same_v<eventual_t<Result>, bool>,
            [body](const argument* given) {
              return call(*body, given, std::index_sequence_for<Args...>{});
            }};
  }

  template <class Function, std::size_t... kIndex>
  static outcome call(Function& body, [[maybe_unused]] const argument* given,
                      std::index_sequence<kIndex...> /*unused*/) {
    if constexpr (std::is_void_v<Result>) {
      body(role<Args>::take(given[kIndex])...);
      return {};
    } else {
      return detail::pack(body(role<Args>::take(given[kIndex])...));
    }
  }
};

template <class Function>
using signature_of = signature<decltype(std::function{std::declval<Function>()})>;

}  // namespace apse::flow::detail
