#include "runtime/dist/request_ring.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace apse::impl::distributed {
namespace {

/// While a batch is under way, another is worth its messages only from this size. Threads that wait
/// get no larger one, since more replies would not fit one short message.
constexpr std::size_t kUsualBatch = 8000;
constexpr std::size_t kMostBatches = 8;

}  // namespace

RequestRing::RequestRing(Task& task, int sublocale, std::uint32_t log_slot_count,
                         std::shared_ptr<detail::request_inbox> inbox)
    : inbox_{std::move(inbox)} {
  constexpr std::size_t kHeaderBytes = 128;
  static_assert(sizeof(apse_request_queue) <= kHeaderBytes);
  const std::size_t count = std::size_t{1} << log_slot_count;
  queue_ = temporary_at(task.algorithms, sublocale, kHeaderBytes + count * sizeof *slots_.laps);
  memory_ = task.allocator.buffer(
      task.pools.staging_near(sublocale != APSE_HOST ? sublocale : task.near_gpu()),
      kHeaderBytes + count * (3 * sizeof *slots_.values + sizeof *slots_.tags));

  slots_.log_slot_count = log_slot_count;
  slots_.laps = array_at<std::uint32_t>(queue_->address() + kHeaderBytes);
  slots_.progress = array_at<apse_request_progress>(memory_->address());
  slots_.addresses = array_at<std::uint64_t>(memory_->address() + kHeaderBytes);
  slots_.values = slots_.addresses + count;
  slots_.expected = slots_.values + count;
  slots_.tags = reinterpret_cast<std::uint32_t*>(slots_.expected + count);
  slots_.inbox = inbox_.get();
  *slots_.progress = {};
  std::fill_n(slots_.tags, count, 0);
  task.copier.fill(Located::in(*queue_), comm::bytes_of(std::uint32_t{}));
  task.copier.put(Located::in(*queue_).part(0, sizeof slots_),
                  Located::ordinary(Range::of(address_of(&slots_), sizeof slots_)));
}

bool RequestRing::has_failed() const {
  return __atomic_load_n(&slots_.progress->failed, __ATOMIC_RELAXED) != 0;
}

std::uint32_t RequestRing::slot_of(std::uint64_t ticket) const {
  return static_cast<std::uint32_t>(ticket) & ((1U << slots_.log_slot_count) - 1);
}

std::optional<std::uint32_t> RequestRing::tag_of(std::uint64_t ticket) const {
  const std::uint32_t tag = __atomic_load_n(&slots_.tags[slot_of(ticket)], __ATOMIC_ACQUIRE);
  return ((tag ^ ticket >> slots_.log_slot_count) & 1) != 0 ? std::optional{tag} : std::nullopt;
}

std::vector<std::uint32_t> RequestRing::find_runs(std::span<const RequestRoute> routes,
                                                  std::uint64_t most) {
  runs_by_route_.resize(routes.size());
  std::vector<std::uint32_t> used;
  for (const std::uint64_t end = taken_ + most; taken_ < end;) {
    const std::optional<std::uint32_t> tag = tag_of(taken_);
    if (!tag) break;
    const std::uint32_t route = *tag >> APSE_TAG_ROUTE;
    if (route >= routes.size()) fail(APSE_ERR_INVALID, "a kernel's request has no route {}", route);
    Run run{slot_of(taken_), 1};
    const std::uint32_t* const tags = slots_.tags + run.first;
    const std::uint64_t longest =
        std::min<std::uint64_t>(end - taken_, (1U << slots_.log_slot_count) - run.first);
    while (run.count < longest && __atomic_load_n(tags + run.count, __ATOMIC_ACQUIRE) == *tag)
      ++run.count;
    if (runs_by_route_[route].empty()) used.push_back(route);
    runs_by_route_[route].push_back(run);
    taken_ += run.count;
  }
  std::ranges::sort(used, {}, [&](std::uint32_t route) { return routes[route].owner; });
  return used;
}

