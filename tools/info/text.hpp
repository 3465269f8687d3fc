// The survey, for people.
#pragma once

#include "survey.hpp"

namespace info {

void print_text(const Survey& survey);

}  // namespace info
