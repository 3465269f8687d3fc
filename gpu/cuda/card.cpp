#include "gpu/cuda/card.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <cstddef>

#include "base/failure.hpp"
#include "base/scope_exit.hpp"

namespace apse::impl::gpu::cuda {
namespace {

/// How many streams can be created later without waiting for running kernels.
constexpr std::size_t kRoomForStreams = 256;
/// CU_DEV_SM_RESOURCE_SPLIT_IGNORE_SM_COSCHEDULING, which the headers of CUDA 12.4 lack.
constexpr unsigned kIgnoreCoscheduling = 1;

}  // namespace

Card OpenCard::describe(int ordinal) {
  const Driver& cu = driver();
  CUdevice device{};
  cu.DeviceGet(&device, ordinal);
  std::array<char, 256> name{};
  std::array<char, 32> pci_id{};
  std::size_t memory = 0;
  int units = 0;
  cu.DeviceGetName(name.data(), name.size(), device);
  cu.DeviceTotalMem(&memory, device);
  cu.DeviceGetAttribute(&units, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, device);
  // Without a PCI id, only NUMA placement is lost.
  cu.DeviceGetPCIBusId.unchecked(pci_id.data(), pci_id.size(), device);
  for (char& letter : pci_id) letter = static_cast<char>(std::tolower(letter));
  CUuuid uuid{};
  cu.DeviceGetUuid(&uuid, device);
  return {
      name.data(), pci_id.data(), memory, units, {std::begin(uuid.bytes), std::end(uuid.bytes)}};
}

OpenCard::OpenCard(int ordinal) : ordinal_{ordinal} {
  cu_.DeviceGet(&device_, ordinal);
  cu_.DevicePrimaryCtxRetain(&context_, device_);
}

OpenCard::~OpenCard() {
  for (CUgreenCtx part : parts_) cu_.GreenCtxDestroy.unchecked(part);
  cu_.DevicePrimaryCtxRelease.unchecked(device_);
}

bool OpenCard::can_reach(int other) const {
  CUdevice peer{};
  cu_.DeviceGet(&peer, other);
  int can = 0;
  cu_.DeviceCanAccessPeer(&can, device_, peer);
  return can != 0;
}

bool OpenCard::has_native_atomics(int other) const {
  CUdevice peer{};
  cu_.DeviceGet(&peer, other);
  int has = 0;
  cu_.DeviceGetP2PAttribute(&has, CU_DEVICE_P2P_ATTRIBUTE_NATIVE_ATOMIC_SUPPORTED, device_, peer);
  return has != 0;
}

bool OpenCard::enable_peer(const OpenCard& peer) const {
  const CurrentContext current = enter();
  const CUresult result = cu_.CtxEnablePeerAccess.unchecked(peer.context_, 0);
  if (result != CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED) cu_.CtxEnablePeerAccess.check(result);
  return result == CUDA_SUCCESS;
}

void OpenCard::disable_peer(const OpenCard& peer) const {
  const CurrentContext current = enter();
  cu_.CtxDisablePeerAccess(peer.context_);
}

int OpenCard::attribute(CUdevice_attribute which) const {
  int value = 0;
  return cu_.DeviceGetAttribute.unchecked(&value, which, device_) == CUDA_SUCCESS ? value : 0;
}

int OpenCard::split(int parts) {
  const CurrentContext current = enter();
  make_room_for_streams();
  const int units = attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
  if (parts == 1) return units;
  if (cu_.GreenCtxStreamCreate.address == nullptr) {
    fail(APSE_ERR_UNSUPPORTED, "splitting a card into sublocales needs a CUDA 12.5 driver");
  }

  CUdevResource whole{};
  cu_.DeviceGetDevResource(device_, &whole, CU_DEV_RESOURCE_TYPE_SM);
  std::vector<CUdevResource> groups(static_cast<std::size_t>(parts));
  // The driver rounds a group's size up, so ask for less until enough groups come back. Giving up
  // large thread block clusters lets it cut finer: three parts of 132 SMs get 44 each, not 40.
  for (int size = units / parts; size > 0; --size) {
    auto granted = static_cast<unsigned>(parts);
    CUdevResource remainder{};
    cu_.DevSmResourceSplitByCount(groups.data(), &granted, &whole, &remainder, kIgnoreCoscheduling,
                                  static_cast<unsigned>(size));
    if (granted < groups.size()) continue;
    for (CUdevResource& group : groups) {
      CUdevResourceDesc description{};
      CUgreenCtx part{};
      cu_.DevResourceGenerateDesc(&description, &group, 1);
      cu_.GreenCtxCreate(&part, description, device_, CU_GREEN_CTX_DEFAULT_STREAM);
      parts_.push_back(part);
      // Until this call, the driver refuses to update the part's kernels in a graph one by one.
      CUcontext as_context{};
      cu_.CtxFromGreenCtx(&as_context, part);
    }
    return static_cast<int>(groups.front().sm.smCount);
  }
  fail(APSE_ERR_CONFIG, "APSE_SUBLOCALES is too large: card {} has {} SMs, too few for {} parts",
       ordinal_, units, parts);
}

CUstream OpenCard::create_stream(int part, int priority) const {
  const CurrentContext current = enter();
  CUstream stream{};
  if (is_whole()) {
    cu_.StreamCreateWithPriority(&stream, CU_STREAM_NON_BLOCKING, priority);
  } else {
    cu_.GreenCtxStreamCreate(&stream, parts_[static_cast<std::size_t>(part)],
                             CU_STREAM_NON_BLOCKING, priority);
  }
  return stream;
}

// Creating a stream now and then grows a table in the driver, which waits for every running kernel.
// The table does not shrink, so it is grown here, before Apse has any.
void OpenCard::make_room_for_streams() const {
  std::vector<CUstream> streams;
  const ScopeExit destroy{[&] { std::ranges::for_each(streams, cu_.StreamDestroy.address); }};
  while (streams.size() < kRoomForStreams) streams.push_back(create_stream(0));
}

}  // namespace apse::impl::gpu::cuda
