// The C++20 frontend of Apse. It uses the public C ABI and nothing else.
//
// Unless a function says otherwise it is thread-safe, and it fails by throwing apse::error.
#pragma once

#include <apse/apse.h>

#include <apse/algorithm.hpp>
#include <apse/array.hpp>
#include <apse/assert.hpp>
#include <apse/atomic.hpp>
#include <apse/batch.hpp>
#include <apse/coforall.hpp>
#include <apse/collective.hpp>
#include <apse/counters.hpp>
#include <apse/domain.hpp>
#include <apse/error.hpp>
#include <apse/event.hpp>
#include <apse/forall.hpp>
#include <apse/future.hpp>
#include <apse/global_ptr.hpp>
#include <apse/graph.hpp>
#include <apse/kernel_atomic.hpp>
#include <apse/object.hpp>
#include <apse/on.hpp>
#include <apse/place.hpp>
#include <apse/pool.hpp>
#include <apse/range.hpp>
#include <apse/run.hpp>
#include <apse/slice.hpp>
#include <apse/timestamp.hpp>
#include <apse/trace.hpp>
#include <apse/view.hpp>
#include <apse/wire.hpp>
