// Which place has each index of a box.
#pragma once

#include <apse/layout.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "runtime/dist/axis.hpp"
#include "runtime/job/job.hpp"

namespace apse::impl::distributed {

/// An apse_selection that has been checked.
struct Selection {
  int rank = 1;
  std::array<int, kMaxRank> axes{0, 1, 2, 3};
  Indices ranges;

  [[nodiscard]] int axis(int dimension) const { return axes[static_cast<std::size_t>(dimension)]; }
  /// Without the fixed dimensions.
  [[nodiscard]] Indices indices() const;
  /// Some of indices(), in the dimensions of the whole.
  [[nodiscard]] Indices in_whole(const Indices& part) const;
  [[nodiscard]] apse_selection for_caller() const;
};

class Layout;
using LayoutPtr = std::shared_ptr<const Layout>;

/// It never changes, so it is thread-safe. What fails throws APSE_ERR_INVALID.
class Layout : public std::enable_shared_from_this<Layout> {
 public:
  /// Equal layouts have the same one, on every locale.
  enum class Key : std::uint64_t {};

  struct Form {
    int rank = 1;
    apse_distribution distribution = APSE_DIST_BLOCK;
    bool is_collective = false;
    Indices indices;
    std::array<Axis, kMaxRank> axes{};  ///< Those of a replicated layout have one cell.
    std::vector<apse_place> places{};
  };

  explicit Layout(Form form);
  static LayoutPtr create(const Job& job, const apse_layout_info& info);
  static LayoutPtr unpack(const Job& job, comm::Unpacker& in);
  void pack(comm::Packer& out) const;

  [[nodiscard]] const Form& form() const { return form_; }
  [[nodiscard]] Key key() const { return key_; }
  [[nodiscard]] int rank() const { return form_.rank; }
  [[nodiscard]] const Indices& indices() const { return form_.indices; }
  [[nodiscard]] const Axis& axis(int d) const { return form_.axes[static_cast<std::size_t>(d)]; }
  [[nodiscard]] bool is_replicated() const { return form_.distribution == APSE_DIST_REPLICATED; }
  [[nodiscard]] bool is_collective() const { return form_.is_collective; }
  [[nodiscard]] bool has_gaps() const;
  [[nodiscard]] bool has_shape_of(const Layout& other) const {
    return rank() == other.rank() && indices().shape() == other.indices().shape();
  }
  [[nodiscard]] std::string shape_text() const {
    return distributed::shape_text(indices(), rank());
  }
  [[nodiscard]] std::string text() const { return indices_text(indices(), rank()); }
  /// Likewise, and different for any two layouts.
  [[nodiscard]] std::string exact_text() const;

  [[nodiscard]] std::size_t part_count() const { return form_.places.size(); }
  [[nodiscard]] apse_place place(std::size_t part) const { return form_.places[part]; }
  /// A caller's number of a part that is a box.
  [[nodiscard]] std::size_t checked_box(std::int64_t part) const;
  /// Those that have indices, in rising order.
  [[nodiscard]] const std::vector<int>& locales() const { return locales_; }
  /// Those of one locale that have indices, in rising order.
  [[nodiscard]] std::vector<std::size_t> parts_on(int locale) const;
  /// Likewise, of one place.
  [[nodiscard]] std::vector<std::size_t> parts_at(apse_place where) const;
  [[nodiscard]] bool has_host() const { return has_host_; }
  /// A GPU's work is only queued, so it goes before that of a host, which takes the thread.
  void put_hosts_last(std::vector<std::size_t>& parts) const;

  // The same for an operation that needs only the first replica, unless it is for `each_replica`.
  [[nodiscard]] std::size_t running_part_count(bool each_replica) const {
    return is_replicated() && !each_replica ? 1 : part_count();
  }
  [[nodiscard]] std::span<const int> running_locales(bool each_replica) const;
  [[nodiscard]] std::vector<std::size_t> running_parts(int locale, bool each_replica) const;

  /// What one cell of a dimension adds to the number of a part.
  [[nodiscard]] std::int64_t part_step(int d) const { return part_steps_[d]; }
  [[nodiscard]] Coordinates cell_of(std::size_t part) const;
  /// See Axis::positions_of().
  [[nodiscard]] Indices positions_of(std::size_t part) const;
  [[nodiscard]] Indices indices_of(std::size_t part) const {
    return indices_at(indices(), positions_of(part));
  }

  /// Of replicas, the first.
  [[nodiscard]] std::size_t owner(const Coordinates& position) const;
  /// One of the parts at a place: `preferred` if that is one, since a place may be listed twice.
  [[nodiscard]] std::optional<std::size_t> part_at(apse_place where, std::size_t preferred) const;
  /// Likewise, or else one on its locale, or else the first.
  [[nodiscard]] std::size_t part_near(apse_place where, std::size_t preferred) const;
  /// The part at a place that has all of some positions, which are not none.
  [[nodiscard]] std::optional<std::size_t> part_holding(const Indices& positions, apse_place where,
                                                        std::size_t preferred) const;
  /// Whether the same places have the same positions, whatever the indices.
  [[nodiscard]] bool is_cut_like(const Layout& other) const { return cuts_ == other.cuts_; }

  [[nodiscard]] Selection whole() const { return {rank(), {0, 1, 2, 3}, indices()}; }
  /// A quick test, which may miss an unusual way to say so.
  [[nodiscard]] bool is_all_of(const apse_selection& given) const;
  [[nodiscard]] Selection checked(const apse_selection& given) const;
  [[nodiscard]] LayoutPtr select(const Selection& selection) const;
  [[nodiscard]] LayoutPtr with_collective(bool is_collective) const;
  /// One dimension at the same places. The first has indices from 0, with so many at each.
  [[nodiscard]] LayoutPtr in_blocks(bool is_collective,
                                    const std::vector<std::int64_t>& counts) const;
  [[nodiscard]] LayoutPtr in_blocks(bool is_collective, range indices, Axis axis) const;

 private:
  /// The first entry of `by_place_` that is not below a place.
  [[nodiscard]] std::vector<std::size_t>::const_iterator first_from(apse_place where) const;
  [[nodiscard]] std::vector<std::size_t> parts_between(apse_place first, apse_place last) const;

  Form form_;
  apse_selection whole_ = whole().for_caller();
  Coordinates part_steps_{};
  std::vector<std::size_t> by_place_;  ///< The parts, sorted by locale and sublocale.
  std::vector<int> locales_;
  bool has_host_ = std::ranges::count(form_.places, APSE_HOST, &apse_place::sublocale) > 0;
  Key key_{};
  Key cuts_{};  ///< Likewise, without the indices.
};

}  // namespace apse::impl::distributed

struct apse_layout {
  apse::impl::distributed::LayoutPtr shared;
};
