// Random reads and updates of a table whose other parts only messages reach.
#include <apse/run.hpp>

#include <functional>
#include <memory>
#include <string>
#include <utility>

#include "benchmarks/global/by_apse.hpp"
#include "benchmarks/global/far_access.hpp"
#include "harness/measure.hpp"

#if APSE_BENCH_VENDOR && APSE_BENCH_MPI
#include "benchmarks/global/by_messages.hpp"
#endif

namespace bench::global::messages {
namespace {

using Out = dist::global_view<Word>;
using In = dist::global_view<const Word>;
using Indices = dist::global_view<const Index>;

struct FillTable {
  Out table;

  APSE_KERNEL void operator()(Index k) const { table[k] = FarAccess::first_value(k); }
};
struct DrawAccesses {
  FarAccess access;
  dist::global_view<Index> index;
  Out items;

  APSE_KERNEL void operator()(Index i) const {
    index[i] = access.index(i);
    items[i] = static_cast<Word>(i);
  }
};
struct Read {
  Out items;
  In table;
  Indices index;

  APSE_KERNEL void operator()(Index i) const { items[i] = table[index[i]]; }
};
struct Add {
  Out table;
  In items;
  Indices index;

  APSE_KERNEL void operator()(Index i) const { table.atomic(index[i]).add(items[i]); }
};
/// Each rank takes back what the previous one has added, which needs no message.
struct TakeBack {
  FarAccess access;
  Out table;

  APSE_KERNEL void operator()(Index i) const {
    const Index all = access.ranks * access.accesses;
    const Index theirs = (i + all - access.accesses) % all;
    table.atomic(access.index(theirs)).add(0 - static_cast<Word>(theirs));
  }
};
/// Without `reads`, the values are the table.
struct IsWrongWord {
  FarAccess access;
  In values;
  bool reads;

  APSE_KERNEL bool operator()(Index i) const {
    return values[i] != FarAccess::first_value(reads ? access.index(i) : i);
  }
};

/// As ByMessages.
class ByViews {
 public:
  explicit ByViews(const FarAccess& access) : access_{access} {
    ByApse::each(words_, FillTable{table_.global()});
  }

  void prepare() { ByApse::each(points_, DrawAccesses{access_, index_.global(), items_.global()}); }

  void read_in_kernel() {
    ByApse::each(points_, Read{items_.global(), std::as_const(table_).global(), indices()});
  }
  void add_in_kernel() {
    ByApse::each(points_, Add{table_.global(), std::as_const(items_).global(), indices()});
  }
  void gather() { dist::gather(items_, table_, index_); }
  void scatter() { dist::scatter(apse::op::sum, table_, index_, items_); }

  void check_reads() { verify(points_, items_, /*reads=*/true); }
  void check_adds() {
    ByApse::each(points_, TakeBack{access_, table_.global()});
    verify(words_, table_, /*reads=*/false);
  }

 private:
  [[nodiscard]] Indices indices() const { return index_.global(); }
  void verify(const dist::domain<1>& over, const dist::array<Word>& values, bool reads) const {
    expect(ByApse::count(over, IsWrongWord{access_, values.global(), reads}) == 0,
           "every word is right");
  }

  const FarAccess access_;
  const dist::domain<1> words_ = dist::collective(dist::block(access_.ranks * access_.words));
  const dist::domain<1> points_ = dist::collective(dist::block(access_.ranks * access_.accesses));
  dist::array<Word> table_{words_, apse::uninitialized};
  dist::array<Index> index_{points_, apse::uninitialized};
  dist::array<Word> items_{points_, apse::uninitialized};
};

class FarComparisons {
 public:
  FarComparisons(const Context& context, const FarAccess& access, std::string name)
      : context_{context}, access_{access}, name_{std::move(name)} {}

