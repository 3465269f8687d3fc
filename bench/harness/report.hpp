// Results, for people and for programs.
#pragma once

#include <string>
#include <vector>

#include "harness/machine.hpp"
#include "harness/result.hpp"

namespace bench {

void print_heading(const Machine& machine, bool quick);
void print_result(const Result& result);
void print_summary(const std::vector<Result>& results);

std::string json_report(const Machine& machine, bool quick, const std::vector<Result>& results);

}  // namespace bench
