// Stops one thread of a loop, and leaves word of why.
#pragma once

#include <apse/halt.h>
#include <apse/loop.h>

#include <apse/detail/compiler.hpp>
#include <apse/domain.hpp>
#include <apse/error.hpp>
#include <apse/kernel_atomic.hpp>

#include <cstdint>

namespace apse::detail {

/// Writes a record's message, and drops what does not fit. It spells things as to_string() does.
class halt_writer {
 public:
  APSE_KERNEL explicit halt_writer(apse_halt_record& record)
      : next_{record.message}, last_{record.message + sizeof record.message - 1} {}

  template <class... Parts>
  APSE_KERNEL void write(const Parts&... parts) {
    (add(parts), ...);
    *next_ = '\0';
  }

 private:
  APSE_KERNEL void add(char letter) {
    if (next_ < last_) *next_++ = letter;
  }
  [[gnu::noinline]] APSE_KERNEL void add(const char* text) {
    while (*text != '\0') add(*text++);
  }
  [[gnu::noinline]] APSE_KERNEL void add(std::int64_t number) {
    if (number < 0) add('-');
    const auto bits = static_cast<std::uint64_t>(number);
    const std::uint64_t size = number < 0 ? 0 - bits : bits;
    std::uint64_t unit = 1;
    while (unit <= size / 10) unit *= 10;
    for (; unit > 0; unit /= 10) add(static_cast<char>('0' + size / unit % 10));
  }
  template <int N>
  APSE_KERNEL void add(const point<N>& index) {
    for (int d = 0; d < N; ++d) write(d > 0 ? ", " : N > 1 ? "(" : "", index[d]);
    if (N > 1) add(')');
  }
  template <int N>
  APSE_KERNEL void add(const domain<N>& indices) {
    for (int d = 0; d < N; ++d) {
      write(d > 0 ? " x [" : "[", indices[d].first(), ", ", indices[d].last(), ')');
      if (!indices[d].is_dense()) write(" by ", indices[d].stride());
    }
  }

  char* next_;
  char* last_;
};

/// How a thread halts on the CPU.
class halted : public error {
 public:
  halted(std::int32_t line, const char* why) : error{APSE_ERR_HALT, why}, line_{line} {}

  void leave_in(apse_halt_record& record) const {
    if (__atomic_exchange_n(&record.is_claimed, 1, __ATOMIC_ACQUIRE) != 0) return;
    halt_writer{record}.write(what());
    __atomic_store_n(&record.word, APSE_HALT_WORD(0, line_), __ATOMIC_RELEASE);
  }

 private:
  std::int32_t line_;
};

#ifdef APSE_DETAIL_DEVICE_COMPILER
/// Shared memory is the only place that any function can find, and that belongs to one launch.
/// Each thread of a loop stores the same pointer here before it runs, so no barrier is needed.
__device__ inline apse_halt_record*& halt_record_of_launch() {
  __shared__ apse_halt_record* record;
  return record;
}
#endif

template <class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] APSE_KERNEL void halt(std::int32_t line, Parts... why) {
#ifdef APSE_DETAIL_ON_DEVICE
  apse_halt_record* const record = halt_record_of_launch();
  if (record != nullptr && kernel::atomic_load(&record->is_claimed) == 0 &&
      kernel::atomic_compare_exchange(&record->is_claimed, 0, 1) == 0) {
    halt_writer{*record}.write(why...);
    __threadfence_system();
    *static_cast<volatile std::uint64_t*>(&record->word) = APSE_HALT_WORD(0, line);
  }
  // Unlike a trap, this leaves the context usable. Barriers no longer wait for the thread. Only
  // an assertion that the host's compiler never saw finds no record.
#ifdef APSE_DETAIL_CUDA
  if (record == nullptr) __trap();
  asm volatile("exit;" : : : "memory");
#else
  if (record == nullptr) __builtin_trap();
  __builtin_amdgcn_endpgm();
#endif
  __builtin_unreachable();
#else
  apse_halt_record record{};
  halt_writer{record}.write(why...);
  throw halted{line, record.message};
#endif
}

/// Only a program that has an assertion instantiates this, which then runs as it starts.
template <class = void>
inline const bool assertions_are_declared = (apse_declare_assertions(), true);

template <class Deferred = void>
[[noreturn]] APSE_KERNEL void fail_assertion(std::int32_t line, const char* message) {
#ifndef APSE_DETAIL_ON_DEVICE
  static_cast<void>(&assertions_are_declared<Deferred>);
#endif
  halt(line, message);
}

}  // namespace apse::detail
