#include <apse/transfer.h>

#include <optional>

#include "runtime/abi/event_code.hpp"
#include "runtime/abi/guard.hpp"
#include "runtime/process/background.hpp"
#include "runtime/remote/transfers.hpp"
#include "runtime/transfer/route.hpp"
#include "runtime/transfer/strided.hpp"

namespace apse::impl {
namespace {

Located locate(const Task& task, const char* role, apse_ptr at, std::size_t bytes) {
  return task.runtime.pools().locate(role, task.runtime.sublocale_of(at.place), at.addr, bytes);
}

Located locate(const Task& task, const char* role, const void* at, std::size_t bytes) {
  return task.runtime.pools().locate(role, std::nullopt, address_of(at), bytes);
}

/// Throws if there is no such place, even for a transfer of nothing.
bool is_remote(const Task& task, apse_ptr at) {
  if (task.runtime.is_remote(at.place)) {
    task.timeline.expect_not_recording("a transfer to or from another locale");
    return true;
  }
  static_cast<void>(task.runtime.sublocale_of(at.place));
  return false;
}
bool is_remote(const Task& /*task*/, const void* /*at*/) { return false; }

template <class Dst, class Src>
bool has_remote_end(const Task& task, Dst dst, Src src) {
  const bool dst_is_remote = is_remote(task, dst);
  return is_remote(task, src) || dst_is_remote;
}

/// What is done with a copy that has a far end.
using ByMessage = void (*)(Task&, const FarCopy&);

template <class Dst, class Src, class Act>
[[gnu::noinline]] void with_remote_ends(Task& task, Dst dst, Src src, std::size_t bytes,
                                        ByMessage by_message, Act act) {
  const Endpoint to = resolve(task, "destination", dst, bytes, local_gpu_of(task, src));
  const Endpoint from = resolve(task, "source", src, bytes, local_gpu_of(task, dst));
  counted(task, to, from, bytes, [&] {
    if (to.near && from.near) return act(*to.near, *from.near);
    by_message(task, FarCopy::contiguous(to, from));
  });
}

/// Calls `act(dst, src)` with both ends checked, unless one is far or there is nothing to copy.
template <class Dst, class Src, class Act>
void with_ends(Task& task, Dst dst, Src src, std::size_t bytes, ByMessage by_message, Act act) {
  const bool leaves_locale = has_remote_end(task, dst, src);
  if (bytes == 0) return;
  if (leaves_locale) [[unlikely]] {
    return with_remote_ends(task, dst, src, bytes, by_message, act);
  }
  const Located to = locate(task, "destination", dst, bytes);
  const Located from = locate(task, "source", src, bytes);
  counted(task, to, from, bytes, [&] { act(to, from); });
}

struct StridedCall {
  apse_ptr dst;
  const int64_t* dst_strides;
  apse_ptr src;
  const int64_t* src_strides;
  const int64_t* counts;
  int32_t dimensions;
  size_t element_bytes;
};

std::optional<Box> check_box(const Task& task, const StridedCall& call) {
  const int32_t dimensions = call.dimensions;
  if (dimensions < 0 || dimensions > APSE_MAX_DIMENSIONS) {
    fail(dimensions < 0 ? APSE_ERR_INVALID : APSE_ERR_LIMIT, "{} dimensions are not from 0 to {}",
         dimensions, APSE_MAX_DIMENSIONS);
  }
  const auto list = [&](const int64_t* values, const char* name) {
    return std::span{dimensions == 0 ? values : &required(values, name),
                     static_cast<std::size_t>(dimensions)};
  };
  static_cast<void>(has_remote_end(task, call.dst, call.src));
  return check_strided({call.dst.addr, list(call.dst_strides, "dst_strides")},
                       {call.src.addr, list(call.src_strides, "src_strides")},
                       list(call.counts, "counts"), call.element_bytes);
}

/// with_ends() for a box: `act` takes a BoxCopy.
template <class Act>
void with_box(Task& task, const StridedCall& call, ByMessage by_message, Act act) {
  std::optional<Box> box = check_box(task, call);
  if (!box) return;
  const auto resolve_hull = [&](apse_place place, End end, apse_ptr other) {
    const Range hull = hull_of(*box, end);
    return resolve(task, role_of(end), apse_ptr{place, hull.begin}, hull.bytes(),
                   local_gpu_of(task, other));
  };
  const Endpoint to = resolve_hull(call.dst.place, End::dst, call.src);
  const Endpoint from = resolve_hull(call.src.place, End::src, call.dst);
  box->dst = to.as_seen_here(box->dst);
  box->src = from.as_seen_here(box->src);
  counted(task, to, from, box->bytes(), [&] {
    if (to.near && from.near) return act(BoxCopy{*to.near, *from.near, *box});
    by_message(task, {to, from, *box});
  });
}

/// A copy into memory that it cannot borrow has waited for the data.
void report_if_waited(Task& task, const Located& dst) {
  if (!dst.on_device() && !dst.is_pinned()) task.report_late_errors();
}

void copy_by_message_and_report(Task& task, const FarCopy& copy) {
  copy_by_message(task, copy);
  if (copy.dst.near) report_if_waited(task, *copy.dst.near);
}

template <class Dst, class Src>
apse_status start_contiguous(const char* call, Dst dst, Src src, std::size_t bytes,
                             apse_event* done) {
  return non_blocking(call, done, [&](Task& task) {
    with_ends(task, dst, src, bytes, start_by_message, [&](const Located& to, const Located& from) {
      start_copy(task, BoxCopy::contiguous(to, from));
    });
  });
}

}  // namespace

APSE_API apse_status apse_put(apse_ptr dst, const void* src, size_t bytes) {
  return with_task(__func__, [&](Task& task) {
    with_ends(task, dst, src, bytes, copy_by_message,
              [&](const Located& to, const Located& from) { task.copier.put(to, from); });
  });
}

APSE_API apse_status apse_get(void* dst, apse_ptr src, size_t bytes) {
  return waiting(__func__, [&](Task& task) {
    with_ends(task, dst, src, bytes, copy_by_message,
              [&](const Located& to, const Located& from) { task.copier.get(to, from); });
  });
}

APSE_API apse_status apse_copy(apse_ptr dst, apse_ptr src, size_t bytes) {
  return with_task(__func__, [&](Task& task) {
    with_ends(task, dst, src, bytes, copy_by_message_and_report,
              [&](const Located& to, const Located& from) {
                task.copier.copy(to, from);
                report_if_waited(task, to);
              });
  });
}

APSE_API apse_status apse_copy_strided(apse_ptr dst, const int64_t* dst_strides, apse_ptr src,
                                       const int64_t* src_strides, const int64_t* counts,
                                       int32_t dimensions, size_t element_bytes) {
  return with_task(__func__, [&](Task& task) {
    with_box(task, {dst, dst_strides, src, src_strides, counts, dimensions, element_bytes},
             copy_by_message_and_report, [&](const BoxCopy& copy) {
               task.copier.copy_box(copy.dst, copy.src, copy.box);
               report_if_waited(task, copy.dst);
             });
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
  return non_blocking(__func__, done, [&](Task& task) {
    with_box(task, {dst, dst_strides, src, src_strides, counts, dimensions, element_bytes},
             start_by_message, [&](const BoxCopy& copy) { start_copy(task, copy); });
  });
}

APSE_API apse_status apse_fill(apse_ptr dst, const void* element, size_t element_bytes,
                               size_t count) {
  return with_task(__func__, [&](Task& task) {
    const bool leaves_locale = is_remote(task, dst);
    std::size_t bytes = 0;
    if (__builtin_mul_overflow(element_bytes, count, &bytes)) {
      fail(APSE_ERR_INVALID, "{} elements of {} bytes overflow", count, element_bytes);
    }
    if (bytes == 0) return;
    const Endpoint to = leaves_locale ? resolve(task, "destination", dst, bytes)
                                      : Endpoint{{}, locate(task, "destination", dst, bytes)};
    const Located from =
        task.runtime.pools().locate("element", APSE_HOST, address_of(element), element_bytes);
    task.copier.wait_for_host_access(from, Access::read);
    const std::span value{static_cast<const std::byte*>(element), element_bytes};
    to.near ? task.copier.fill(*to.near, value) : fill_by_message(task, to.at, value);
  });
}

}  // namespace apse::impl
