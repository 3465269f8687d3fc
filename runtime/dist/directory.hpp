// The arrays and layouts that this locale knows, and the life of an array.
#pragma once

#include <apse/dist.h>

#include <cstdint>
#include <map>
#include <mutex>
#include <set>
#include <span>
#include <vector>

#include "runtime/dist/array.hpp"
#include "runtime/dist/operation.hpp"
#include "runtime/remote/loans.hpp"

namespace apse::impl::distributed {

/// A locale asks an array's home about it once, so that later messages hold only its id. Likewise
/// for the layout of a loop. Many locales are told beforehand, through a tree. Thread-safe.
class Directory {
 public:
  Directory(Job& job, Loans& loans);

  /// Allocates the parts, which are not initialised.
  ArrayPtr create(Task& task, const ArrayForm& form);
  /// As apse_dist_info::parts.
  ArrayPtr borrow(Task& task, const ArrayForm& form, std::span<const apse_region> parts);
  void destroy(Task& task, ArrayId id);

  /// These throw APSE_ERR_INVALID if there is no such array. They wait for the loans that conflict
  /// with `access`, unless that is 0.
  ArrayPtr find(Task& task, ArrayId id, apse_access access);
  Section find(Task& task, const apse_dist_slice& slice, apse_access access);

  /// Lets other locales ask for a layout, for as long as the caller holds the result.
  [[nodiscard]] LayoutPtr publish(Task& task, const LayoutPtr& layout, std::span<const int> users);
  LayoutPtr find(Task& task, Layout::Key key, int publisher);

 private:
  /// A part's memory, on its way to the other locales.
  struct StoredPart {
    std::size_t part;
    Region memory;
  };
  struct Entry {
    ArrayPtr array{};                ///< Null until this locale uses it.
    std::vector<apse_ptr> blocks{};  ///< Of this locale's parts.
    std::set<int> known_to{};        ///< At its home: the locales that have an entry.
  };

  ArrayId new_id(Operation& operation, const ArrayForm& form);
  comm::Message allocate(Task& task, ArrayId id, const ArrayForm& form);
  ArrayPtr add(ArrayId id, const ArrayForm& form, std::span<const comm::Message> parts,
               bool is_borrowed);
  ArrayPtr add_user(ArrayId id, int locale);
  static void describe(const Array& array, comm::Packer& out);
  ArrayPtr learn(ArrayId id, comm::Unpacker description);
  LayoutPtr publish(const LayoutPtr& layout);
  void destroy_together(Task& task, Operation& operation, ArrayId id);
  void destroy_at_home(Task& task, ArrayId id);
  void wait_for_loops(Task& task, ArrayId id);
  void release(Task& task, ArrayId id);

  Job& job_;
  Loans& loans_;
  std::mutex mutex_;
  std::map<ArrayId, Entry> entries_;
  std::vector<LayoutPtr> layouts_;  ///< The most recently used last.
};

/// As "array 3 of locale 0", for a message where its indices are not known.
std::string id_text(ArrayId id);
/// Likewise, and different for any two slices. It takes one that has not been checked.
std::string slice_text(const apse_dist_slice& slice);

}  // namespace apse::impl::distributed
