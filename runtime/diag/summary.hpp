// What APSE_SUMMARY prints.
#pragma once

#include <string>

#include "runtime/diag/habits.hpp"

namespace apse::impl {

class Runtime;

/// This locale's counters, and advice. Whole lines.
std::string summary_text(Runtime& runtime, const Habits& habits);

}  // namespace apse::impl
