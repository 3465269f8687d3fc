// The commands that a stream has accepted, and has yet to give to the driver.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "gpu/command_list.hpp"
#include "runtime/hooks/listener.hpp"
#include "runtime/stream/copy_kernel.hpp"
#include "runtime/stream/graph_cache.hpp"

namespace apse::impl {

class AsyncStatus;

/// So that the GPU is not kept idle while a long batch is gathered.
inline constexpr std::size_t kMostDeferredLaunches = 32;

/// The task for which commands are deferred.
struct Submitter {
  AsyncStatus* status = nullptr;  ///< Fails if the driver refuses them.
  Listener* listener = nullptr;   ///< Null unless a trace times them.
};

/// The list holds either one small upload, which neighbouring puts can join, or the launches of a
/// batch or of a distributed loop, which may become one graph launch. A command that cannot be
/// added goes straight to the driver, behind those that were. For one thread at a time.
class DeferredCommands final : public gpu::Commands {
 public:
  /// Borrows `stream`, which may change while the list is empty.
  DeferredCommands(const CopyKernel& copy_kernel, const gpu::Stream& stream,
                   std::uint32_t stream_id)
      : copy_kernel_{copy_kernel}, stream_{stream}, stream_id_{stream_id} {}

  [[nodiscard]] bool empty() const { return !list_ || list_->commands().empty(); }
  [[nodiscard]] std::span<const LaunchKind> launches() const { return kinds_; }

  /// A stream whose commands, which make up one operation, come here.
  [[nodiscard]] gpu::Stream capture(Submitter submitter, bool is_kernel) {
    submitter_ = submitter;
    is_kernel_ = is_kernel;
    return {stream_.gpu, stream_.handle, this};
  }
  /// From page-locked memory, into an empty list.
  void add_upload(Submitter submitter, Range dst, Address src);
  /// Null unless that is what the list holds.
  [[nodiscard]] gpu::Rows* upload() { return empty() ? nullptr : list_->last_copy(); }

  /// Gives the list to the driver. Any thread may, so a failure goes to the submitter's status.
  void flush() noexcept;
  /// For any other list that is to go to the stream, while this one is empty.
  [[nodiscard]] gpu::ListPlayer& player() { return player_; }

 private:
  void queue_copy(gpu::Stream capture, Address dst, Address src, std::size_t bytes,
                  gpu::Direction direction) override;
  bool queue_rows(gpu::Stream capture, const gpu::Rows& rows, gpu::Direction direction) override;
  void queue_fill(gpu::Stream capture, Range dst, std::uint32_t word, std::size_t width) override;
  void queue_launch(gpu::Stream capture, const gpu::Launch& launch) override;

  gpu::CommandList& list();
  /// Flushes, and times what the caller then gives the driver itself.
  [[nodiscard]] TimedWork bypass();
  void play_timed();

  const CopyKernel& copy_kernel_;
  gpu::Backend& backend_ = copy_kernel_.backend();
  const gpu::Stream& stream_;
  const std::uint32_t stream_id_;
  Submitter submitter_;
  bool is_kernel_ = false;
  std::unique_ptr<gpu::CommandList> list_;
  std::vector<LaunchKind> kinds_;  ///< Of its launches.
  std::vector<WorkLabel> labels_;  ///< Likewise, under a trace.
  gpu::ListPlayer player_{backend_};
  GraphCache graphs_{backend_, player_};
};

}  // namespace apse::impl
