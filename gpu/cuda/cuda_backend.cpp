#include "gpu/cuda/cuda_backend.hpp"

#include <fcntl.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <mutex>
#include <vector>

#include "base/failure.hpp"
#include "base/scope_exit.hpp"
#include "gpu/cuda/card.hpp"
#include "gpu/cuda/doorbell.hpp"
#include "gpu/cuda/driver.hpp"
#include "gpu/cuda/foreign.hpp"
#include "gpu/cuda/kernels.hpp"

namespace apse::impl::gpu {
namespace {

using cuda::CurrentContext;
using cuda::OpenCard;

CUstream native(Stream stream) { return static_cast<CUstream>(stream.handle); }
CUevent native(Event event) { return static_cast<CUevent>(event.handle); }
CUlibrary native(Module module) { return static_cast<CUlibrary>(module.handle); }
bool on_device(Space space) { return space.kind == Space::Kind::device; }

class CudaBackend final : public Backend {
 public:
  explicit CudaBackend(int card_count) {
    for (int ordinal = 0; ordinal < card_count; ++ordinal) {
      CUdevice device{};
      cu_.DeviceGet(&device, ordinal);
      cards_.push_back(cuda::describe_card(device));
    }
  }

  apse_backend kind() const override { return APSE_BACKEND_CUDA; }
  std::vector<Card> cards() const override { return cards_; }

  std::vector<int> open(std::span<const int> card_of_gpu) override {
    std::map<int, int> parts;
    for (const int ordinal : card_of_gpu) {
      gpus_.push_back({&open_.try_emplace(ordinal, ordinal).first->second, parts[ordinal]++});
    }
    std::map<int, int> units;
    for (auto& [ordinal, card] : open_) units[ordinal] = card.split(parts[ordinal]);
    std::vector<int> granted;
    for (const int ordinal : card_of_gpu) granted.push_back(units[ordinal]);
    doorbell_.emplace(card(0).context());
    return granted;
  }

  bool reaches(int from, int to) const override { return reaches(card(from), card(to)); }

  bool reaches_card(int from, int ordinal) const override {
    CUdevice device{};
    cu_.DeviceGet(&device, ordinal);
    return reaches(card(from), device);
  }

  std::optional<int> attribute(int gpu, int which) const override {
    int value = 0;
    const CUresult result = cu_.DeviceGetAttribute.unchecked(
        &value, static_cast<CUdevice_attribute>(which), card(gpu).device());
    return result == CUDA_SUCCESS ? std::optional{value} : std::nullopt;
  }

  std::size_t granule(Space space) const override {
    for (const OpenCard* user : users_of(space)) {
      if (user->attribute(CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED) == 0) return 0;
    }
    const CUmemAllocationProp properties = properties_of(space);
    std::size_t bytes = 0;
    const CUresult result = cu_.MemGetAllocationGranularity.unchecked(
        &bytes, &properties, CU_MEM_ALLOC_GRANULARITY_RECOMMENDED);
    return result == CUDA_SUCCESS ? bytes : 0;
  }

  Address reserve(Space space, std::size_t bytes) override {
    const CurrentContext current = enter(space);
    CUdeviceptr address = 0;
    cu_.MemAddressReserve(&address, bytes, 0, 0, 0);
    return address;
  }

  void release(Space space, Range reservation) override {
    const CurrentContext current = enter(space);
    cu_.MemAddressFree(reservation.begin, reservation.bytes());
  }

  void map(Space space, Range slab) override {
    const CurrentContext current = enter(space);
    const CUmemAllocationProp properties = properties_of(space);
    const std::vector<CUmemAccessDesc> grants = grants_for(space, users_of(space));
    CUmemGenericAllocationHandle memory{};
    cu_.MemCreate(&memory, slab.bytes(), &properties, 0);
    map_and_release(memory, slab, grants);
  }

  void unmap(Space space, Range slab) override {
    const CurrentContext current = enter(space);
    cu_.MemUnmap(slab.begin, slab.bytes());
  }

  Address allocate(Space space, std::size_t bytes) override {
    const CurrentContext current = enter(space);
    if (on_device(space)) {
      std::call_once(peers_enabled_, [this] { enable_peers(); });
      CUdeviceptr address = 0;
      cu_.MemAlloc(&address, bytes);
      return address;
    }
    void* memory = nullptr;
    cu_.MemHostAlloc(&memory, bytes, CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP);
    return address_of(memory);
  }

