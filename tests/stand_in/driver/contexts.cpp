// Primary contexts, and the green contexts that split them.
#include <algorithm>

#include "tests/stand_in/driver/state.hpp"

namespace stand_in {
namespace {

CUcontext context_of(Device* device) { return reinterpret_cast<CUcontext>(device); }

Device& device_of(CUcontext context) {
  for (Device& device : state().devices) {
    if (context_of(&device) == context && device.retains > 0) return device;
  }
  throw Rejection{CUDA_ERROR_INVALID_CONTEXT, "the context is not live"};
}

void release_primary(Device& device) {
  require(device.retains > 0, CUDA_ERROR_INVALID_CONTEXT, "the context was not retained");
  if (--device.retains == 0) device.enabled_peers.clear();
}

CUdevResource resource_of(unsigned sm_count) {
  CUdevResource resource{};
  resource.type = sm_count > 0 ? CU_DEV_RESOURCE_TYPE_SM : CU_DEV_RESOURCE_TYPE_INVALID;
  resource.sm.smCount = sm_count;
  return resource;
}

void require_sms(CUdevResourceType type) {
  require(type == CU_DEV_RESOURCE_TYPE_SM, CUDA_ERROR_INVALID_RESOURCE_TYPE, "these are not SMs");
}

}  // namespace

std::vector<Device*>& context_stack() {
  // Never destroyed, as a thread may call the driver from its last destructors.
  static auto* const by_thread = new std::deque<std::vector<Device*>>;
  thread_local std::vector<Device*>& stack = by_thread->emplace_back();
  return stack;
}

Device& current_device() {
  require(!context_stack().empty(), CUDA_ERROR_INVALID_CONTEXT, "no context is current");
  Device& device = *context_stack().back();
  require(device.retains > 0, CUDA_ERROR_CONTEXT_IS_DESTROYED, "the context was released");
  return device;
}

extern "C" {

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice ordinal) {
  return serve([&] {
    ++device_at(ordinal).retains;
    *context = context_of(&device_at(ordinal));
  });
}

CUresult cuDevicePrimaryCtxRelease(CUdevice ordinal) {
  return serve([&] { release_primary(device_at(ordinal)); });
}

CUresult cuCtxGetCurrent(CUcontext* context) {
  return serve(
      [&] { *context = context_stack().empty() ? nullptr : context_of(context_stack().back()); });
}

CUresult cuCtxGetDevice(CUdevice* ordinal) {
  return serve([&] {
    const auto& devices = state().devices;
    *ordinal = static_cast<int>(std::ranges::find(devices, current_device().card, &Device::card) -
                                devices.begin());
  });
}

CUresult cuCtxPushCurrent(CUcontext context) {
  return serve([&] { context_stack().push_back(&device_of(context)); });
}

CUresult cuCtxPopCurrent(CUcontext* context) {
  return serve([&] {
    require(!context_stack().empty(), CUDA_ERROR_INVALID_CONTEXT, "no context is current");
    if (context != nullptr) *context = context_of(context_stack().back());
    context_stack().pop_back();
  });
}

CUresult cuCtxEnablePeerAccess(CUcontext peer_context, unsigned flags) {
  return answer([&] {
    Device& device = current_device();
    const Device& peer = device_of(peer_context);
    require(flags == 0, CUDA_ERROR_INVALID_VALUE, "the flags are not 0");
    require(&peer != &device, CUDA_ERROR_INVALID_CONTEXT, "the peer is the current context");
    require(device.can_reach(peer.card), CUDA_ERROR_PEER_ACCESS_UNSUPPORTED, "they are not peers");
    if (!has_room_for_peer(device, peer.card)) return CUDA_ERROR_TOO_MANY_PEERS;
    return device.enabled_peers.insert(peer.card).second ? CUDA_SUCCESS
                                                         : CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED;
  });
}

CUresult cuCtxDisablePeerAccess(CUcontext peer) {
  return serve([&] {
    require(current_device().enabled_peers.erase(device_of(peer).card) == 1,
            CUDA_ERROR_PEER_ACCESS_NOT_ENABLED, "it was not enabled");
  });
}

CUresult cuDeviceGetDevResource(CUdevice ordinal, CUdevResource* resource, CUdevResourceType type) {
  return serve([&] {
    require_sms(type);
    *resource = resource_of(device_at(ordinal).sm_count());
  });
}

// Groups are rounded up as on compute capability 9.0.
CUresult cuDevSmResourceSplitByCount(CUdevResource* groups, unsigned* count,
                                     const CUdevResource* whole, CUdevResource* remainder,
                                     unsigned flags, unsigned least) {
  return serve([&] {
    require_sms(whole->type);
    require(least <= whole->sm.smCount, CUDA_ERROR_INVALID_VALUE, "there are not that many SMs");
    constexpr unsigned ignore_coscheduling = 1;  // The headers of CUDA 12.4 have no name for it.
    const unsigned step = (flags & ignore_coscheduling) != 0 ? 2 : 8;
    const unsigned size = (std::max(least, 1U) + step - 1) / step * step;
    const unsigned possible = whole->sm.smCount / size;
    *count = groups != nullptr ? std::min(*count, possible) : possible;
    if (groups != nullptr) std::fill_n(groups, *count, resource_of(size));
    if (remainder != nullptr) *remainder = resource_of(whole->sm.smCount - *count * size);
  });
}

CUresult cuDevResourceGenerateDesc(CUdevResourceDesc* description, CUdevResource* resources,
                                   unsigned count) {
  return serve([&] {
    require(count == 1, CUDA_ERROR_INVALID_VALUE, "the stand-in describes one resource at a time");
    require_sms(resources->type);
    *description = state().descriptions.add(resources->sm.smCount);
  });
}

CUresult cuGreenCtxCreate(CUgreenCtx* context, CUdevResourceDesc description, CUdevice ordinal,
                          unsigned flags) {
  return serve([&] {
    Device& device = device_at(ordinal);
    require(flags == CU_GREEN_CTX_DEFAULT_STREAM, CUDA_ERROR_INVALID_VALUE,
            "CU_GREEN_CTX_DEFAULT_STREAM is required");
    require(state().descriptions.at(description) <= device.sm_count(), CUDA_ERROR_INVALID_VALUE,
            "the device has fewer SMs");
    ++device.retains;
    ++state().counts.green_contexts;
    *context = state().green_contexts.add(&device);
  });
}

CUresult cuCtxFromGreenCtx(CUcontext* context, CUgreenCtx green) {
  return serve([&] {
    state().green_contexts.at(green);
    *context = reinterpret_cast<CUcontext>(green);  // Nothing may make it current.
  });
}

CUresult cuGreenCtxDestroy(CUgreenCtx context) {
  return serve([&] {
    for (const auto& [handle, stream] : state().streams.all()) {
      require(stream->green_context != context, CUDA_ERROR_INVALID_VALUE,
              "its streams must be destroyed first");
    }
    release_primary(*state().green_contexts.at(context));
    state().green_contexts.remove(context);
  });
}

}  // extern "C"
}  // namespace stand_in
