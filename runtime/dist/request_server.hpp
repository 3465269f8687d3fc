// Carries out kernels' requests for the elements of distributed arrays. See <apse/request.h>.
#pragma once

#include <map>
#include <span>

#include "runtime/dist/card_server.hpp"
#include "runtime/dist/directory.hpp"
#include "runtime/dist/request_group.hpp"

namespace apse::impl::distributed {

/// What goes to one owner in one message.
struct Delivery {
  int owner = 0;
  comm::ByteView groups{};
  comm::Message replies{};  ///< A word for each request that wants one.
};

/// Thread-safe.
class RequestServer {
 public:
  RequestServer(const Job& job, Directory& directory, TaskPool& tasks, StreamPool& streams,
                std::span<const GpuSite> sites);

  /// Comes before any kernel waits for an array's owners. They then need no driver call to serve it
  /// that could wait for a kernel. Throws APSE_ERR_UNSUPPORTED if one of their GPUs cannot serve.
  void prepare(Task& task, const Array& array);
  /// For a new array on many locales, each of which would otherwise ask all the others for that.
  void prepare_if_many(Task& task, Operation& operation, const Array& array);

  /// Returns with the replies. The requests overtake all queued work.
  void send(Task& task, std::span<Delivery> deliveries, const Yield& yield);

  /// See CardServer::admit_waiting_kernel().
  [[nodiscard]] std::shared_ptr<detail::request_inbox> admit_waiting_kernel(Task& task, int gpu);

 private:
  CardServer& card_of(int gpu) {
    return cards_.at(sites_[static_cast<std::size_t>(gpu)].card_index);
  }
  Share share_of(Task& task, comm::Service step, ArrayId id);
  void prepare_here(Task& task, ArrayId id);
  comm::Message serve_message(Task& task, comm::Unpacker fields);
  void serve(Task& task, const RequestGroup& group, comm::Message& replies);

  Directory& directory_;
  const std::span<const GpuSite> sites_;
  std::map<int, CardServer> cards_;
  /// So that one is served while the next arrives, and the replies to the last leave.
  ProgressThread long_batches_{[] {}};
};

}  // namespace apse::impl::distributed
