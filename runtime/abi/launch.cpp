#include <apse/launch.h>

#include <span>

#include "runtime/abi/guard.hpp"
#include "runtime/launch/kernel.hpp"

namespace apse::impl {
namespace {

std::span<const apse_arg> arguments(const apse_arg* args, std::size_t count) {
  return {count == 0 ? args : &required(args, "args"), count};
}

}  // namespace

APSE_API apse_status apse_kernel_create(const apse_kernel_info* info, apse_kernel** out) {
  return guard(__func__, [&] {
    apse_kernel*& kernel = required(out, "out");
    kernel = new apse_kernel{read_struct(&required(info, "info"), "info")};
  });
}

APSE_API apse_status apse_kernel_destroy(apse_kernel* kernel) {
  return guard(__func__, [&] { delete kernel; });
}

APSE_API apse_status apse_kernel_preload(apse_kernel* kernel) {
  return with_task(__func__,
                   [&](Task& task) { task.launcher.preload(required(kernel, "kernel")); });
}

APSE_API apse_status apse_launch(apse_kernel* kernel, const apse_shape* shape, const apse_arg* args,
                                 size_t arg_count) {
  return with_task(__func__, [&](Task& task) {
    task.launcher.launch(required(kernel, "kernel"), required(shape, "shape"),
                         arguments(args, arg_count));
  });
}

APSE_API apse_status apse_launch_over(apse_kernel* kernel, uint64_t iterations,
                                      const apse_arg* args, size_t arg_count) {
  return with_task(__func__, [&](Task& task) {
    task.launcher.launch(required(kernel, "kernel"), task.launcher.shape_for(iterations),
                         arguments(args, arg_count));
  });
}

}  // namespace apse::impl
