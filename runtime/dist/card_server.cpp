#include "runtime/dist/card_server.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <chrono>
#include <cstddef>
#include <exception>
#include <new>
#include <vector>

#include "base/scope_exit.hpp"
#include "runtime/dist/request_group.hpp"
#include "runtime/task/background.hpp"

namespace apse::impl::distributed {
namespace {

using Batch = detail::request_batch;
using Inbox = detail::request_inbox;
static_assert(offsetof(Inbox, offer) == 0, "<apse/request.h> looks there");

void link_by_word(const Batch& batch, std::span<Batch::link> links) {
  // A hash table of the last request for each word, counted from 1.
  std::vector<std::uint32_t> last(std::bit_ceil(2 * batch.count));
  for (std::uint32_t i = 0; i < batch.count; ++i) {
    const std::uint64_t word = batch.offsets[i];
    std::size_t at = word * 0x9e37'79b9'7f4a'7c15 >> 32 & (last.size() - 1);
    while (last[at] != 0 && batch.offsets[last[at] - 1] != word) at = (at + 1) & (last.size() - 1);
    links[i] = {0, last[at]};
    if (last[at] != 0) links[last[at] - 1].next = i;
    last[at] = i + 1;
  }
}

}  // namespace

/// Page-locked.
struct CardServer::Buffers {
  template <class T>
  using Field = std::array<T, std::size_t{Inbox::most_chunks} * Inbox::chunk_size>;

  std::array<Field<std::uint32_t>, RequestGroup::kFields> fields{};
  Field<std::uint64_t> replies{};
  Field<Batch::link> links{};
  Inbox inbox;
};

struct CardServer::Launch {
  std::atomic<bool> is_over{false};
  std::exception_ptr failure;
};

void CardServer::prepare(Task& caller, int gpu) {
  streams_.give_back(streams_.borrow_urgent(gpu));
  // As a task of its own it does not wait for the caller's queued work.
  if (buffers_ == nullptr)
    run_as_helper(caller.pool, caller.timeline.yield, [&](Task& task) { allocate(task, gpu); });
}

void CardServer::allocate(Task& task, int gpu) {
  Allocator::Buffer claims =
      task.allocator.buffer(task.pools.scratch(gpu), Inbox::most_chunks * sizeof(Inbox::claim));
  task.copier.fill(Located::in(*claims), comm::bytes_of(std::uint32_t{}));
  task.timeline.synchronize();
  Allocator::Buffer memory = task.allocator.buffer(task.pools.staging_near(gpu), sizeof(Buffers));
  const std::lock_guard lock{mutex_};
  if (buffers_ != nullptr) return;
  auto* const made = new (pointer_to(memory.release()->address())) Buffers;
  made->inbox = {0, array_at<Inbox::claim>(claims.release()->address()), {}, {}};
  buffers_ = made;
}

std::shared_ptr<Inbox> CardServer::admit_waiting_kernel() {
  const std::lock_guard lock{mutex_};
  ++waiting_kernels_;
  return {&buffers_.load()->inbox, [this](Inbox* /*kept*/) { --waiting_kernels_; }};
}

void CardServer::serve(const AlgorithmKernels& kernels, int gpu, Batch batch, bool needs_order,
                       const std::function<void(const std::uint64_t* replies)>& use) {
  const std::lock_guard lock{mutex_};
  if (buffers_ == nullptr) fail(APSE_ERR_COMM, "requests have come for a GPU that is not prepared");
  Buffers& own = *buffers_;
  if (needs_order) {
    link_by_word(batch, own.links);
    batch.links = own.links.data();
  }
  for (auto* room = own.fields.data(); Batch::field* const field : RequestGroup::fields_of(batch)) {
    if (field->each == nullptr) continue;
    std::copy_n(field->each, batch.count, room->begin());
    field->each = room++->data();
  }
  batch.replies = own.replies.data();
  const ServeStep step{batch.count, batch};
  waiting_kernels_ > 0 ? run_beside_waiting_kernels(kernels, gpu, step) : run(kernels, gpu, step);
  use(batch.replies);
}

void CardServer::run(const AlgorithmKernels& kernels, int gpu, const ServeStep& step) {
  Stream& stream = streams_.borrow_urgent(gpu);
  const ScopeExit give_back{[&] {
    ignore_failure([&] { stream.end().wait(/*is_submitter=*/true, {}); });
    streams_.give_back(stream);
  }};
  const AlgorithmLaunch launch{kKernelOf<ServeStep>, 1, (step.count - 1) / kElementStepThreads + 1,
                               kElementStepThreads};
  stream.submit({}, Work::kernel, [&](gpu::Stream native) { kernels.launch(native, launch, step); })
      .wait(/*is_submitter=*/true, {});
}

void CardServer::run_beside_waiting_kernels(const AlgorithmKernels& kernels, int gpu,
                                            ServeStep step) {
  using namespace std::chrono_literals;
  constexpr auto kOverdue = 20ms;
  constexpr auto kHopeless = 2min;
  Inbox& inbox = buffers_.load()->inbox;
  step.claims = inbox.claims;
  step.served = std::data(inbox.served);
  step.number = ++batches_;

  std::shared_ptr<Launch> own;
  const auto has_run = [&] {
    // An earlier batch's launch may still be held back, and then this one's would be too.
    if (!own && (!latest_ || latest_->is_over)) {
      own = std::make_shared<Launch>();
      launcher_.run([this, &kernels, gpu, step, own](const Yield& /*unused*/) {
        try {
          run(kernels, gpu, step);
        } catch (...) {
          own->failure = std::current_exception();
        }
        own->is_over = true;
      });
      latest_ = own;
    }
    if (!own || !own->is_over) return false;
    if (own->failure) std::rethrow_exception(own->failure);
    return true;
  };
  if (poll_for(latest_ && !latest_->is_over ? 0ms : kOverdue, has_run)) return;

  // The wait for a launch may be held back too, so the kernels themselves say what they have
  // served.
  const std::size_t chunks = (step.count - 1) / Inbox::chunk_size + 1;
  const auto is_served = [&] {
    has_run();
    return std::ranges::all_of(std::span{step.served, chunks}, [&](const std::uint32_t& word) {
      return __atomic_load_n(&word, __ATOMIC_ACQUIRE) == static_cast<std::uint32_t>(step.number);
    });
  };
  inbox.batch = step.batch;
  __atomic_store_n(&inbox.offer, step.number * Inbox::chunk_size + chunks, __ATOMIC_RELEASE);
  const ScopeExit withdraw{[&] { __atomic_store_n(&inbox.offer, 0, __ATOMIC_RELAXED); }};
  if (!poll_for(kHopeless, is_served))
    fail(APSE_ERR_BACKEND, "GPU {} has not served a batch of requests in two minutes", gpu);
}

}  // namespace apse::impl::distributed
