// Transfers that name a node. Each is one copy between two apse_ptrs, however many runs it has.
#include <apse/chapel.h>
#include <apse/transfer.h>

#include <cstdint>
#include <span>
#include <vector>

#include "runtime/chapel/diagnostics.hpp"
#include "runtime/chapel/memory.hpp"
#include "runtime/chapel/node.hpp"
#include "runtime/chapel/task.hpp"

namespace apse::chapel {
namespace {

struct End {
  c_nodeid_t node = 0;
  c_sublocid_t sublocale = c_sublocid_none;
  const void* memory = nullptr;
  const std::size_t* strides = nullptr;
};

/// In elements, innermost first.
struct Dimensions {
  std::vector<std::int64_t> dst_strides{1};
  std::vector<std::int64_t> src_strides{1};
  std::vector<std::int64_t> counts;
  std::size_t element_bytes;
};

apse_ptr resolve(const End& end, Site site) {
  if (end.node != chpl_nodeID) {
    fatal(site, "node {} cannot reach node {}: transfers between nodes are not supported",
          chpl_nodeID, end.node);
  }
  if (end.sublocale >= 0) static_cast<void>(node(site).gpu(end.sublocale, site));
  return locate(end.memory, site);
}

/// Chapel moves each run through the host, and its counters say so.
void note_runs(const End& dst, apse_ptr to, const End& src, apse_ptr from, const CopyLabel& run,
               std::size_t runs) {
  if (is_on_gpu(from)) note_download(src.sublocale, run, runs);
  if (is_on_gpu(to)) note_upload(dst.sublocale, run, runs);
}

/// The innermost `rank` dimensions. Those that Apse has no room for are walked here.
void copy_box(apse_ptr to, apse_ptr from, const Dimensions& box, std::size_t rank, Site site) {
  if (rank <= APSE_MAX_DIMENSIONS) {
    check(apse_copy_strided(to, box.dst_strides.data(), from, box.src_strides.data(),
                            box.counts.data(), static_cast<std::int32_t>(rank), box.element_bytes),
          site);
    return;
  }
  for (std::int64_t i = 0; i < box.counts[rank - 1]; ++i) {
    copy_box(to, from, box, rank - 1, site);
    to.addr += static_cast<std::uint64_t>(box.dst_strides[rank - 1]) * box.element_bytes;
    from.addr += static_cast<std::uint64_t>(box.src_strides[rank - 1]) * box.element_bytes;
  }
}

void transfer(const End& dst, const End& src, const CopyLabel& copy) {
  const TaskScope task{copy.site};
  const apse_ptr to = resolve(dst, copy.site);
  const apse_ptr from = resolve(src, copy.site);
  note_runs(dst, to, src, from, copy, 1);
  check(apse_copy(to, from, copy.bytes), copy.site);
  task.wait();
}

void transfer_strided(const End& dst, const End& src, const std::size_t* counts,
                      std::int32_t levels, std::size_t element_bytes, std::int32_t comm_id,
                      Site site) {
  const TaskScope task{site};
  const apse_ptr to = resolve(dst, site);
  const apse_ptr from = resolve(src, site);
  if (levels < 0) fatal(site, "a strided transfer cannot have {} levels", levels);
  const auto extend = [&](std::vector<std::int64_t>& list, const std::size_t* values,
                          std::size_t count, const char* name) {
    if (count != 0) list.insert(list.end(), required(values, name, site), values + count);
  };
  const auto outer = static_cast<std::size_t>(levels);
  Dimensions box{.counts = {}, .element_bytes = element_bytes};
  extend(box.dst_strides, dst.strides, outer, "the destination's list of strides");
  extend(box.src_strides, src.strides, outer, "the source's list of strides");
  extend(box.counts, counts, outer + 1, "the list of counts");

  std::size_t runs = 1;
  for (const std::size_t count : std::span{counts + 1, outer}) runs = product_of(count, runs, site);
  const CopyLabel run{product_of(counts[0], element_bytes, site), comm_id, site};
  if (runs != 0 && run.bytes != 0) copy_box(to, from, box, outer + 1, site);
  note_runs(dst, to, src, from, run, runs);
  task.wait();
}

}  // namespace

extern "C" {

void chpl_gpu_comm_put(c_nodeid_t dst_node, c_sublocid_t dst_sublocale, void* dst,
                       c_sublocid_t src_sublocale, void* src, size_t size, int32_t comm_id,
                       int line, int32_t file) {
  transfer({dst_node, dst_sublocale, dst}, {chpl_nodeID, src_sublocale, src},
           {size, comm_id, {line, file}});
}

void chpl_gpu_comm_get(c_sublocid_t dst_sublocale, void* dst, c_nodeid_t src_node,
                       c_sublocid_t src_sublocale, void* src, size_t size, int32_t comm_id,
                       int line, int32_t file) {
  transfer({chpl_nodeID, dst_sublocale, dst}, {src_node, src_sublocale, src},
           {size, comm_id, {line, file}});
}

// NOLINTBEGIN(readability-non-const-parameter): the signatures are Chapel's
void chpl_gpu_comm_put_strd(c_sublocid_t src_sublocale, void* dst, size_t* dst_strides,
                            c_nodeid_t dst_node, c_sublocid_t dst_sublocale, void* src,
                            size_t* src_strides, size_t* counts, int32_t levels,
                            size_t element_size, int32_t comm_id, int line, int32_t file) {
  transfer_strided({dst_node, dst_sublocale, dst, dst_strides},
                   {chpl_nodeID, src_sublocale, src, src_strides}, counts, levels, element_size,
                   comm_id, {line, file});
}

void chpl_gpu_comm_get_strd(c_sublocid_t dst_sublocale, void* dst, size_t* dst_strides,
                            c_nodeid_t src_node, c_sublocid_t src_sublocale, void* src,
                            size_t* src_strides, size_t* counts, int32_t levels,
                            size_t element_size, int32_t comm_id, int line, int32_t file) {
  transfer_strided({chpl_nodeID, dst_sublocale, dst, dst_strides},
                   {src_node, src_sublocale, src, src_strides}, counts, levels, element_size,
                   comm_id, {line, file});
}
// NOLINTEND(readability-non-const-parameter)

}  // extern "C"
}  // namespace apse::chapel
