// Every kind of memory that a copy can touch.
#pragma once

#include <vector>

#include "tests/support/runtime_test.hpp"

namespace apse::test {

inline apse_ptr allocate_pageable(std::size_t bytes) {
  const apse_alloc_options options{sizeof(options), 0, APSE_ALLOC_PAGEABLE, 0};
  apse_ptr block{};
  check(apse_alloc_with(host, bytes, &options, &block));
  return block;
}

/// Ordinary, pageable, page-locked, and that of two GPUs. `backing` holds the first.
inline std::vector<apse_ptr> one_of_each_kind(Bytes& backing) {
  const std::size_t bytes = backing.size();
  return {ordinary(backing.data()), allocate_pageable(bytes), allocate(host, bytes),
          allocate(gpu(0), bytes), allocate(gpu(1), bytes)};
}

}  // namespace apse::test
