// FROZEN: never edit this file. It stands for programs written against Apse 0.1, so if it stops
// building or running, mend Apse. New interfaces get a new file.
#include <apse/future.h>

#include <apse/apse.hpp>
#include <future>

#include "expect.h"

using Index = std::int64_t;

Index count_in_batches() {
  apse::array<Index> counts(1);
  const auto cell = counts.view();
  const auto add_one = [=] APSE_KERNEL(Index i) { ++cell[i]; };
  for (int round = 0; round < 10; ++round) {
    EXPECT(apse::batch([&] {
             apse::forall(1, add_one);
             apse::forall(1, add_one);
             return round;
           }) == round);
  }
  OK(apse_batch_begin());
  apse::forall(1, add_one);
  OK(apse_batch_end());

  static std::promise<apse_status> outcome;
  const apse_notice tell = [](void* context, apse_status status, const char* /*message*/) {
    static_cast<std::promise<apse_status>*>(context)->set_value(status);
  };
  OK(apse_notify_when_done(apse::event::record().raw(), tell, &outcome));
  OK(outcome.get_future().get());
  return apse::global_ptr_to(counts).get();
}

int main() {
  apse::run([] { EXPECT(apse::on(apse::here().gpu(0), count_in_batches) == 21); });
}
