// Makes global views usable by the kernels of one place.
#pragma once

#include <apse/global_view.h>

#include <cstddef>
#include <span>
#include <vector>

#include <boost/container/small_vector.hpp>

#include "runtime/dist/array.hpp"
#include "runtime/dist/request_server.hpp"
#include "runtime/remote/inquiry.hpp"
#include "runtime/remote/transfers.hpp"

namespace apse::impl::distributed {

/// Most loops have so few views, operands and parts that their lists need no allocation.
template <class T>
using FewOf = boost::container::small_vector<T, 8>;

/// A view among a loop's arguments.
struct FoundView {
  std::size_t offset;
  apse_dist_slice slice;
  apse_access access;
  std::uint8_t flags;
};

FewOf<FoundView> find_views(std::span<const std::byte> args);

/// A place gets a table of an array's parts when it first views the array. Thread-safe.
class ViewBinder {
 public:
  ViewBinder(gpu::Backend& backend, std::span<const GpuSite> sites, const Mappings& mappings,
             const Inquiries& inquiries, RequestServer& server)
      : backend_{backend},
        sites_{sites},
        mappings_{mappings},
        inquiries_{inquiries},
        server_{server} {}

  /// For the kernel of a loop's part at `user`, a place of this locale. If an element is remote,
  /// the result's `queue` is not 0 and has yet to be set; or this throws APSE_ERR_UNSUPPORTED,
  /// unless the view's `flags` allow requests.
  apse_global_view bind(Task& task, const Section& section, apse_access access, std::uint8_t flags,
                        apse_place user, std::size_t loop_part) const;

 private:
  const ViewTable& table_for(Task& task, const Array& array, int user, bool needs_atomics) const;
  [[nodiscard]] ViewTable make_table(Task& task, const Array& array, int user,
                                     bool needs_atomics) const;
  [[nodiscard]] bool has_atomics(Task& task, int user, apse_place owner) const;

  gpu::Backend& backend_;
  const std::span<const GpuSite> sites_;
  const Mappings& mappings_;
  const Inquiries& inquiries_;
  RequestServer& server_;
};

}  // namespace apse::impl::distributed