  void free(Space space, Range allocation) override {
    const CurrentContext current = enter(space);
    on_device(space) ? cu_.MemFree(allocation.begin)
                     : cu_.MemFreeHost(pointer_to(allocation.begin));
  }

  Stream create_stream(int gpu, const std::string& /*name*/) override {
    return {gpu, card(gpu).create_stream(gpus_[static_cast<std::size_t>(gpu)].part)};
  }
  Stream create_urgent_stream(int gpu, const std::string& /*name*/) override {
    return {gpu, card(gpu).create_stream(gpus_[static_cast<std::size_t>(gpu)].part,
                                         OpenCard::kTopPriority)};
  }
  void destroy_stream(Stream stream) override {
    const CurrentContext current = enter(stream.gpu);
    cu_.StreamDestroy(native(stream));
  }
  bool stream_done(Stream stream) override {
    const CurrentContext current = enter(stream.gpu);
    return cu_.StreamQuery.ready(native(stream));
  }
  void wait_stream(Stream stream) override {
    const CurrentContext current = enter(stream.gpu);
    cu_.StreamSynchronize(native(stream));
  }
  void wait_for_fresh_copies(Stream stream) override {
    const CurrentContext current = enter(stream.gpu);
    doorbell_->wait_for(native(stream));
  }

  Event create_event(int gpu) override {
    const CurrentContext current = enter(gpu);
    CUevent event{};
    cu_.EventCreate(&event, CU_EVENT_DISABLE_TIMING);
    return {gpu, event};
  }
  void destroy_event(Event event) override {
    const CurrentContext current = enter(event.gpu);
    cu_.EventDestroy(native(event));
  }
  void record(Event event, Stream stream) override {
    const CurrentContext current = enter(stream.gpu);
    cu_.EventRecord(native(event), native(stream));
  }
  bool event_done(Event event) override {
    const CurrentContext current = enter(event.gpu);
    return cu_.EventQuery.ready(native(event));
  }
  void wait_event(Event event) override {
    const CurrentContext current = enter(event.gpu);
    cu_.EventSynchronize(native(event));
  }
  void follow(Stream stream, Event event) override {
    const CurrentContext current = enter(stream.gpu);
    cu_.StreamWaitEvent(native(stream), native(event), 0);
  }

  void check_foreign_stream(Stream stream) override {
    const CurrentContext current = enter(stream.gpu);
    cuda::check_foreign_stream(native(stream));
  }
  Adoption adopt(Space space, Range range) override {
    const CurrentContext current = enter(space);
    if (!on_device(space)) return cuda::adopt_host_memory(range);
    cuda::expect_device_memory(range, card(space.index).ordinal());
    std::call_once(peers_enabled_, [this] { enable_peers(); });
    return Adoption::not_needed;
  }
  void disown(Space space, Range range) override {
    const CurrentContext current = enter(space);
    cu_.MemHostUnregister(pointer_to(range.begin));
  }

  void copy(Stream stream, Address dst, Address src, std::size_t bytes,
            Direction direction) override {
    const CurrentContext current = enter(stream.gpu);
    switch (direction) {
      case Direction::to_device:
        return cu_.MemcpyHtoDAsync(dst, pointer_to(src), bytes, native(stream));
      case Direction::to_host:
        return cu_.MemcpyDtoHAsync(pointer_to(dst), src, bytes, native(stream));
      case Direction::on_device: return cu_.MemcpyDtoDAsync(dst, src, bytes, native(stream));
    }
  }

  bool copy_rows(Stream stream, const Rows& rows, Direction direction) override {
    const CurrentContext current = enter(stream.gpu);
    const bool is_upload = direction == Direction::to_device;
    CUDA_MEMCPY2D copy{};
    copy.srcMemoryType = is_upload ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE;
    copy.srcHost = pointer_to(rows.src);
    copy.srcDevice = rows.src;
    copy.srcPitch = rows.src_pitch;
    copy.dstMemoryType = is_upload ? CU_MEMORYTYPE_DEVICE : CU_MEMORYTYPE_HOST;
    copy.dstHost = pointer_to(rows.dst);
    copy.dstDevice = rows.dst;
    copy.dstPitch = rows.dst_pitch;
    copy.WidthInBytes = rows.width;
    copy.Height = rows.count;
    const CUresult result = cu_.Memcpy2DAsync.unchecked(&copy, native(stream));
    if (result == CUDA_ERROR_INVALID_VALUE) return false;
    if (result != CUDA_SUCCESS) cuda::fail_call(cu_.Memcpy2DAsync.name, result);
    return true;
  }

