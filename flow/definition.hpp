// A job as the program has described it. Nothing in it has been checked.
#pragma once

#include <apse/flow/job.hpp>
#include <array>
#include <cstdint>
#include <deque>
#include <functional>
#include <optional>
#include <string>
#include <typeinfo>
#include <vector>

namespace apse::flow::engine {

inline constexpr std::array kVersions{version::cpu, version::gpu};

/// One T for each version.
template <class T>
struct ByVersion {
  T& operator[](version which) { return which == version::cpu ? cpu : gpu; }
  const T& operator[](version which) const { return which == version::cpu ? cpu : gpu; }

  T cpu{};
  T gpu{};
};

/// A name that may end in "@cpu" or "@gpu".
struct Label {
  /// `context` says where it was written.
  static Label parse(std::string_view text, std::string_view context);

  std::string name;
  std::optional<version> only;
};

struct Parameter {
  std::string name;
  detail::scalar value;
};

using Comparer = std::function<void(comparison&, const void* cpu, const void* gpu)>;

struct UsersComparison {
  const std::type_info* type;
  Comparer compare;
};

struct Module {
  std::string name;
  ByVersion<std::optional<detail::function>> versions{};
  std::vector<std::string> labels{};
  std::vector<Parameter> parameters{};
  device where = device::automatic;
  bool is_per_run = false;
  bool is_validated = true;
  tolerance allowed{};
  std::vector<UsersComparison> comparisons{};
};

struct Source {
  std::string name;
  detail::port output;
  std::function<detail::product(std::int64_t)> pull;
};

struct Rule {
  const std::type_info* type;
  std::function<device(const void*)> choose;
};

/// A setting from a file or the command line.
struct Assignment {
  std::string module;  ///< Empty for the job.
  std::string key;
  detail::scalar value;
  std::string origin;
};

struct Definition {
  options defaults;
  std::vector<Source> sources{};
  std::deque<Module> modules{};  ///< flow::module_builder points into it.
  std::optional<Rule> rule{};
  std::vector<Assignment> assignments{};
};

}  // namespace apse::flow::engine
