#include "base/growable_struct.hpp"

#include <span>

#include "base/units.hpp"

namespace apse::impl {

void check_struct_size(std::size_t size, const char* name) {
  if (size < sizeof(size) || size > 4 * KiB) {
    fail(APSE_ERR_INVALID, "`{}->size` is {}; set it to the size of the struct", name, size);
  }
}

void check_unknown_fields(const void* from, std::size_t known, std::size_t size, const char* name) {
  const std::span bytes{static_cast<const std::byte*>(from), size};
  const auto is_set = [](std::byte byte) { return byte != std::byte{0}; };
  if (size > known && std::ranges::any_of(bytes.subspan(known), is_set)) {
    fail(APSE_ERR_UNSUPPORTED, "`{}` sets fields that Apse {} does not know", name,
         APSE_VERSION_STRING);
  }
}

}  // namespace apse::impl
