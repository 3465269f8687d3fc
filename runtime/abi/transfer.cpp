#include <apse/transfer.h>

#include <optional>

#include "runtime/abi/guard.hpp"
#include "runtime/transfer/strided.hpp"

namespace apse::impl {
namespace {

Located locate(const Task& task, const char* role, apse_ptr at, std::size_t bytes) {
  return task.runtime.pools().locate(role, task.runtime.sublocale_of(at.place), at.addr, bytes);
}

Located locate(const Task& task, const char* role, const void* at, std::size_t bytes) {
  return task.runtime.pools().locate(role, std::nullopt, address_of(at), bytes);
}

/// Even a transfer of nothing is refused at a place that does not exist.
void check_place(const Task& task, apse_ptr at) {
  static_cast<void>(task.runtime.sublocale_of(at.place));
}
void check_place(const Task& /*task*/, const void* /*at*/) {}

template <auto kTransfer, class Dst, class Src>
apse_status transfer(const char* call, Dst dst, Src src, std::size_t bytes) {
  return with_task(call, [&](Task& task) {
    check_place(task, dst);
    check_place(task, src);
    if (bytes == 0) return;
    const Located to = locate(task, "destination", dst, bytes);
    (task.copier.*kTransfer)(to, locate(task, "source", src, bytes));
  });
}

}  // namespace

APSE_API apse_status apse_put(apse_ptr dst, const void* src, size_t bytes) {
  return transfer<&Copier::put>(__func__, dst, src, bytes);
}

APSE_API apse_status apse_get(void* dst, apse_ptr src, size_t bytes) {
  return transfer<&Copier::get>(__func__, dst, src, bytes);
}

APSE_API apse_status apse_copy(apse_ptr dst, apse_ptr src, size_t bytes) {
  return transfer<&Copier::copy>(__func__, dst, src, bytes);
}

APSE_API apse_status apse_copy_strided(apse_ptr dst, const int64_t* dst_strides, apse_ptr src,
                                       const int64_t* src_strides, const int64_t* counts,
                                       int32_t dimensions, size_t element_bytes) {
  return with_task(__func__, [&](Task& task) {
    if (dimensions < 0 || dimensions > APSE_MAX_DIMENSIONS) {
      fail(dimensions < 0 ? APSE_ERR_INVALID : APSE_ERR_LIMIT, "{} dimensions are not from 0 to {}",
           dimensions, APSE_MAX_DIMENSIONS);
    }
    const auto list = [&](const int64_t* values, const char* name) {
      return std::span{dimensions == 0 ? values : &required(values, name),
                       static_cast<std::size_t>(dimensions)};
    };
    const Runtime& runtime = task.runtime;
    copy_strided(task.copier, runtime.pools(),
                 {runtime.sublocale_of(dst.place), dst.addr, list(dst_strides, "dst_strides")},
                 {runtime.sublocale_of(src.place), src.addr, list(src_strides, "src_strides")},
                 list(counts, "counts"), element_bytes);
  });
}

APSE_API apse_status apse_fill(apse_ptr dst, const void* element, size_t element_bytes,
                               size_t count) {
  return with_task(__func__, [&](Task& task) {
    check_place(task, dst);
    std::size_t bytes = 0;
    if (__builtin_mul_overflow(element_bytes, count, &bytes)) {
      fail(APSE_ERR_INVALID, "{} elements of {} bytes overflow", count, element_bytes);
    }
    if (bytes == 0) return;
    const Located to = locate(task, "destination", dst, bytes);
    const Located from =
        task.runtime.pools().locate("element", APSE_HOST, address_of(element), element_bytes);
    task.copier.wait_for_host_access(from, Access::read);
    task.copier.fill(to, {static_cast<const std::byte*>(element), element_bytes});
  });
}

}  // namespace apse::impl
