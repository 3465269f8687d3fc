#include "runtime/remote/services.hpp"

#include "runtime/remote/execution.hpp"
#include "runtime/remote/inquiry.hpp"

namespace apse::impl {

void offer_services(Runtime& runtime, comm::World& world) {
  offer_inquiries(runtime, world);
  offer_execution(world);
}

}  // namespace apse::impl