  void fill(Stream stream, Range dst, std::uint32_t word, std::size_t width) override {
    const CurrentContext current = enter(stream.gpu);
    const std::size_t count = dst.bytes() / width;
    switch (width) {
      case 1:
        return cu_.MemsetD8Async(dst.begin, static_cast<std::uint8_t>(word), count, native(stream));
      case 2:
        return cu_.MemsetD16Async(dst.begin, static_cast<std::uint16_t>(word), count,
                                  native(stream));
      default: return cu_.MemsetD32Async(dst.begin, word, count, native(stream));
    }
  }

  void* load(int gpu, void* code) override {
    const CurrentContext current = enter(gpu);
    return cuda::load(static_cast<CUkernel>(code));
  }
  std::optional<Signature> signature(int gpu, void* function) override {
    const CurrentContext current = enter(gpu);
    return cuda::signature_of(static_cast<CUfunction>(function));
  }
  void launch(Stream stream, const Launch& launch) override {
    const CurrentContext current = enter(stream.gpu);
    cuda::launch(cu_, card(stream.gpu), native(stream), launch);
  }

  Module load_module(std::span<const std::byte> image) override {
    const CurrentContext current = enter(0);
    return {cuda::load_library(image)};
  }
  void* find_function(int gpu, Module module, const std::string& name) override {
    const CurrentContext current = enter(gpu);
    return cuda::find_function(native(module), name);
  }
  void preload_module(int gpu, Module module) override {
    const CurrentContext current = enter(gpu);
    cuda::load_all(native(module));
  }
  Range find_variable(int gpu, Module module, const std::string& name) override {
    const CurrentContext current = enter(gpu);
    std::call_once(peers_enabled_, [this] { enable_peers(); });
    return cuda::find_variable(native(module), name);
  }
  void unload_module(Module module) override { cu_.LibraryUnload(native(module)); }

  SlabHandle export_slab(Space space, Range slab) override {
    if (!space.is_exportable) fail(APSE_ERR_UNSUPPORTED, "the slab is not exportable");
    const CurrentContext current = enter(space);
    CUmemGenericAllocationHandle memory{};
    const CUresult found = cu_.MemRetainAllocationHandle.unchecked(&memory, pointer_to(slab.begin));
    if (found == CUDA_ERROR_INVALID_VALUE) {
      fail(APSE_ERR_UNSUPPORTED, "{:#x} to {:#x} is not one mapped slab", slab.begin, slab.end);
    }
    if (found != CUDA_SUCCESS) cuda::fail_call(cu_.MemRetainAllocationHandle.name, found);
    const ScopeExit release_again{[&] { cu_.MemRelease.unchecked(memory); }};
    int file = -1;
    cu_.MemExportToShareableHandle(&file, memory, CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR, 0);
    // Otherwise any program that the application starts could keep the memory alive.
    fcntl(file, F_SETFD, FD_CLOEXEC);
    return {slab.bytes(), FileDescriptor{file}};
  }

  Range import_slab(Space space, const SlabHandle& handle, Address at) override {
    const CurrentContext current = enter(space);
    // This GPU's peers need not be peers of the slab's card.
    const std::vector<CUmemAccessDesc> grants =
        grants_for(space, on_device(space) ? std::vector{&card(space.index)} : users_of(space));
    CUmemGenericAllocationHandle memory{};
    cu_.MemImportFromShareableHandle(&memory,
                                     reinterpret_cast<void*>(std::intptr_t{handle.file.number()}),
                                     CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR);
    const Range slab = Range::of(at, handle.bytes);
    map_and_release(memory, slab, grants);
    return slab;
  }

  void close_slab(Space space, Range slab) override { unmap(space, slab); }

 private:
  struct Gpu {
    const OpenCard* card;
    int part;
  };

  const OpenCard& card(int gpu) const { return *gpus_[static_cast<std::size_t>(gpu)].card; }
  CurrentContext enter(int gpu) const { return {cu_, card(gpu).context()}; }
  CurrentContext enter(Space space) const { return enter(on_device(space) ? space.index : 0); }

