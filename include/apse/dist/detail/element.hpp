// One element behind a global view: how it is found, read, written and updated.
#pragma once

#include <apse/atomic.h>
#include <apse/dist.h>
#include <apse/global_view.h>
#include <apse/transfer.h>

#include <apse/detail/compiler.hpp>
#include <apse/detail/halt.hpp>
#include <apse/detail/view_checks.hpp>
#include <apse/dist/detail/handles.hpp>
#include <apse/dist/detail/location.hpp>
#include <apse/domain.hpp>
#include <apse/element.hpp>
#include <apse/error.hpp>
#include <apse/kernel_atomic.hpp>

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace apse::dist::detail {

using apse::detail::has_simple_views;

inline constexpr kernel::scope system = kernel::scope::system;

/// Whether the program has atomics on such views. The second sets it as the program starts.
template <class T, int N>
inline bool has_atomics = false;
template <class T, int N>
inline const bool atomics_are_declared = has_atomics<T, N> = true;

template <int N>
[[noreturn, gnu::cold, gnu::noinline]] APSE_KERNEL void refuse_access(bool is_bound, point<N> index,
                                                                      apse::domain<N> indices) {
  if (is_bound)
    apse::detail::halt(0, "global view: index ", index, " is out of range for ", indices);
  apse::detail::halt(0,
                     "global view: a kernel can use one only in a forall over a distributed "
                     "domain, whose outer lambda captures it by value; for one GPU, loop over "
                     "dist::block(n, {here()})");
}

struct found_element {
  const apse_global_part* part;
  std::uint64_t address;
};

/// Out of line, or each access would lengthen its kernel by hundreds of instructions.
template <int N>
[[gnu::noinline]] APSE_KERNEL found_element search_table(std::uint64_t table,
                                                         const apse_global_part* first,
                                                         std::uint32_t axes, point<N> index) {
  found_element found{};
  found.part = apse_global_search(table, first, axes, N, index.coordinates, &found.address);
  return found;
}

/// The low bits of an index, which are enough in a simple view.
template <int N>
struct simple_index {
  using word = std::conditional_t<N == 1, std::uint64_t, std::uint32_t>;
  word each[N];  // NOLINT(*-c-arrays): device code cannot index a std::array
};

/// What search_table() comes to for a simple view.
template <int N>
[[gnu::noinline]] APSE_KERNEL std::uint64_t search_blocks(std::uint64_t table, std::uint32_t number,
                                                          simple_index<N> index) {
  using word = typename simple_index<N>::word;
  const auto* const axes = static_cast<const apse_axis*>(apse_global_pointer(table));
  for (int d = 0; d < N; ++d) {
    index.each[d] -= static_cast<word>(axes[d].first);
    const std::uint32_t cell = apse_axis_bisect(&axes[d], index.each[d]);
    index.each[d] -= static_cast<word>(
        static_cast<const std::uint64_t*>(apse_global_pointer(axes[d].list))[cell]);
    number += cell * static_cast<std::uint32_t>(axes[d].part_step);
  }
  const apse_global_part& part = static_cast<const apse_global_part*>(
      apse_global_pointer(table + sizeof(apse_global_table)))[number];
  std::uint64_t address = part.origin;
  for (int d = 0; d < N; ++d) address += index.each[d] * part.pitch[d];
  return address;
}

/// It borrows the view. A kernel goes straight to the element or asks its owner, and other code
/// goes through the runtime.
template <class T, int N, bool kChecks>
struct element {
  const apse_global_view& view;
  point<N> index;

  [[nodiscard]] APSE_KERNEL T load() const {
#ifndef APSE_DETAIL_ON_DEVICE
    if (!is_in_kernel()) return get(view.slice, index);
#endif
    if (has_simple_views()) return *simple_pointer();
    if (location<T> own; is_own(own.address)) [[likely]]
      return own.load();
    return elsewhere().load();
  }

  APSE_KERNEL void store(const T& value) const {
#ifndef APSE_DETAIL_ON_DEVICE
    if (!is_in_kernel()) return put(view.slice, index, value);
#endif
    if (has_simple_views()) {
      *simple_pointer() = value;
      return;
    }
    location<T> own;
    if (is_own(own.address) && view.copies == 1) [[likely]]
      return own.store(value);
    own = elsewhere();
    if (view.copies == 1) return own.store(value);
    for (std::int64_t copy = 0; copy < view.copies; ++copy)
      copy_of<T>(own.address, copy).store(value);
  }

  /// `apply(word)` is the same as an atomic, and turns what the word held into `next(held)`. That
  /// is returned, if the operation `fetches`.
  template <class Apply, class Next>
  APSE_KERNEL T update(atomic_operation<T> operation, Apply apply, Next next) const {
#ifndef APSE_DETAIL_ON_DEVICE
    static_cast<void>(&atomics_are_declared<T, N>);
    if (!is_in_kernel()) return update_at_owner(view.slice, index, next);
#endif
    location<T> own;
    if (has_simple_views()) {
      own.address = reinterpret_cast<std::uint64_t>(simple_pointer());
    } else if (!is_own(own.address)) {
      own = elsewhere();
    }
    if (view.has_atomics == 0) {
      apse::detail::halt(0,
                         "global view: this place has no atomics on some part of the array, and "
                         "the library that made the view did not know that it needs them");
    }
    if (has_simple_views() || view.copies == 1) return own.update(operation, apply);
    // The first replica decides. Flipped bits reach the others in any order, with the same result.
    operation.fetches = true;
    const T held = copy_of<T>(own.address, 0).update(operation, [&](T* word) {
      // A GPU's own atomics may round otherwise than next().
      return std::is_integral_v<T> ? apply(word) : kernel::atomic_change<T, system>(word, next);
    });
    const bits flipped = apse::detail::bits_of(held) ^ apse::detail::bits_of(next(held));
    for (std::int64_t copy = 1; copy < view.copies; ++copy) {
      copy_of<bits>(own.address, copy).update({APSE_REQUEST_XOR, flipped}, [=](bits* word) {
        return kernel::atomic_xor<bits, system>(word, flipped);
      });
    }
    return held;
  }

  [[nodiscard]] APSE_KERNEL apse_place owner() const {
#ifndef APSE_DETAIL_ON_DEVICE
    if (!is_in_kernel()) return locate(view.slice, index, APSE_READ).place;
#endif
    return find().part->place;
  }

  // These take copies, so that a kernel's view can stay in registers.
  [[gnu::cold, gnu::noinline]] static T get(apse_dist_slice slice, point<N> at) {
    std::array<std::byte, sizeof(T)> bytes;  // NOLINT(*-member-init): all are written
    check(apse_get(bytes.data(), locate(slice, at, APSE_READ), sizeof(T)));
    return std::bit_cast<T>(bytes);
  }
  [[gnu::cold, gnu::noinline]] static void put(apse_dist_slice slice, point<N> at, T value) {
    check(apse_dist_put(&slice, at.coordinates, std::addressof(value)));
  }

 private:
  using bits = apse::detail::atomic_bits<T>;

  /// On the CPU. An unbound view halts a played GPU's kernel, as it would a real one's.
  [[nodiscard]] bool is_in_kernel() const {
    return apse::detail::plays_a_gpu() || view.binding == APSE_BOUND_FOR_HOST;
  }

  APSE_KERNEL void require(bool is_bound, bool has_index) const {
    if (!is_bound || (kChecks && !has_index))
      refuse_access(is_bound, index, read_ranges<N>(view.slice.selection.ranges));
  }

  /// What is_own() and find() come to for a simple view.
  [[nodiscard]] APSE_KERNEL T* simple_pointer() const {
    using word = typename simple_index<N>::word;
    std::uint64_t address = view.origin;
    bool is_inside = true;
    for (int d = 0; d < N; ++d) {
      const word distance = static_cast<word>(index[d]) - static_cast<word>(view.first[d]);
      is_inside &= distance < static_cast<word>(view.count[d]);
      is_inside &= index[d] == static_cast<std::make_signed_t<word>>(index[d]);
      word pitch = 0;  // After a cast, the compiler would still multiply the upper half.
      __builtin_memcpy(&pitch, &view.pitch[d], sizeof pitch);
      address += std::uint64_t{distance} * pitch;
    }
    if (!is_inside) [[unlikely]]
      address = simple_address_elsewhere();
    return static_cast<T*>(apse_global_pointer(address));
  }
  [[nodiscard]] APSE_KERNEL std::uint64_t simple_address_elsewhere() const {
    const apse::domain<N> all = read_ranges<N>(view.slice.selection.ranges);
    require(view.is_simple != 0, apse::detail::has_index</*kIsDense=*/true>(all, index));
    simple_index<N> narrow{};
    for (int d = 0; d < N; ++d)
      narrow.each[d] = static_cast<typename simple_index<N>::word>(index[d]);
    return search_blocks(view.table, static_cast<std::uint32_t>(view.first_part), narrow);
  }

  [[nodiscard]] APSE_KERNEL found_element find() const {
    require(view.binding != APSE_UNBOUND, apse_global_has(&view, N, index.coordinates) != 0);
    const found_element found = search_table(view.table, apse_global_parts(&view) + view.first_part,
                                             apse_global_axes(&view), index);
    return {found.part, found.address + apse_global_fixed(&view, N, found.part)};
  }

  template <class Word>
  APSE_KERNEL location<Word> in_part(const apse_global_part* part, std::uint64_t address) const {
    return {address, part->is_remote != 0 ? view.queue : 0, apse_global_route(&view, part)};
  }
  APSE_KERNEL bool is_own(std::uint64_t& address) const {
    return apse_global_is_own(&view, N, index.coordinates, &address) != 0;
  }
  /// It finds an element of the own box too.
  [[nodiscard]] APSE_KERNEL location<T> elsewhere() const {
    const found_element found = find();
    return in_part<T>(found.part, found.address);
  }
  template <class Word>
  APSE_KERNEL location<Word> copy_of(std::uint64_t address, std::int64_t copy) const {
    return in_part<Word>(apse_global_parts(&view) + copy, apse_global_copy(&view, address, copy));
  }

  [[gnu::cold, gnu::noinline]] static apse_ptr locate(apse_dist_slice slice, point<N> at,
                                                      apse_access access) {
    apse_ptr found{};
    check(apse_dist_get_element(&slice, at.coordinates, access, &found));
    return found;
  }

  template <class Next>
  [[gnu::cold, gnu::noinline]] static T update_at_owner(apse_dist_slice slice, point<N> at,
                                                        Next next) {
    constexpr apse_type type = apse::detail::type_of<bits>();
    const apse_ptr word = locate(slice, at, APSE_WRITE);
    bits held = 0;
    check(apse_atomic_load(type, word, &held));
    for (bits expected = ~held; held != expected;) {
      expected = held;
      const bits desired = apse::detail::bits_of(next(std::bit_cast<T>(expected)));
      check(apse_atomic_compare_swap(type, word, &expected, &desired, &held));
    }
    return std::bit_cast<T>(held);
  }
};

}  // namespace apse::dist::detail
