// ThreadSanitizer needs no word of a switch: fibers stay on one thread, and as each runs to its
// end, the calls and returns that it counts still balance.
#include "runtime/launch/fiber.hpp"

#include <cstdint>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/common_interface_defs.h>
#define APSE_TELL_ASAN(call) __sanitizer_##call
#else
#define APSE_TELL_ASAN(call) static_cast<void>(0)
#endif

#ifdef APSE_FIBERS_USE_UCONTEXT
#define APSE_SWITCH_FIBER(from, to) swapcontext(&(from), &(to))
#else
#define APSE_SWITCH_FIBER(from, to) apse_impl_switch_stack(&(from), to)

extern "C" void apse_impl_switch_stack(void** from, void* to);
asm(R"(
  .pushsection .text
  .globl apse_impl_switch_stack
  .hidden apse_impl_switch_stack
  .type apse_impl_switch_stack, @function
apse_impl_switch_stack:
  .irp name, rbp, rbx, r12, r13, r14, r15
  push %\name
  .endr
  mov %rsp, (%rdi)
  mov %rsi, %rsp
  .irp name, r15, r14, r13, r12, rbx, rbp
  pop %\name
  .endr
  ret
  .size apse_impl_switch_stack, . - apse_impl_switch_stack
  .popsection
)");
#endif

namespace apse::impl {
namespace {

thread_local Fiber* resumed_fiber = nullptr;

}  // namespace

void Fiber::start(Range stack, Function function, void* argument) {
  stack_ = stack;
  function_ = function;
  argument_ = argument;
  has_ended_ = false;
#ifdef APSE_FIBERS_USE_UCONTEXT
  getcontext(&own_);
  own_.uc_stack.ss_sp = pointer_to(stack.begin);
  own_.uc_stack.ss_size = stack.bytes();
  makecontext(&own_, enter, 0);
#else
  // From the top: a null return address to end backtraces, where to go, and six registers.
  auto* const top = reinterpret_cast<std::uintptr_t*>(stack.end);
  top[-1] = 0;
  top[-2] = reinterpret_cast<std::uintptr_t>(&enter);
  top[-3] = 0;
  own_ = top - 8;
#endif
}

// It never returns, so a sanitizer must not see it begin.
[[gnu::no_sanitize("address", "thread")]] void Fiber::enter() {
  Fiber& self = *resumed_fiber;
  APSE_TELL_ASAN(
      finish_switch_fiber(self.frames_, &self.callers_stack_, &self.callers_stack_bytes_));
  self.function_(self.argument_);
  self.has_ended_ = true;
  APSE_TELL_ASAN(start_switch_fiber(&self.frames_, self.callers_stack_, self.callers_stack_bytes_));
  APSE_SWITCH_FIBER(self.own_, self.callers_);
}

void Fiber::resume() {
  [[maybe_unused]] void* frames = nullptr;
  resumed_fiber = this;
  APSE_TELL_ASAN(start_switch_fiber(&frames, pointer_to(stack_.begin), stack_.bytes()));
  APSE_SWITCH_FIBER(callers_, own_);
  APSE_TELL_ASAN(finish_switch_fiber(frames, nullptr, nullptr));
}

void Fiber::suspend() {
  [[maybe_unused]] void* frames = nullptr;
  APSE_TELL_ASAN(start_switch_fiber(&frames, callers_stack_, callers_stack_bytes_));
  APSE_SWITCH_FIBER(own_, callers_);
  APSE_TELL_ASAN(finish_switch_fiber(frames, &callers_stack_, &callers_stack_bytes_));
}

}  // namespace apse::impl

#undef APSE_SWITCH_FIBER
#undef APSE_TELL_ASAN
