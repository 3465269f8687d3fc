// FROZEN: never edit this file. It stands for programs written against Apse 0.1, so if it stops
// building or running, mend Apse. New interfaces get a new file.
#include <apse/apse.hpp>
#include <apse/interop/borrowed.hpp>
#include <apse/interop/memory_resource.hpp>
#include <apse/interop/span.hpp>

#include <string>
#include <vector>

#include "expect.h"

using Index = std::int64_t;
using Numbers = apse::array<Index>;

struct Node {
  apse::global_ptr<Node> next;
  Index weight;
};

struct Votes {
  int count;
};

struct Label {
  std::string text;
};

template <>
struct apse::wire<Label> {
  static void write(apse::writer& out, const Label& label) { out.write(label.text); }
  static Label read(apse::reader& in) { return {in.read<std::string>()}; }
};
static_assert(apse::sendable<std::vector<Label>>);

template <class Body>
apse_status status_of(Body body) {
  try {
    body();
    return APSE_OK;
  } catch (const apse::error& failure) {
    return failure.status();
  }
}

void places_and_tasks(apse::place gpu) {
  EXPECT(apse::here().is_host() && gpu.is_gpu() && gpu.host() == apse::all_hosts().at(0));
  EXPECT(apse::locale_count() == 1 && gpu.locale() == 0 && gpu.sublocale() == 1);
  EXPECT(apse::on(
             gpu, [](const Label& label) { return label.text + "!"; }, Label{"hi"}) == "hi!");
  EXPECT(apse::coforall_on(apse::all_gpus(), [] { return apse::here(); }) == apse::all_gpus());

  const apse::event branch = apse::begin_on(gpu, [] {});
  apse::follow(branch);
  apse::event::record().wait();
  apse::fence();
  apse::barrier();
  EXPECT(branch.done());

  std::size_t failures = 0;
  try {
    apse::coforall(3, [](Index) { apse::check(apse_set_error(APSE_ERR_USER, "no")); });
  } catch (const apse::task_errors& all) {
    failures = all.errors().size();
  }
  EXPECT(failures == 3);
}

void arrays(apse::place gpu) {
  Numbers column(4, apse::uninitialized);
  apse::on(gpu, [&] {
    apse::array<Index, 2> table(apse::domain{{1, 5}, {1, 11}});
    const apse::view<Index, 2> cells = table.view();
    apse::forall(table.domain(), [=] APSE_KERNEL(Index i, Index j) { cells(i, j) = i * j; });
    const apse::slice<Index> third = table.select(apse::all, 3);
    column = third;
    EXPECT(table.where() == gpu && table.domain().expand(-1).size() == 16);
  });
  column[apse::range{4}.by(2)].fill(1);
  EXPECT(apse::reduce(apse::op::sum, column) == 1 + 6 + 1 + 12);
  apse::sort(column, apse::order::descending);
  apse::inclusive_scan(apse::op::sum, column, column);
  EXPECT(apse::as_span(column).back() == 20 && column[0] == 12);

  apse::pinned_resource pinned;
  std::pmr::vector<Index> copy(4, &pinned);
  apse::as_slice(std::span{copy}) = column;
  apse::fence();
  const apse::borrowed lent{apse::here(), copy.data(), apse::range{4}};
  EXPECT(lent(1) == 18);
}

void loops() {
  apse::sum<Index> total;
  apse::minloc<Index> least;
  apse::forall(100, apse::tuning{.block_size = 64}, apse::with(total, least),
               [] APSE_KERNEL(Index i, apse::sum<Index> & sum, apse::minloc<Index> & low) {
                 sum += i;
                 low.take((i - 30) * (i - 30), i);
               });
  EXPECT(total.value() == 4950 && least.location() == 30);

  const auto votes = apse::make_on<int>(apse::here(), 0);
  apse::forall(apse::blocks<Votes>(3, 8), [=] APSE_KERNEL(Index, apse::block<Votes> & block) {
    if (block.thread() == 0) block.shared().count = block.size();
    block.barrier();
    apse::kernel::atomic_add(votes.local(), block.shared().count);
  });
  EXPECT(votes.get() == 3 * 8 * 8);
  apse::destroy(votes);

  apse::forall(2, [] APSE_KERNEL(Index i) { APSE_ASSERT(i == 0); });
  EXPECT(status_of(apse::fence) == APSE_ERR_HALT);
}

void objects(apse::place gpu) {
  const auto tail = apse::make_on<Node>(gpu);
  const auto head = apse::make_on<Node>(gpu, tail, Index{1});
  const apse::global_ptr<Index> weight = head.get().next.field(&Node::weight);
  weight.put(5);
  apse::atomic_update(apse::atomic_op::add, weight, 1);
  EXPECT(apse::atomic_fetch(apse::atomic_op::max, weight, 9) == 6);
  EXPECT(apse::wait_until(weight, apse::comparison::greater_equal, 7) == 9);
  EXPECT(apse::all_reduce(apse::op::sum, 2) == 2 && apse::broadcast_value(3, 0) == 3);
  EXPECT(apse::all_gather(4) == std::vector{4});
  apse::destroy(head);
  apse::destroy(tail);
}

void futures_and_graphs(apse::place gpu) {
  apse::future<Index> sum =
      apse::async(gpu, [] { return Numbers(10, 2); }).then([](const Numbers& twos) {
        return apse::reduce(apse::op::sum, twos);
      });
  EXPECT(std::get<0>(apse::when_all(std::move(sum)).get()) == 20);

  apse::on(gpu, [&] {
    const apse::trace_range range{"replays"};
    apse::name_stream(gpu, "frozen");
    Numbers count(1);
    const auto cell = count.view();
    const auto start = apse::timestamp::record();
    apse::graph step{[&] { apse::forall(1, [=] APSE_KERNEL(Index i) { ++cell[i]; }); }};
    step.replay();
    step.replay();
    EXPECT((apse::timestamp::record() - start).count() >= 0);
    EXPECT(apse::global_ptr_to(count).get() == 2);
  });
}

void pools(apse::place gpu) {
  apse::reserve(gpu, 1 << 20);
  const apse::counts before = apse::counters(gpu);
  apse::destroy(apse::make_array_on<Index>(gpu, 100));
  EXPECT((apse::counters(gpu) - before).pool_hits == 1);
  apse::trim(gpu);
  EXPECT(apse::pool_stats(gpu).live_blocks == 0);
}

int main() {
  apse_config config{};
  config.sublocales = 2;
  config.check = APSE_OFF;
  return apse::run(config, [] {
    const apse::place gpu = apse::here().gpu(1);
    places_and_tasks(gpu);
    arrays(gpu);
    apse::on(gpu, [] { loops(); });
    objects(gpu);
    pools(gpu);
    futures_and_graphs(gpu);
    return 0;
  });
}