RequestRing::Batch* RequestRing::take(std::span<const RequestRoute> routes) {
  // Further on, a tag that is two laps old would pass for new.
  const std::uint64_t room = slots_.progress->done + (1U << slots_.log_slot_count) - taken_;
  const std::uint64_t least = under_way_.empty() ? 1 : kUsualBatch;
  if (under_way_.size() == kMostBatches || room < least || !tag_of(taken_ + least - 1) ||
      !tag_of(taken_))
    return nullptr;

  if (spare_.empty()) spare_.emplace_back();
  Batch& batch = spare_.front();
  batch.groups.clear();
  batch.deliveries.clear();
  batch.common_tag = *tag_of(taken_) & RequestTag::mask;
  batch.has_posts = batch.is_done = false;
  const std::uint64_t begin = taken_;
  const std::size_t most =
      RequestTag{*batch.common_tag}.wants_reply() ? kUsualBatch : RequestGroup::kMost;
  const std::vector<std::uint32_t> used = find_runs(routes, std::min(room, most));
  batch.end = taken_;
  batch.slots.resize(batch.end - begin);
  std::uint32_t* next = batch.slots.data();
  for (const std::uint32_t route : used) {
    const std::uint32_t* const first = next;
    for (const Run run : std::exchange(runs_by_route_[route], {})) {
      std::iota(next, next + run.count, run.first);
      next += run.count;
    }
    RequestGroup::write(batch.groups, routes[route], slots_,
                        {first, static_cast<std::size_t>(next - first)});
  }

  comm::Unpacker groups{batch.groups};
  for (const std::uint32_t route : used) {
    if (batch.deliveries.empty() || batch.deliveries.back().owner != routes[route].owner)
      batch.deliveries.push_back({routes[route].owner, groups.rest()});
    note_group(batch, RequestGroup::read(groups));
    comm::ByteView& own = batch.deliveries.back().groups;
    own = {own.data(), groups.rest().data()};
  }
  under_way_.splice(under_way_.end(), spare_, spare_.begin());
  return &batch;
}

void RequestRing::note_group(Batch& batch, const RequestGroup& group) {
  const detail::request_batch& all = group.requests;
  traffic_.copies += all.count;
  const std::size_t times = group.are_alike() ? all.count : 1;
  for (std::size_t i = 0; i < all.count; i += times) {
    const RequestTag tag{all.tags[i]};
    traffic_.bytes += times * tag.bytes();
    if (tag.wants_reply()) waited_bytes_ += times * tag.bytes();
    batch.has_posts = batch.has_posts || !tag.wants_reply();
    if (batch.common_tag != tag.bits) batch.common_tag.reset();
  }
}

bool RequestRing::may_send(const Batch& batch) const {
  const bool commutes = batch.common_tag && commute({*batch.common_tag});
  for (const Batch& earlier : under_way_) {
    if (&earlier == &batch) break;
    if (!earlier.is_done && earlier.has_posts &&
        !(commutes && earlier.common_tag == batch.common_tag))
      return false;
  }
  return true;
}

void RequestRing::finish(Batch& batch) {
  const std::uint32_t* slots = batch.slots.data();
  for (Delivery& delivery : batch.deliveries) {
    const comm::Message message = std::move(delivery.replies);
    comm::Unpacker replies{message};
    for (comm::Unpacker groups{delivery.groups}; !groups.rest().empty();) {
      const RequestGroup group = RequestGroup::read(groups);
      group.for_each_reply([&replies, slots, values = slots_.values](std::size_t i) {
        values[slots[i]] = replies.get<std::uint64_t>();
      });
      slots += group.requests.count;
    }
  }
  batch.is_done = true;
  while (!under_way_.empty() && under_way_.front().is_done) {
    __atomic_store_n(&slots_.progress->done, under_way_.front().end, __ATOMIC_RELEASE);
    spare_.splice(spare_.begin(), under_way_, under_way_.begin());
  }
}

}  // namespace apse::impl::distributed
