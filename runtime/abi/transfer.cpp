#include <apse/transfer.h>

#include <optional>

#include "runtime/abi/event_code.hpp"
#include "runtime/abi/guard.hpp"
#include "runtime/process/background.hpp"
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
  if (!task.runtime.is_remote(at.place)) static_cast<void>(task.runtime.sublocale_of(at.place));
}
void check_place(const Task& /*task*/, const void* /*at*/) {}

/// Calls `act(dst, src)` with both ends checked, unless there is nothing to copy.
template <class Dst, class Src, class Act>
void with_ends(Task& task, Dst dst, Src src, std::size_t bytes, Act act) {
  check_place(task, dst);
  check_place(task, src);
  if (bytes == 0) return;
  const Located to = locate(task, "destination", dst, bytes);
  act(to, locate(task, "source", src, bytes));
}

/// A copy into memory that it cannot borrow has waited for the data.
void report_if_waited(Task& task, const Located& dst) {
  if (!dst.on_device() && !dst.is_pinned()) task.report_late_errors();
}

std::optional<BoxCopy> check_box(const Task& task, apse_ptr dst, const int64_t* dst_strides,
                                 apse_ptr src, const int64_t* src_strides, const int64_t* counts,
                                 int32_t dimensions, size_t element_bytes) {
  if (dimensions < 0 || dimensions > APSE_MAX_DIMENSIONS) {
    fail(dimensions < 0 ? APSE_ERR_INVALID : APSE_ERR_LIMIT, "{} dimensions are not from 0 to {}",
         dimensions, APSE_MAX_DIMENSIONS);
  }
  const auto list = [&](const int64_t* values, const char* name) {
    return std::span{dimensions == 0 ? values : &required(values, name),
                     static_cast<std::size_t>(dimensions)};
  };
  const Runtime& runtime = task.runtime;
  return check_strided(
      runtime.pools(),
      {runtime.sublocale_of(dst.place), dst.addr, list(dst_strides, "dst_strides")},
      {runtime.sublocale_of(src.place), src.addr, list(src_strides, "src_strides")},
      list(counts, "counts"), element_bytes);
}

void start(Task& task, const std::optional<BoxCopy>& copy, apse_event* done) {
  const std::optional<Stamp> end = as_branch(task.timeline, [&] {
    if (copy) start_copy(task, *copy);
  });
  if (done != nullptr) *done = encode_event(end);
}

template <class Dst, class Src>
apse_status start_contiguous(const char* call, Dst dst, Src src, std::size_t bytes,
                             apse_event* done) {
  return with_task(call, [&](Task& task) {
    std::optional<BoxCopy> copy;
    with_ends(task, dst, src, bytes, [&](const Located& to, const Located& from) {
      copy = BoxCopy::contiguous(to, from);
    });
    start(task, copy, done);
  });
}

}  // namespace

APSE_API apse_status apse_put(apse_ptr dst, const void* src, size_t bytes) {
  return with_task(__func__, [&](Task& task) {
    with_ends(task, dst, src, bytes,
              [&](const Located& to, const Located& from) { task.copier.put(to, from); });
  });
}

APSE_API apse_status apse_get(void* dst, apse_ptr src, size_t bytes) {
  return waiting(__func__, [&](Task& task) {
    with_ends(task, dst, src, bytes,
              [&](const Located& to, const Located& from) { task.copier.get(to, from); });
  });
}

APSE_API apse_status apse_copy(apse_ptr dst, apse_ptr src, size_t bytes) {
  return with_task(__func__, [&](Task& task) {
    with_ends(task, dst, src, bytes, [&](const Located& to, const Located& from) {
      task.copier.copy(to, from);
      report_if_waited(task, to);
    });
  });
}

APSE_API apse_status apse_copy_strided(apse_ptr dst, const int64_t* dst_strides, apse_ptr src,
                                       const int64_t* src_strides, const int64_t* counts,
                                       int32_t dimensions, size_t element_bytes) {
  return with_task(__func__, [&](Task& task) {
    const std::optional<BoxCopy> copy =
        check_box(task, dst, dst_strides, src, src_strides, counts, dimensions, element_bytes);
    if (!copy) return;
    task.copier.copy_box(copy->dst, copy->src, copy->box);
    report_if_waited(task, copy->dst);
  });
}

APSE_API apse_status apse_put_async(apse_ptr dst, const void* src, size_t bytes, apse_event* done) {
  return start_contiguous(__func__, dst, src, bytes, done);
}

APSE_API apse_status apse_get_async(void* dst, apse_ptr src, size_t bytes, apse_event* done) {
  return start_contiguous(__func__, dst, src, bytes, done);
}

APSE_API apse_status apse_copy_async(apse_ptr dst, apse_ptr src, size_t bytes, apse_event* done) {
  return start_contiguous(__func__, dst, src, bytes, done);
}

APSE_API apse_status apse_copy_strided_async(apse_ptr dst, const int64_t* dst_strides, apse_ptr src,
                                             const int64_t* src_strides, const int64_t* counts,
                                             int32_t dimensions, size_t element_bytes,
                                             apse_event* done) {
  return with_task(__func__, [&](Task& task) {
    start(task,
          check_box(task, dst, dst_strides, src, src_strides, counts, dimensions, element_bytes),
          done);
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
