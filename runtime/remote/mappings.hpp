// The route between the locales of a node: each maps the others' slabs, and copies directly.
#pragma once

#include <apse/base.h>

#include <cstddef>
#include <memory>
#include <optional>
#include <vector>

#include "runtime/job/job.hpp"
#include "runtime/memory/pools.hpp"
#include "runtime/remote/mapped/protocol.hpp"

namespace apse::impl {

class Exports;
class Imports;
class RemotePeerTrials;
struct Task;

/// All that a locale exports and imports. Thread-safe.
class Mappings {
 public:
  Mappings(const Job& job, gpu::Backend& backend, std::span<const GpuSite> gpus,
           StreamPool& streams, const Settings& settings);
  Mappings(const Mappings&) = delete;
  Mappings& operator=(const Mappings&) = delete;
  ~Mappings();

  /// These are null where the route is not used.
  [[nodiscard]] Exporter* exporter() const;
  [[nodiscard]] Imports* imports_from(int locale) const {
    return imports_[static_cast<std::size_t>(locale)].get();
  }

  /// Not part of the constructor, because the pools are built later, from exporter().
  void offer_services(const Pools& pools);

  /// One or more bytes at a place of another locale, as memory of this process that the Copier
  /// takes like any other. Its Block has no pool. Device memory appears as that of `gpu`, by
  /// default the task's, and no other card may touch it: so name the GPU of a copy's other end.
  ///
  /// Empty if messages must be used, and then the range may not have been checked. Otherwise a bad
  /// one throws APSE_ERR_INVALID, and is called `role`. Only the first use of a block asks its
  /// owner.
  std::optional<Located> reach(Task& task, apse_ptr at, std::size_t bytes, const char* role,
                               std::optional<int> gpu) const;
  /// Comes before another locale is asked to free a block, which it then does not hand out again
  /// until the task's kernels have finished. Does not wait. Returns whether the block is mapped
  /// here.
  bool prepare_remote_free(Task& task, apse_ptr block) const;
  /// As apse_direct_pointer(), for a sublocale of this locale. Another locale's range is checked
  /// only if it is mapped.
  Address direct_address(Task& task, int user, apse_ptr memory, std::size_t bytes) const;
  /// Asks its owner, if that is another locale. Throws APSE_ERR_INVALID unless it is in a block.
  void check_remote_range(Task& task, apse_ptr memory, std::size_t bytes) const;

 private:
  comm::World* const world_;
  gpu::Backend& backend_;
  std::unique_ptr<RemotePeerTrials> trials_;
  std::unique_ptr<Exports> exports_;
  std::vector<std::unique_ptr<Imports>> imports_;  ///< By locale.
};

}  // namespace apse::impl
