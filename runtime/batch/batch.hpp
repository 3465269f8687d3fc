// The launches that a stream holds back, to give them to the driver together.
#pragma once

#include <memory>
#include <vector>

#include "gpu/commands.hpp"
#include "gpu/tape.hpp"
#include "runtime/batch/mover.hpp"
#include "runtime/batch/routines.hpp"

namespace apse::impl {

class LateFailure;

/// Takes any command, as a stream's tape. One that it cannot hold goes straight to the driver,
/// behind those that it has. For one thread at a time.
class Batch final : public gpu::Commands {
 public:
  Batch(const Mover& mover, gpu::Stream stream) : mover_{mover}, stream_{stream} {}

  /// Where a task's commands go. `owner` hears if the driver refuses them later.
  [[nodiscard]] gpu::Stream entrance(LateFailure& owner) {
    owner_ = &owner;
    return {stream_.gpu, stream_.handle, this};
  }

  /// Queues what it holds.
  void send();

 private:
  void queue_copy(gpu::Stream entrance, Address dst, Address src, std::size_t bytes,
                  gpu::Direction direction) override;
  bool queue_rows(gpu::Stream entrance, const gpu::Rows& rows, gpu::Direction direction) override;
  void queue_fill(gpu::Stream entrance, Range dst, std::uint32_t word, std::size_t width) override;
  void queue_launch(gpu::Stream entrance, const gpu::Launch& launch) override;

  const Mover& mover_;
  gpu::Backend& backend_ = mover_.backend();
  const gpu::Stream stream_;
  LateFailure* owner_ = nullptr;
  std::vector<LaunchKind> kinds_;  ///< Of what is on the tape.
  std::unique_ptr<gpu::Tape> tape_;
  Routines routines_{backend_};
};

}  // namespace apse::impl
