#include "instance.hpp"

#include <charconv>
#include <cstddef>

namespace pfsp {
namespace {

struct Published {
  std::int64_t seed;
  Time optimum;
};

/// All have 20 jobs; the first ten have 5 machines, and the others 10.
constexpr std::array<Published, 20> kPublished{
    {{873654221, 1278}, {379008056, 1359},  {1866992158, 1081}, {216771124, 1293},
     {495070989, 1235}, {402959317, 1195},  {1369363414, 1234}, {2021925980, 1206},
     {573109518, 1230}, {88325120, 1108},   {587595453, 1582},  {1401007982, 1659},
     {873136276, 1496}, {268827376, 1377},  {1634173168, 1419}, {691823909, 1397},
     {73807235, 1484},  {1273398721, 1538}, {2065119309, 1593}, {1672900551, 1591}}};

}  // namespace

Time makespan(const Instance& instance, const Order& order) {
  ByMachine done{};
  for (const unsigned job : order) append(instance, done, job);
  return done[instance.machines - 1];
}

Instance generate(unsigned jobs, unsigned machines, std::int64_t seed) {
  constexpr std::int64_t kModulus = 2'147'483'647;
  Instance instance{jobs, machines};
  for (unsigned k = 0; k < machines; ++k) {
    for (unsigned job = 0; job < jobs; ++job) {
      seed = 16807 * seed % kModulus;
      instance.times[job][k] = static_cast<Time>(1 + 99 * seed / kModulus);
    }
  }
  return instance;
}

std::optional<Benchmark> taillard(std::string_view name) {
  if (name.starts_with("ta")) name.remove_prefix(2);
  std::size_t number = 0;
  const char* const end = std::from_chars(name.begin(), name.end(), number).ptr;
  if (end != name.end() || number < 1 || number > kPublished.size()) return std::nullopt;
  const auto [seed, optimum] = kPublished[number - 1];
  return Benchmark{number, generate(20, number <= 10 ? 5 : 10, seed), optimum};
}

}  // namespace pfsp
