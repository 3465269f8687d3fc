// An all-gather among a job's processes on one node, which needs no MPI.
#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "comm/local_job.hpp"

namespace apse::impl::comm {

/// Every local process brings a note, and gets all the notes by local rank. A job may meet any
/// number of times. Throws APSE_ERR_STATE if someone is still missing after `patience`, or has
/// given up waiting.
std::vector<std::string> meet(const LocalJob& job, const std::string& note,
                              std::chrono::milliseconds patience);

/// Files the note of a meeting's message under its rank, and returns that. Throws APSE_ERR_STATE.
int file_note(const std::string& message, std::vector<std::string>& notes);

}  // namespace apse::impl::comm
