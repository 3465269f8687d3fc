// What a module can learn about its item and its inputs.
#pragma once

#include <apse/base.h>

#include <apse/place.hpp>

#include <cstdint>
#include <string>

namespace apse::flow {

/// One of a module's two functions.
enum class version : std::uint8_t { cpu, gpu };

[[nodiscard]] constexpr const char* to_string(version which) {
  return which == version::cpu ? "cpu" : "gpu";
}

/// What made a product. Copying the product to the other side does not change it.
struct provenance {
  std::string module;
  flow::version version = flow::version::cpu;
  apse_backend backend = APSE_BACKEND_CPU;
  place device;      ///< A host for a CPU version.
  std::string card;  ///< Empty for a CPU version.
};

/// An input with its provenance. A module takes `made<T>` in place of `const T&`.
template <class T>
class made {
 public:
  made(const T& product, const provenance& origin) : product_{&product}, origin_{&origin} {}

  const T& operator*() const { return *product_; }
  const T* operator->() const { return product_; }
  [[nodiscard]] const provenance& origin() const { return *origin_; }

 private:
  const T* product_;
  const provenance* origin_;
};

/// A module that takes one of these is told which item it is working on.
struct item {
  std::int64_t number;  ///< From 0, and unique among all locales.
};

}  // namespace apse::flow
