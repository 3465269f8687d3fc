// What a run of a job has done, on all locales together.
#pragma once

#include <apse/base.h>

#include <apse/flow/comparison.hpp>
#include <apse/flow/provenance.hpp>
#include <apse/place.hpp>

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <typeinfo>
#include <utility>
#include <vector>

namespace apse::flow {

/// Why an item did not get to the end.
struct failure {
  std::int64_t item = 0;
  std::string module;
  apse_status status = APSE_ERR_USER;
  std::string message;
};

struct module_counts {
  std::int64_t cpu_runs = 0;
  std::int64_t gpu_runs = 0;
  std::int64_t uploads = 0;  ///< Of its products, however many buffers they have.
  std::int64_t downloads = 0;
  std::int64_t validated_items = 0;
  std::int64_t differing_items = 0;
  std::int64_t compared_values = 0;
  std::int64_t differing_values = 0;
};

struct module_report : module_counts {
  std::string name;
  std::optional<difference> first_difference;  ///< In the item with the lowest number.
};

struct gpu_report {
  place where;
  std::string backend;
  std::string driver;
  std::string card;
  std::string pci_id;
  std::int32_t parts = 1;  ///< How many sublocales of its locale share the card.
  std::int64_t items = 0;  ///< That had work here.
};

namespace detail {

/// The parts in which a monitor's results are kept.
enum class share : std::uint8_t { cpu, gpu, validated_cpu, validated_gpu, total };

constexpr share share_of(version which, bool is_validated) {
  return static_cast<share>(static_cast<int>(which) + (is_validated ? 2 : 0));
}

struct monitor_results {
  const std::type_info* type = nullptr;
  std::map<share, std::shared_ptr<void>> shares;
};

}  // namespace detail

/// The same on every locale. Asking for an unknown name or the wrong type throws apse::error.
struct report {
  static constexpr std::size_t most_failures = 100;

  std::int64_t items = 0;  ///< That the sources gave, with those that were dropped or failed.
  std::int64_t dropped = 0;
  std::int64_t failed = 0;
  std::vector<failure> failures;  ///< The first few, by item.
  std::vector<module_report> modules;
  std::vector<gpu_report> gpus;
  std::string summary;  ///< All of this and the job's settings, as JSON.

  [[nodiscard]] const module_report& operator[](std::string_view module) const;

  /// What a monitor has accumulated.
  template <class T>
  [[nodiscard]] const T& total(std::string_view monitor) const {
    return result<T>(monitor, detail::share::total);
  }
  /// The part of that for which this version made the monitor's first input.
  template <class T>
  [[nodiscard]] const T& made_by(std::string_view monitor, version which) const {
    return result<T>(monitor, detail::share_of(which, /*is_validated=*/false));
  }
  /// What it has accumulated from the validated items, with one version of itself and its inputs.
  template <class T>
  [[nodiscard]] const T& validated(std::string_view monitor, version which) const {
    return result<T>(monitor, detail::share_of(which, /*is_validated=*/true));
  }

  [[nodiscard]] std::optional<difference> first_difference() const;

  /// Throws apse::error if an item failed or validation found a difference, and describes the
  /// first.
  void expect_success() const;

  std::map<std::string, detail::monitor_results, std::less<>> monitors;

 private:
  template <class T>
  const T& result(std::string_view monitor, detail::share part) const {
    return *static_cast<const T*>(find_result(monitor, part, typeid(T)));
  }
  const void* find_result(std::string_view monitor, detail::share part,
                          const std::type_info& type) const;
};

}  // namespace apse::flow
