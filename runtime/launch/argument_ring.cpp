#include "runtime/launch/argument_ring.hpp"

#include <cstring>

namespace apse::impl {

Block& ArgumentRing::send(int gpu, const Parcel& parcel) {
  const std::size_t bytes = parcel.bytes().size();
  Stream& stream = context_.timeline.stream(gpu);
  if (last_use_.stream != &stream) {
    release();
    landing_ = context_.allocator.buffer(context_.pools.scratch(gpu), {kLandingBytes, kAlignment});
    last_use_ = stream.end();
  }
  if (!slots_ || slots_used_ + bytes > kSlotsBytes) {
    give_up(slots_);
    slots_ = context_.allocator.buffer(context_.pools.staging_near(gpu), kSlotsBytes);
    slots_used_ = 0;
  }
  const Address slot = slots_->address() + slots_used_;
  slots_used_ += round_up(bytes, 64);
  std::memcpy(pointer_to(slot), parcel.bytes().data(), bytes);
  last_use_ = context_.timeline.submit(gpu, Work::brief_copy, [&](gpu::Stream native) {
    context_.backend.copy(native, landing_->address(), slot, bytes, gpu::Direction::to_device);
  });
  return *landing_;
}

void ArgumentRing::release() {
  give_up(slots_);
  give_up(landing_);
  last_use_ = {};
}

void ArgumentRing::give_up(Allocator::Buffer& buffer) const {
  if (buffer) buffer->uses.add(last_use_, buffer->range(), Access::write);
  buffer.reset();
}

}  // namespace apse::impl
