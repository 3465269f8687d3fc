#pragma once

#include <nlohmann/json.hpp>

#include <string>

namespace bench {

/// Keeps its keys in order, and so the baselines too.
using Json = nlohmann::ordered_json;

/// A driver's message need not be UTF-8.
inline std::string json_text(const Json& json) {
  return json.dump(2, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace) + '\n';
}

}  // namespace bench
