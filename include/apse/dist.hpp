// Arrays and work that are spread over the places of a job.
#pragma once

#include <apse/apse.hpp>
#include <apse/dist/algorithm.hpp>
#include <apse/dist/array.hpp>
#include <apse/dist/domain.hpp>
#include <apse/dist/forall.hpp>
#include <apse/dist/gather.hpp>
#include <apse/dist/global_view.hpp>
#include <apse/dist/graph.hpp>
#include <apse/dist/halo.hpp>
#include <apse/dist/operands.hpp>
#include <apse/dist/scalar.hpp>
#include <apse/dist/shared_minimum.hpp>
#include <apse/dist/slice.hpp>
#include <apse/dist/teams.hpp>
#include <apse/dist/vector.hpp>
#include <apse/dist/work_pool.hpp>
#include <apse/expression.hpp>
