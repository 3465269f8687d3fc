#include "runtime/remote/endpoint.hpp"

#include "runtime/process/task.hpp"
#include "runtime/remote/mappings.hpp"

namespace apse::impl {

Endpoint resolve(Task& task, const char* role, apse_ptr at, std::size_t bytes,
                 std::optional<int> gpu) {
  const Runtime& runtime = task.runtime;
  const PlacedRange placed{at.place, checked_range(role, at.addr, bytes)};
  if (!runtime.is_remote(at.place)) {
    return {placed, runtime.pools().locate(role, runtime.sublocale_of(at.place), at.addr, bytes)};
  }
  return {placed, reach(task, at, bytes, role, gpu)};
}

Endpoint resolve(Task& task, const char* role, const void* at, std::size_t bytes,
                 std::optional<int> /*gpu*/) {
  const Located memory = task.runtime.pools().locate(role, std::nullopt, address_of(at), bytes);
  return {{{task.runtime.locale(), memory.sublocale()}, memory.range}, memory};
}

std::optional<int> local_gpu_of(const Task& task, apse_ptr at) {
  if (at.place.locale != task.runtime.locale() || at.place.sublocale == APSE_HOST) return {};
  return at.place.sublocale;
}

std::optional<int> local_gpu_of(const Task& task, const void* at) {
  const std::optional<Located> holder = task.runtime.pools().holder_of(address_of(at));
  return holder && holder->on_device() ? std::optional{holder->space.index} : std::nullopt;
}

}  // namespace apse::impl
