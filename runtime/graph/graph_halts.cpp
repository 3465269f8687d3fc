#include "runtime/graph/graph_halts.hpp"

#include <apse/halt.h>

#include <cstring>
#include <utility>

#include "runtime/future/continuations.hpp"

namespace apse::impl {

std::uint64_t* GraphHalts::word_for(Task& task, const apse_kernel& kernel) {
  const int gpu = task.timeline.here();
  for (const Site& site : *sites_) {
    if (site.kernel == kernel.lasting_name() && site.gpu == gpu) return site.word();
  }
  Sites sites = *sites_;
  Block& block =
      task.allocator.allocate(task.runtime.pools().staging_near(gpu), {sizeof(apse_halt_record)});
  std::memset(pointer_to(block.address()), 0, block.bytes);
  sites.push_back({&block, kernel.lasting_name(), gpu});
  sites_ = std::make_shared<const Sites>(std::move(sites));
  return sites_->back().word();
}

void GraphHalts::forget_closed() {
  while (!open_.empty() && !open_.front()->is_open()) open_.pop_front();
}

void GraphHalts::before_replay() {
  forget_closed();
  if (!open_.empty()) return;
  for (const Site& site : *sites_) {
    if (*site.word() != 0) std::memset(site.word(), 0, site.block->bytes);
  }
}

void GraphHalts::after_replay(Task& task, Stamp replay) {
  if (sites_->empty()) return;
  last_replay_ = replay;
  const auto& verdict = open_.emplace_back(std::make_shared<Verdict>());
  verdict->await({&replay, 1}, [sites = sites_]() -> std::optional<LastError> {
    for (const Site& site : *sites) {
      if (auto halt = Halts::read(site.word(), site.kernel, site.gpu)) return halt;
    }
    return std::nullopt;
  });
  task.timeline.verdicts().raise(verdict);
}

void GraphHalts::release(Task& task) {
  forget_closed();
  if (open_.empty()) return free_words(task);
  const auto finish = [](void* context, apse_status /*status*/) {
    std::unique_ptr<GraphHalts> { static_cast<GraphHalts*>(context) } -> free_words(current_task());
  };
  auto left = std::make_unique<GraphHalts>(*this);
  last_replay_.stream->escape(last_replay_.count);
  task.runtime.continuations().when_done({last_replay_}, finish, left.get());
  static_cast<void>(left.release());
}

void GraphHalts::free_words(Task& task) {
  for (const auto& verdict : open_) verdict->close();
  for (const Site& site : *sites_) Allocator::ReturnBuffer{&task.allocator}(site.block);
}

}  // namespace apse::impl
