#include "runtime/remote/endpoint.hpp"

#include "runtime/process/task.hpp"

namespace apse::impl {

Endpoint resolve(Task& task, const char* role, apse_ptr at, std::size_t bytes) {
  const Runtime& runtime = task.runtime;
  const PlacedRange placed{at.place, checked_range(role, at.addr, bytes)};
  if (!runtime.is_remote(at.place)) {
    return {placed, runtime.pools().locate(role, runtime.sublocale_of(at.place), at.addr, bytes)};
  }
  return {placed, std::nullopt};
}

Endpoint resolve(Task& task, const char* role, const void* at, std::size_t bytes) {
  const Located memory = task.runtime.pools().locate(role, std::nullopt, address_of(at), bytes);
  return {{{task.runtime.locale(), memory.sublocale()}, memory.range}, memory};
}

}  // namespace apse::impl
