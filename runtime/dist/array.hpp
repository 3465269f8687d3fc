// What every locale that uses a distributed array knows of it.
#pragma once

#include <apse/dist.h>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "runtime/dist/layout.hpp"
#include "runtime/memory/block.hpp"

namespace apse::impl::distributed {

/// An apse_dist_array. It names the array's home, the locale that keeps what may change of it.
class ArrayId {
 public:
  explicit ArrayId(apse_dist_array given = {}) : bits_{given.id} {}
  ArrayId(int home, std::uint64_t serial, bool is_collective)
      : bits_{static_cast<std::uint64_t>(is_collective) << 63 |
              static_cast<std::uint64_t>(home) << kSerialBits | serial} {}

  [[nodiscard]] int home() const { return static_cast<int>(bits_ << 1 >> (kSerialBits + 1)); }
  [[nodiscard]] std::uint64_t serial() const { return bits_ % (std::uint64_t{1} << kSerialBits); }
  [[nodiscard]] bool is_collective() const { return bits_ >> 63 != 0; }
  [[nodiscard]] apse_dist_array for_caller() const { return {bits_}; }
  /// See apse_dist_loan(). No memory is at its place.
  [[nodiscard]] apse_loan loan(apse_access access) const {
    return {{{home(), APSE_HOST - 1}, serial()}, serial() != 0 ? 1U : 0U, access};
  }

  friend auto operator<=>(ArrayId, ArrayId) = default;  // NOLINT(*-use-nullptr): no pointer

 private:
  static constexpr int kSerialBits = 42;

  std::uint64_t bits_;
};

/// Evenly spaced elements.
struct Region {
  apse_ptr first;
  Coordinates counts;
  Coordinates pitches;  ///< In elements.

  /// In C's order, with no gaps.
  static Region packed(apse_ptr first, const Coordinates& counts);
  [[nodiscard]] std::size_t count() const;
  /// The elements from the first to the last.
  [[nodiscard]] std::size_t span() const;
  [[nodiscard]] apse_region for_caller(const Indices& indices) const;
};

struct Copy {
  Region to;
  Region from;
};

/// Whether an exchange fills the corners of a halo that was declared without them.
enum class Corners : std::uint8_t { as_declared, included };

/// All but the memory.
struct ArrayForm {
  LayoutPtr layout;
  std::size_t element_bytes = 1;
  std::size_t alignment = 0;
  apse_halo halo{};
  apse_type type = 0;  ///< Known only where it was made, and may be 0.

  /// Throws APSE_ERR_INVALID.
  void check() const;
  [[nodiscard]] bool has_halo() const;
  [[nodiscard]] bool exchanges_corners(Corners wanted) const {
    return wanted == Corners::included || halo.is_faces_only == 0;
  }
  /// Those of a part with its halo.
  [[nodiscard]] Indices stored_coordinates(std::size_t part) const;

  void pack(comm::Packer& out) const;
  static ArrayForm unpack(const Job& job, comm::Unpacker& in);
};

/// How one part fills its halo.
struct HaloPlan {
  std::vector<Copy> incoming;
  Indices core;      ///< The indices that are further than the halo's width from all that comes in.
  Indices shared{};  ///< The coordinates of the part, with the cells that stand for elements.
};

/// What the kernels at one place have of an array.
struct ViewTable {
  Block* block = nullptr;          ///< Holds an apse_global_table.
  std::vector<Address> origins{};  ///< Of the parts as the place sees them. 0 if remote.
  bool reaches_all = true;
  bool has_atomics = false;
};

class Array : public std::enable_shared_from_this<Array> {
 public:
  Array(ArrayId name, ArrayForm given, std::vector<Region> memory, bool borrows)
      : id{name}, form{std::move(given)}, stored{std::move(memory)}, is_borrowed{borrows} {}

  const ArrayId id;
  const ArrayForm form;
  const Layout& layout = *form.layout;
  const std::vector<Region> stored;  ///< Each part with its halo.
  const bool is_borrowed;            ///< Its memory is the user's, and may be another array's too.

  enum class Replicas : std::uint8_t { alike, unknown, apart };
  /// See Coherence.
  struct State {
    std::uint64_t version = 1;  ///< Counts the writes.
    std::uint64_t version_of_halos = 0;
    std::uint64_t version_of_corners = 0;
    bool is_written_unseen = false;
    bool has_unseen_writer = false;  ///< Of single replicas.
    Replicas replicas = Replicas::alike;
    std::optional<std::size_t> digest_before{};  ///< From before they may have been written apart.
  };

  /// A kind of loop whose places can all map the array: its layout, whether each replica runs,
  /// whether it is built in, and what it views of the array, and how.
  using Reach = std::tuple<Layout::Key, bool, bool, Layout::Key, apse_access, std::uint8_t>;

  /// What one locale adds while it uses the array. Nothing is removed from the maps.
  struct Cache {
    std::mutex mutex;
    std::map<std::pair<std::size_t, bool>, HaloPlan> halo_plans;  ///< By part, and by corners.
    /// By sublocale, and by whether parts without atomics are remote.
    std::map<std::pair<int, bool>, ViewTable> tables;
    std::atomic<bool> has_servers{false};  ///< See RequestServer::prepare().
    std::set<Reach> reached;
    State state;     ///< Away from its home, only whether this locale has handed out a replica.
    StampSet loops;  ///< Of any task.
  };
  mutable Cache cache;

  [[nodiscard]] Region region(std::size_t part, const Indices& coordinates) const;
  /// A part that is a box, with its halo.
  [[nodiscard]] apse_region part_for_caller(std::size_t part) const;
  /// One element of a slice. `replica` counts only if the array is replicated.
  [[nodiscard]] apse_ptr element(const apse_selection& slice, const std::int64_t* index,
                                 std::size_t replica) const;
  [[nodiscard]] std::string text() const { return "an array over " + layout.text(); }
};
using ArrayPtr = std::shared_ptr<const Array>;

/// An apse_dist_slice that has been checked.
struct Section {
  Section(ArrayPtr whole, const Selection& chosen)
      : array{std::move(whole)}, selection{chosen}, layout{array->layout.select(selection)} {}
  explicit Section(ArrayPtr whole)
      : array{std::move(whole)}, selection{array->layout.whole()}, layout{array->form.layout} {}

  ArrayPtr array;
  Selection selection;
  LayoutPtr layout;  ///< Of the selection.

  [[nodiscard]] apse_dist_slice for_caller() const {
    return {array->id.for_caller(), selection.for_caller()};
  }
  [[nodiscard]] bool is_whole() const {
    return layout->indices().size() == array->layout.indices().size();
  }
  /// The elements at some positions of `layout`, which are in one part and are not none. `replica`
  /// counts only if the array is replicated.
  [[nodiscard]] Region region(const Indices& positions, std::size_t replica) const;
  [[nodiscard]] Region region(std::size_t part) const {
    return region(layout->positions_of(part), part);
  }
  /// The part of the array that those are in.
  [[nodiscard]] std::size_t part_of_array(const Indices& positions, std::size_t replica) const;

  /// Whether the two may share an element.
  [[nodiscard]] bool may_overlap(const Section& other) const;
  /// Whether each position is the same element in both.
  [[nodiscard]] bool is_same_as(const Section& other) const;

 private:
  [[nodiscard]] Indices positions_in_array(const Indices& positions) const;
};

}  // namespace apse::impl::distributed