  bool reaches(const OpenCard& from, const OpenCard& to) const {
    return reaches(from, to.device());
  }
  bool reaches(const OpenCard& from, CUdevice to) const {
    if (from.device() == to) return true;
    int can = 0;
    cu_.DeviceCanAccessPeer(&can, from.device(), to);
    return can != 0;
  }

  std::vector<const OpenCard*> users_of(Space space) const {
    std::vector<const OpenCard*> users;
    for (const auto& [ordinal, user] : open_) {
      if (!on_device(space) || reaches(user, card(space.index))) users.push_back(&user);
    }
    return users;
  }

  CUmemAllocationProp properties_of(Space space) const {
    CUmemAllocationProp properties{};
    properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
    if (space.is_exportable) {
      properties.requestedHandleTypes = CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR;
    }
    if (on_device(space)) {
      properties.location = {CU_MEM_LOCATION_TYPE_DEVICE, card(space.index).ordinal()};
    } else {
      // The driver insists on a node, and wants 0 where there is no NUMA.
      const int node = space.index != Space::kAnyNode
                           ? space.index
                           : std::max(0, card(0).attribute(CU_DEVICE_ATTRIBUTE_HOST_NUMA_ID));
      properties.location = {CU_MEM_LOCATION_TYPE_HOST_NUMA, node};
    }
    return properties;
  }

  // A mapping starts with no access at all, and enabling peer access does not reach it.
  std::vector<CUmemAccessDesc> grants_for(Space space,
                                          const std::vector<const OpenCard*>& users) const {
    std::vector<CUmemAccessDesc> grants;
    const auto grant = [&](CUmemLocation to) {
      grants.push_back({to, CU_MEM_ACCESS_FLAGS_PROT_READWRITE});
    };
    for (const OpenCard* user : users) grant({CU_MEM_LOCATION_TYPE_DEVICE, user->ordinal()});
    if (!on_device(space)) grant(properties_of(space).location);
    return grants;
  }

  void map_and_release(CUmemGenericAllocationHandle memory, Range slab,
                       std::span<const CUmemAccessDesc> grants) const {
    const ScopeExit leave_to_the_mapping{[&] { cu_.MemRelease.unchecked(memory); }};
    cu_.MemMap(slab.begin, slab.bytes(), 0, memory, 0);
    ScopeExit undo{[&] { cu_.MemUnmap.unchecked(slab.begin, slab.bytes()); }};
    cu_.MemSetAccess(slab.begin, slab.bytes(), grants.data(), grants.size());
    undo.dismiss();
  }

  // Only plain allocations need this, and it slows the application's own, so it is done late.
  void enable_peers() const {
    for (const auto& [from_ordinal, from] : open_) {
      const CurrentContext current{cu_, from.context()};
      for (const auto& [to_ordinal, to] : open_) {
        if (from_ordinal == to_ordinal || !reaches(from, to)) continue;
        const CUresult result = cu_.CtxEnablePeerAccess.unchecked(to.context(), 0);
        if (result != CUDA_SUCCESS && result != CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED) {
          cuda::fail_call(cu_.CtxEnablePeerAccess.name, result);
        }
      }
    }
  }

  const cuda::Driver& cu_ = cuda::driver();
  std::vector<Card> cards_;
  std::map<int, OpenCard> open_;
  std::vector<Gpu> gpus_;
  std::optional<cuda::Doorbell> doorbell_;
  std::once_flag peers_enabled_;
};

}  // namespace

std::unique_ptr<Backend> start_cuda() {
  const cuda::Driver& cu = cuda::driver();
  // Streams that share a hardware queue wait for each other. By default four busy streams stall a
  // fifth; with the most queues that the driver offers, it takes 32.
  setenv("CUDA_DEVICE_MAX_CONNECTIONS", "32", /*replace=*/0);  // NOLINT(concurrency-mt-unsafe)
  int count = 0;
  CUresult result = cu.Init.unchecked(0);
  if (result == CUDA_SUCCESS) result = cu.DeviceGetCount.unchecked(&count);
  if (result == CUDA_SUCCESS && count == 0) result = CUDA_ERROR_NO_DEVICE;
  if (result != CUDA_SUCCESS) fail(APSE_ERR_UNSUPPORTED, "{}", cuda::result_text(result));
  return std::make_unique<CudaBackend>(count);
}

}  // namespace apse::impl::gpu
