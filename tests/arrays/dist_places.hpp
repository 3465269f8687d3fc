// Lists of places for the tests of distributed arrays, which also run in jobs of several locales.
#pragma once

#include <apse/dist/domain.hpp>

#include <vector>

#include "tests/arrays/random_shapes.hpp"
#include "tests/support/runtime_test.hpp"

namespace apse::test {

/// `count` GPUs of the job, counting round.
inline std::vector<place> some_gpus(std::size_t count) {
  const std::vector<place> gpus = all_gpus();
  std::vector<place> chosen;
  while (chosen.size() < count) chosen.push_back(gpus[chosen.size() % gpus.size()]);
  return chosen;
}

/// Hosts and GPUs of any locale, some of them twice.
inline std::vector<place> any_places(Dice& dice) {
  std::vector<place> places(static_cast<std::size_t>(dice.between(1, 8)));
  for (place& where : places) {
    const place host_there{static_cast<int>(dice.between(0, locale_count() - 1)), APSE_HOST};
    const auto gpu_there = static_cast<int>(dice.between(0, host_there.gpu_count() - 1));
    where = dice.one_in(3) ? host_there : host_there.gpu(gpu_there);
  }
  return places;
}

template <int N>
dist::domain<N> any_distribution(Dice& dice, const domain<N>& indices) {
  const std::vector<place> places = any_places(dice);
  if (dice.one_in(5)) return dist::replicated(indices, places);
  return dice.one_in(3) ? dist::cyclic(indices, places) : dist::block(indices, places);
}

}  // namespace apse::test
