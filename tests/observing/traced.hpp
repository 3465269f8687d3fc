// Reading back a trace.
#pragma once

#include <gtest/gtest.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

namespace apse::test {

using Json = nlohmann::json;

/// A file of this test and process, which it removes.
class Traced {
 public:
  Traced() = default;
  Traced(const Traced&) = delete;
  Traced& operator=(const Traced&) = delete;
  ~Traced() { unlink(path.c_str()); }

  /// Throws unless it is JSON.
  [[nodiscard]] Json read() const { return Json::parse(std::ifstream{path}); }

  /// Those whose field `key` is `value`, by their start.
  [[nodiscard]] std::vector<Json> events(const char* key, const Json& value) const {
    auto all = read().at("traceEvents").get<std::vector<Json>>();
    std::erase_if(all, [&](const Json& event) { return event.value(key, Json{}) != value; });
    std::ranges::stable_sort(all, {}, [](const Json& event) { return event.value("ts", 0.0); });
    return all;
  }
  [[nodiscard]] std::vector<Json> named(const Json& name) const { return events("name", name); }

  const std::string path = ::testing::TempDir() + "Apse Trace " + std::to_string(getpid());
};

inline double start_of(const Json& event) { return event.at("ts"); }
inline double end_of(const Json& event) { return start_of(event) + event.at("dur").get<double>(); }

}  // namespace apse::test
