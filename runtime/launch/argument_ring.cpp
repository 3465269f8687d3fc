#include "runtime/launch/argument_ring.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

namespace apse::impl {

Block& ArgumentRing::send(int gpu, const Parcel& parcel) {
  const std::size_t bytes = parcel.bytes().size();
  Lane& lane = lane_for(context_.timeline.stream(gpu));
  if (!lane.slots || lane.slots_used + bytes > kSlotsBytes) {
    lane.give_up(lane.slots);
    lane.slots = context_.allocator.buffer(context_.pools.staging_near(gpu), kSlotsBytes);
    lane.slots_used = 0;
  }
  const Address slot = lane.slots->address() + lane.slots_used;
  lane.slots_used += round_up(bytes, 64);
  std::memcpy(pointer_to(slot), parcel.bytes().data(), bytes);
  lane.last_use = context_.timeline.submit(gpu, Work::brief_copy, [&](gpu::Stream stream) {
    context_.backend.copy(stream, lane.landing->address(), slot, bytes, gpu::Direction::to_device);
  });
  return *lane.landing;
}

ArgumentRing::Lane& ArgumentRing::lane_for(Stream& stream) {
  const auto found = std::find_if(lanes_.rbegin(), lanes_.rend(), [&](const Lane& lane) {
    return lane.last_use.stream == &stream;
  });
  if (found == lanes_.rend()) {
    if (lanes_.size() == kMostLanes) release();
    Pool& scratch = context_.pools.scratch(stream.gpu());
    lanes_.push_back(
        {stream.end(), context_.allocator.buffer(scratch, {kLandingBytes, kAlignment})});
  } else if (found != lanes_.rbegin()) {
    std::swap(*found, lanes_.back());
  }
  return lanes_.back();
}

void ArgumentRing::release() {
  for (Lane& lane : lanes_) {
    lane.give_up(lane.slots);
    lane.give_up(lane.landing);
  }
  lanes_.clear();
}

void ArgumentRing::Lane::give_up(Allocator::Buffer& buffer) const {
  if (buffer) buffer->uses.add(last_use, buffer->range(), Access::write);
  buffer.reset();
}

}  // namespace apse::impl
