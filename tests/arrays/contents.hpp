// Reads any array or slice back.
#pragma once

#include <apse/array.hpp>
#include <apse/on.hpp>

#include <type_traits>
#include <vector>

namespace apse::test {

/// In C's order. The task must be on a host.
template <class Elements>
std::vector<typename Elements::value_type> contents(const Elements& elements) {
  // NOLINTNEXTLINE(performance-unnecessary-copy-initialization): the copy lives here
  const array<typename Elements::value_type, Elements::rank> copy = elements;
  return {copy.begin(), copy.end()};
}

}  // namespace apse::test
