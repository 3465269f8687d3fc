// Sends the body of an `on`, with its arguments, to another locale.
#pragma once

#include <apse/remote.h>

#include <apse/detail/compiler.hpp>
#include <apse/detail/lent_slices.hpp>
#include <apse/detail/loan.hpp>
#include <apse/detail/misuse.hpp>
#include <apse/detail/type_name.hpp>
#include <apse/detail/unsendable.hpp>
#include <apse/error.hpp>
#include <apse/event.hpp>
#include <apse/place.hpp>
#include <apse/wire.hpp>

#include <cstdlib>
#include <exception>
#include <memory>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

namespace apse::detail {

/// How a body gets an argument, on whichever locale. Only an array's elements are shared, so any
/// other change to the caller's variable would be lost on the way back, and is ruled out.
template <class Arg>
using passed = std::conditional_t<
    is_lendable<std::remove_cvref_t<Arg>>, Arg&,
    std::conditional_t<std::is_reference_v<Arg>, const std::remove_reference_t<Arg>&, Arg&&>>;

template <class Body, class... Args>
using result_of_on = std::invoke_result_t<Body, passed<Args>...>;

inline apse_function register_body(apse_body body) noexcept {
  apse_function function{};
  apse_function_register_unnamed(body, &function);
  return function;
}

[[gnu::cold]] inline void write_error(writer& out, const error& failure) {
  out.write(failure.status());
  out.write(std::string{failure.what()});
}

[[gnu::cold]] inline error read_error(reader& in, place where) {
  const auto status = in.read<apse_status>();
  return {status, "on locale " + std::to_string(where.locale()) + ": " + in.read<std::string>()};
}

/// Call from a handler.
[[gnu::cold]] inline void write_current_failure(writer& out) {
  try {
    throw;
  } catch (const task_errors& failed) {
    out.write(reply_part::task_errors);
    write_error(out, failed);
    out.write(failed.errors().size());
    for (const std::exception_ptr& each : failed.errors()) write_error(out, as_error(each));
  } catch (...) {
    out.write(reply_part::error);
    write_error(out, as_error(std::current_exception()));
  }
}

/// Runs `call(arrays, out)`, which writes the two parts of a reply, and gives those or what it
/// threw to the C ABI.
template <class Call>
apse_status reply_with(apse_bytes* reply, Call call) noexcept {
  try {
    writer arrays{writer::role::result};
    writer out{writer::role::result};
    try {
      call(arrays, out);
    } catch (...) {
      out = writer{writer::role::result};
      write_current_failure(out);
      const bool is_plain = static_cast<reply_part>(out.bytes().front()) == reply_part::error;
      if (reply == nullptr || (is_plain && arrays.bytes().empty())) throw;
    }
    if (reply == nullptr) return APSE_OK;
    const std::size_t bytes = arrays.bytes().size() + out.bytes().size();
    auto* const data = static_cast<char*>(std::malloc(bytes));  // NOLINT(*-no-malloc)
    if (data == nullptr) return apse_set_error(APSE_ERR_NO_MEMORY, "no room for the result");
    out.bytes().copy(data + arrays.bytes().copy(data, bytes), out.bytes().size());
    *reply = {data, bytes};
    return APSE_OK;
  } catch (...) {
    const error failure = as_error(std::current_exception());
    return apse_set_error(failure.status(), failure.what());
  }
}

[[noreturn]] inline void throw_failure(reply_part part, reader& in, place where) {
  const error whole = read_error(in, where);
  if (part == reply_part::error) throw error{whole};
  std::vector<std::exception_ptr> all;
  for (auto left = in.read<std::size_t>(); left > 0; --left) {
    all.push_back(std::make_exception_ptr(read_error(in, where)));
  }
  throw task_errors{whole.status(), whole.what(), std::move(all)};
}

// Files built with and without a GPU compiler must not share these, as they do not share kernels.
inline namespace APSE_DETAIL_COMPILER {

/// One kind of call. It is registered as its file is loaded, so any locale can serve it at once.
template <class Body, class... Args>
class APSE_DETAIL_PER_LIBRARY remote_call {
  using closure = std::decay_t<Body>;
  using result = result_of_on<Body, Args...>;

  static constexpr bool has_sendable_result = std::is_void_v<result> || sendable_value<result>;
  using positions = std::index_sequence_for<Args...>;
  /// Whether a call may change the caller's own functor, which the reply then carries back.
  static constexpr bool returns_body = std::is_same_v<Body, closure&> &&
                                       !std::is_empty_v<closure> && pointer_free<closure> &&
                                       !std::is_invocable_v<const closure&, passed<Args>...>;

 public:
  static constexpr bool can_travel =
      sendable<closure> && (sendable<Args> && ...) && has_sendable_result;

  [[gnu::noinline]] static result run(place where, const std::remove_reference_t<Body>& body,
                                      const std::remove_reference_t<Args>&... args) {
    if constexpr (can_travel) {
      writer request = request_for(positions{}, /*wants_reply=*/true, body, args...);
      for (const apse_loan& used : loans_in(request)) {
        check(apse_wait_for_loans(used.first, used.bytes, used.access));
      }
      apse_bytes reply{};
      check(apse_on(where, id(), request.bytes().data(), request.bytes().size(), &reply));
      const std::unique_ptr<void, void (*)(void*)> owner{reply.data, std::free};
      reader in{reply.data, reply.bytes};
      auto part = in.read<reply_part>();
      if (part == reply_part::arrays) {
        (take_change(in, args, args...), ...);
        part = in.read<reply_part>();
      }
      if (part != reply_part::result) throw_failure(part, in, where);
      if constexpr (returns_body) {
        in.read_bytes(const_cast<closure*>(std::addressof(body)), sizeof body);
      }
      if constexpr (!std::is_void_v<result>) return in.read<std::remove_cv_t<result>>();
    } else {
      refuse(where);
    }
  }

  [[gnu::noinline]] static event start(place where, const std::remove_reference_t<Body>& body,
                                       const std::remove_reference_t<Args>&... args) {
    if constexpr (can_travel) {
      writer request = request_for(positions{}, /*wants_reply=*/false, body, args...);
      const std::vector<apse_loan> loans = loans_in(request);
      apse_event done{};
      check(apse_begin_on_with(where, id(), request.bytes().data(), request.bytes().size(),
                               loans.data(), loans.size(), &done));
      return event{done};
    } else {
      refuse(where);
    }
  }

 private:
  [[noreturn]] static void refuse(place where) {
    const char* const which_can =
        "Send plain data without pointers, strings, vectors or arrays, or specialise apse::wire";
    if constexpr (!sendable<closure>) {
      refuse_to_send(where, "the body", name_of<closure>(), obstacle<closure>::reason(),
                     "Capture plain data by value, and pass strings, vectors, optionals and arrays "
                     "as arguments");
    } else if constexpr (!has_sendable_result) {
      refuse_to_send(where, "the result", name_of<result>(),
                     std::is_reference_v<result>
                         ? "it is a reference"
                         : first_obstacle<std::remove_reference_t<result>>::reason(),
                     which_can);
    } else {
      std::string_view type;
      ((type = type.empty() && !sendable<Args> ? name_of<Args>() : type), ...);
      refuse_to_send(where, "an argument", type,
                     first_obstacle<std::remove_reference_t<Args>...>::reason(), which_can);
    }
  }

  /// Whether the body can change an argument. A generic one cannot be tried with other types.
  template <class Arg, std::size_t kWhich, std::size_t... kEach>
  static constexpr bool may_write(std::index_sequence<kEach...> /*unused*/) {
    if constexpr (is_lendable<std::remove_cvref_t<Arg>> && has_one_signature<closure>) {
      return !std::is_invocable_v<
          Body, std::conditional_t<kEach == kWhich, const std::remove_reference_t<Args>&,
                                   passed<Args>>...>;
    } else {
      return !std::is_const_v<std::remove_reference_t<passed<Arg>>>;
    }
  }

  template <std::size_t... kEach>
  static writer request_for(std::index_sequence<kEach...> /*unused*/, bool wants_reply,
                            const std::remove_reference_t<Body>& body,
                            const std::remove_reference_t<Args>&... args) {
    writer request{writer::role::argument};
    request.write(wants_reply);
    request.write(body);
    ((array_access::lend_to_write(request, may_write<Args, kEach>(positions{})),
      request.write(args)),
     ...);
    return request;
  }

  static apse_status serve(const void* request, std::size_t bytes, apse_bytes* reply) {
    notice_global_views(request, bytes);
    reader in{request, bytes};
    const bool wants_reply = bytes > 0 && in.read<bool>();
    return reply_with(wants_reply ? reply : nullptr, [&](writer& arrays, writer& out) {
      answer(in, wants_reply ? &arrays : nullptr, out);
      array_access::require_loans_ended(in);
    });
  }

  static void answer(reader& in, writer* arrays, writer& out) {
    auto body = in.read<closure>();
    std::tuple<std::remove_cvref_t<Args>...> args{in.read<std::remove_cvref_t<Args>>()...};
    // With `auto&...`, nvcc 12.4 passes only the first argument.
    const auto call = [&](std::remove_cvref_t<Args>&... each) {
      loans_of<std::remove_cvref_t<Args>...> lent{each...};
      bool has_returned = false;
      const auto finish = [&] {
        has_returned = true;
        lent.settle(arrays);
        begin_reply(out, body);
      };
      try {
        if constexpr (std::is_void_v<result>) {
          static_cast<Body&&>(body)(static_cast<passed<Args>>(each)...);
          finish();
        } else {
          std::remove_cv_t<result> value =
              static_cast<Body&&>(body)(static_cast<passed<Args>>(each)...);
          finish();
          out.write(value);
        }
      } catch (...) {
        if (!has_returned) lent.settle_after_failure(arrays);
        throw;
      }
    };
    std::apply(call, args);
  }

  static void begin_reply(writer& out, [[maybe_unused]] const closure& body) {
    out.write(reply_part::result);
    if constexpr (returns_body) out.write_bytes(std::addressof(body), sizeof body);
  }

  static apse_function id() {
    static_cast<void>(&at_start_);
    static const apse_function function = register_body(serve);
    return function;
  }

  static inline const apse_function at_start_ = id();
};

}  // namespace APSE_DETAIL_COMPILER
}  // namespace apse::detail
