#include "runtime/remote/functions.hpp"

#include <mutex>
#include <shared_mutex>
#include <unordered_map>

#include "base/failure.hpp"

namespace apse::impl {
namespace {

struct FunctionTable {
  std::shared_mutex mutex;
  std::unordered_map<std::uint64_t, apse_body> by_id;
};

// Never destroyed: a locale may still be serving as its static objects go.
FunctionTable& function_table() {
  static auto* const table = new FunctionTable;
  return *table;
}

}  // namespace

// All locales run one program and one library, so their hashes agree.
apse_function register_function(std::string_view name, apse_body body) {
  const std::uint64_t id = std::hash<std::string_view>{}(name);
  FunctionTable& table = function_table();
  const std::lock_guard lock{table.mutex};
  if (table.by_id.try_emplace(id, body).first->second != body) {
    fail(APSE_ERR_STATE, "another function is registered as {}", name);
  }
  return {id};
}

apse_body find_function(apse_function function) {
  FunctionTable& table = function_table();
  const std::shared_lock lock{table.mutex};
  const auto found = table.by_id.find(function.id);
  if (found == table.by_id.end()) {
    fail(
        APSE_ERR_INVALID,
        "no function with the id {:#x} is registered; register it on every locale before apse_init",
        function.id);
  }
  return found->second;
}

}  // namespace apse::impl
