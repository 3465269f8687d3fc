// What one locale can ask of another.
#pragma once

#include "comm/world.hpp"

namespace apse::impl {

class Runtime;

/// Numbers from 200 are left to tests.
namespace service {
inline constexpr comm::Service kGpuInfo{0};
inline constexpr comm::Service kPeerAccess{1};
inline constexpr comm::Service kPoolStats{2};
inline constexpr comm::Service kExecution{100};
}  // namespace service

/// Offers all of them, before serving starts. Handlers may use current_task(), which is their
/// server thread's, and have all returned before the runtime winds down.
void offer_services(Runtime& runtime, comm::World& world);

}  // namespace apse::impl