  void run() const {
    const auto ours = std::make_shared<ByViews>(access_);
    const auto apse_row = [&](void (ByViews::*form)(), bool adds) {
      return row("Apse", ours, form, adds);
    };
    std::vector<Row> reads{skipped_gpu_baselines()};
    std::vector<Row> adds{skipped_gpu_baselines()};
#if APSE_BENCH_VENDOR && APSE_BENCH_MPI
    if (context_.machine.has_gpu()) {
      FarAccess in_a_ring = access_;
      if (access_.spread == Spread::divergent) in_a_ring.spread = Spread::even;
      const auto in_chunks_of = [&](Index mebibytes) {
        return std::make_shared<ByMessages>(apse::here().gpu(0), in_a_ring,
                                            (mebibytes << 20) / Index{sizeof(Word)});
      };
      const auto longer = in_chunks_of(4);
      const auto shorter = in_chunks_of(1);
      const auto rows = [&](void (ByMessages::*in_bulk)(), void (ByMessages::*in_pipeline)(),
                            bool are_adds) {
        return std::vector{row("download, MPI_Sendrecv, upload", longer, in_bulk, are_adds),
                           row("pipelined, with 32-bit offsets", longer, in_pipeline, are_adds),
                           row("the same in chunks of 1 MiB", shorter, in_pipeline, are_adds)};
      };
      reads = rows(&ByMessages::read_in_bulk, &ByMessages::read_in_pipeline, false);
      adds = rows(&ByMessages::add_in_bulk, &ByMessages::add_in_pipeline, true);
    }
#endif
    compare(result("reads", "reads in a kernel", apse_row(&ByViews::read_in_kernel, false)), 0.7,
            result("gather", "gather()", apse_row(&ByViews::gather, false)), reads);
    if (access_.spread == Spread::divergent) return;
    compare(result("atomics", "atomic adds in a kernel", apse_row(&ByViews::add_in_kernel, true)),
            1, result("scatter", "scatter()", apse_row(&ByViews::scatter, true)), adds);
  }

 private:
  template <class Side>
  Row row(const char* name, std::shared_ptr<Side> side, void (Side::*form)(), bool adds) const {
    return {name, [side, form, adds, count = access_.accesses] {
              side->prepare();
              apse::barrier();
              const Clock::time_point start = Clock::now();
              (*side.*form)();
              apse::barrier();
              const double seconds = seconds_since(start);
              adds ? side->check_adds() : side->check_reads();
              return 1e-6 * static_cast<double>(count) / seconds;
            }};
  }

  [[nodiscard]] Result result(const char* form, const char* what, Row ours) const {
    const bool is_one_card = share_a_card(apse::all_gpus());
    return {
        "global/messages/" + name_ + '/' + form, "M/s",
        what +
            (" of other ranks' words, as messages, for each of " + std::to_string(access_.ranks)) +
            (is_one_card ? " ranks; all are on one card" : " ranks"),
        std::move(ours)};
  }

  void compare(Result in_kernel, double its_target, Result in_bulk,
               std::vector<Row> baselines) const {
    std::vector<Row*> rows{&in_kernel.apse, &in_bulk.apse};
    for (Row& baseline : baselines) rows.push_back(&baseline);
    warm_up(rows);
    interleave(rows, context_.quick ? 2 : 7);
    in_kernel.baselines = in_bulk.baselines = baselines;
    if (baselines.size() == 3 && access_.ranks == 2) {
      in_kernel.baselines[0].target = at_least(its_target);
      in_bulk.baselines[0].target = at_least(access_.spread == Spread::skewed ? 2 : 1.3);
      in_bulk.baselines[1].target = in_bulk.baselines[2].target = at_least(0.95);
    }
    for (const Result* each : {&in_kernel, &in_bulk}) context_.report(*each);
  }

  const Context& context_;
  const FarAccess access_;
  const std::string name_;
};

void compare_far_accesses(const Context& context) {
  const int ranks = context.machine.locales;
  if (ranks < 2) {
    return context.report({"global/messages", "", "loops on global views",
                           skipped_row("Apse", "it takes several locales: use mpirun -n 2")});
  }
  apse_config config = context.job_config(1);
  config.transport = APSE_TRANSPORT_MPI;
  const apse::runtime running{config};
  const std::size_t unit = std::size_t{1} << (context.is_small() ? 6U : 20U);
  for (const std::size_t bytes : context.options.sizes_or({125 * unit, 128 * unit})) {
    const auto accesses = static_cast<Index>(std::max<std::size_t>(bytes / sizeof(Word), 1));
    const auto compare = [&](Spread spread, const char* name) {
      FarComparisons{
          context, {ranks, 4 * accesses, accesses, spread}, size_name(bytes) + '/' + name}
          .run();
    };
    if (ranks > 2) {
      compare(Spread::divergent, "divergent");
      continue;
    }
    compare(Spread::even, "even");
    compare(Spread::skewed, "skewed");
  }
}

const Registration as_messages{"global/messages", compare_far_accesses, Locales::all, Turn::late};

}  // namespace
}  // namespace bench::global::messages
