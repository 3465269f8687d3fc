// HPC Challenge's RandomAccess, by Koester and Lucas, on a table that spans all GPUs of the job.
#pragma once

#include <cstdint>

namespace gups {

inline constexpr int kMaxLogSize = 48;

struct Outcome {
  std::uint64_t updates;
  double seconds;
  std::uint64_t checksum;  ///< The sum of (2i + 1) * table[i] after the updates.
  std::uint64_t errors;    ///< Words that a serial repetition of the updates does not restore.
};

/// For a table of 2^log_size words. Every locale calls it, and gets the same outcome.
Outcome run(int log_size);

}  // namespace gups
