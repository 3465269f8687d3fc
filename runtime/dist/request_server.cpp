#include "runtime/dist/request_server.hpp"

#include <cstring>
#include <utility>
#include <vector>

#include "runtime/task/background.hpp"

namespace apse::impl::distributed {
namespace {

constexpr std::size_t kLeastBytesToHandOver = 8 * KiB;

void append_replies(const RequestGroup& group, const std::uint64_t* words, comm::Message& replies) {
  if (group.are_alike() && RequestTag{group.requests.tags.common}.wants_reply()) {
    const comm::ByteView all = std::as_bytes(std::span{words, group.requests.count});
    replies.insert(replies.end(), all.begin(), all.end());
    return;
  }
  std::size_t count = 0;
  group.for_each_reply([&](std::size_t /*i*/) { ++count; });
  replies.resize(replies.size() + count * sizeof *words);
  std::byte* next = replies.data() + replies.size() - count * sizeof *words;
  group.for_each_reply([&](std::size_t i) {
    std::memcpy(next, words + i, sizeof *words);
    next += sizeof *words;
  });
}

}  // namespace

RequestServer::RequestServer(const Job& job, Directory& directory, TaskPool& tasks,
                             StreamPool& streams, std::span<const GpuSite> sites)
    : directory_{directory}, sites_{sites} {
  for (const GpuSite& site : sites) cards_.try_emplace(site.card_index, streams);
  for (const comm::Service step : {service::kPrepareRequests, service::kNotePrepared}) {
    offer_share(job, step, [this, step](Task& task, comm::Unpacker fields) {
      return share_of(task, step, fields.get<ArrayId>()).run_here();
    });
  }
  if (job.world() == nullptr) return;
  const auto answer = [this, &job, &tasks](comm::ByteView request, comm::Conversation& /*caller*/) {
    comm::Message replies;
    // It must not yield while it has a card.
    naming_locale(job.locale(), [&] {
      run_as_helper(tasks, {},
                    [&](Task& task) { replies = serve_message(task, comm::Unpacker{request}); });
    });
    return replies;
  };
  const auto hand_over = [this](comm::ByteView request, FiberScheduler::Job elsewhere) {
    if (request.size() < kLeastBytesToHandOver) return false;
    long_batches_.run(std::move(elsewhere));
    return true;
  };
  job.world()->offer(service::kServeRequests, answer, hand_over);
}

Share RequestServer::share_of(Task& task, comm::Service step, ArrayId id) {
  return {step, [id](comm::Packer& out) { out.put(id); },
          [this, &task, step, id] {
            if (step == service::kPrepareRequests) {
              prepare_here(task, id);
            } else {
              directory_.find(task, id, 0)->cache.has_servers = true;
            }
            return comm::Message{};
          }};
}

void RequestServer::prepare(Task& task, const Array& array) {
  if (array.cache.has_servers) return;
  send_to_locales(task, array.layout.locales(),
                  share_of(task, service::kPrepareRequests, array.id));
  array.cache.has_servers = true;
}

void RequestServer::prepare_if_many(Task& task, Operation& operation, const Array& array) {
  if (!need_a_tree(task.job, array.layout.locales())) return;
  try {
    for (const comm::Service step : {service::kPrepareRequests, service::kNotePrepared})
      operation.run(array.layout.locales(), share_of(task, step, array.id));
  } catch (const Failure& failure) {
    if (failure.status() != APSE_ERR_UNSUPPORTED) throw;  // That matters only to a later request.
  }
}

void RequestServer::prepare_here(Task& task, ArrayId id) {
  const ArrayPtr array = directory_.find(task, id, 0);
  for (const std::size_t part : array->layout.parts_on(task.job.locale())) {
    const Region& memory = array->stored[part];
    const int gpu = memory.first.place.sublocale;
    const Located found = task.pools.locate("part", gpu, memory.first.addr,
                                            memory.span() * array->form.element_bytes);
    if (gpu == APSE_HOST) continue;
    if (!task.algorithms.kernels.run_on(gpu))
      fail(APSE_ERR_UNSUPPORTED, "the library has no kernels for {}, to serve other places",
           place_text(memory.first.place));
    // Its allocator may have taken the block early, counting on the order of its own stream.
    StampSet former;
    found.block->uses.collect(found.range, Access::former, former);
    task.timeline.wait(former);
    card_of(gpu).prepare(task, gpu);
  }
}

std::shared_ptr<detail::request_inbox> RequestServer::admit_waiting_kernel(Task& task, int gpu) {
  card_of(gpu).prepare(task, gpu);
  return card_of(gpu).admit_waiting_kernel();
}

void RequestServer::send(Task& task, std::span<Delivery> deliveries, const Yield& yield) {
  std::vector<std::pair<Delivery*, comm::Call>> calls;
  Delivery* own = nullptr;
  for (Delivery& each : deliveries) {
    if (each.owner == task.job.locale()) {
      own = &each;
    } else {
      calls.emplace_back(
          &each, task.job.world()->open(each.owner, service::kServeRequests, each.groups, yield));
    }
  }
  if (own != nullptr) own->replies = serve_message(task, comm::Unpacker{own->groups});
  for (auto& [each, call] : calls) each->replies = call.finish();
}

comm::Message RequestServer::serve_message(Task& task, comm::Unpacker fields) {
  comm::Message replies;
  while (!fields.rest().empty()) serve(task, RequestGroup::read(fields), replies);
  return replies;
}

void RequestServer::serve(Task& task, const RequestGroup& group, comm::Message& replies) {
  const ArrayPtr array = directory_.find(task, group.array, 0);
  detail::request_batch batch = group.checked(*array);
  const int sublocale = task.job.sublocale_of(array->stored[group.part].first.place);
  if (sublocale != APSE_HOST) {
    const bool needs_order = !group.are_alike() || !commute({batch.tags.common});
    return card_of(sublocale).serve(
        task.algorithms.kernels, sublocale, batch, needs_order,
        [&](const std::uint64_t* words) { append_replies(group, words, replies); });
  }
  std::vector<std::uint64_t> words(batch.count);
  batch.replies = words.data();
  for (std::size_t i = 0; i < batch.count; ++i) batch.serve(i);
  append_replies(group, words.data(), replies);
}

}  // namespace apse::impl::distributed
