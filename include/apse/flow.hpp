// Flows: independent items pushed through a graph of modules, each on a GPU or on the CPU.
//
// Link with Apse::flow.
#pragma once

#include <apse/flow/comparison.hpp>
#include <apse/flow/job.hpp>
#include <apse/flow/later.hpp>
#include <apse/flow/provenance.hpp>
#include <apse/flow/report.hpp>
