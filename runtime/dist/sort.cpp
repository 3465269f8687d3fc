// A sample sort. Splitters give each place about as many keys as it had, one exchange brings them
// there, and each place sorts its own. An assignment then moves the few that it has too many.
#include "runtime/algorithm/sort.hpp"

#include <algorithm>
#include <array>
#include <tuple>

#include "runtime/algorithm/element_type.hpp"
#include "runtime/dist/exchange.hpp"
#include "runtime/dist/ordering.hpp"

namespace apse::impl::distributed {
namespace {

using Splitter = SplitStep::Splitter;

/// With so many for each part, its share is typically off by 3%. The largest share sets the time.
constexpr std::uint64_t kSamplesForAPart = 1024;
constexpr std::uint64_t kMostSamples = 64 * KiB;

/// Which keys are samples.
struct Sampling {
  std::uint64_t spacing;
  std::uint64_t count;

  /// How many stand before a position.
  [[nodiscard]] std::uint64_t before(std::uint64_t position) const {
    const std::uint64_t run = position / spacing;
    return std::min(count, run + (SampleStep::position_of(run, spacing) < position ? 1 : 0));
  }
};

void sample_part(PartWork& work) {
  const Elements keys = work.operand(0);
  const auto order = work.args.get<KeyOrder>();
  const auto sampling = work.args.get<Sampling>();
  const std::uint64_t first = sampling.before(work.first_position);
  const std::uint64_t count = sampling.before(work.first_position + keys.count) - first;
  if (count == 0) return;
  ElementLoop loop{work.context, keys};
  loop.run(SampleStep{count,
                      {loop.read(keys), order, work.first_position},
                      first,
                      sampling.spacing,
                      loop.result(work.result())});
}

void group_by_splitters(PartWork& work) {
  const Elements keys = work.operand(0);
  const auto order = work.args.get<KeyOrder>();
  const Elements splitters = work.upload(work.args.get_list<Splitter>());
  const Elements owners = work.temporary(keys.count, bytes_to_count(splitters.count + 1));
  ElementLoop loop{work.context, keys};
  loop.run(SplitStep{keys.count,
                     {loop.read(keys), order, work.first_position},
                     loop.read(splitters),
                     splitters.count,
                     loop.write(owners)});
  group_by_owner(work, owners, 0);
}

void sort_part(PartWork& work) {
  const auto type = work.args.get<apse_type>();
  const auto in_place = [&](std::size_t k) {
    return SortedArray{work.operand(k).hull, work.operand(k).hull};
  };
  impl::sort(work.context, type, work.args.get<Sense>(), in_place(0),
             work.operand_count() > 1 ? std::optional{in_place(1)} : std::nullopt);
}

void sort_each_part(const AlgorithmCall& call, apse_type type, Sense sense,
                    std::span<const Section> columns) {
  BuiltInLoop loop{columns.front().layout, {}, comm::pack(type, sense)};
  for (const Section& column : columns) loop.operands.push_back(by_position(column, APSE_WRITE));
  call.run<sort_part>(loop);
}

/// Puts the samples of these ascending ranks where a sort would. The first has the rank `offset`.
// NOLINTNEXTLINE(misc-no-recursion): it halves the ranks
void put_in_place(std::span<Splitter> samples, std::uint64_t offset,
                  std::span<const std::uint64_t> ranks) {
  if (ranks.empty()) return;
  const auto [first, last] = std::equal_range(ranks.begin(), ranks.end(), ranks[ranks.size() / 2]);
  const std::size_t split = *first - offset;
  std::nth_element(samples.begin(), samples.begin() + static_cast<std::ptrdiff_t>(split),
                   samples.end(), [](const Splitter& a, const Splitter& b) {
                     return std::tie(a.key, a.position) < std::tie(b.key, b.position);
                   });
  put_in_place(samples.first(split), offset, {ranks.begin(), first});
  put_in_place(samples.subspan(split + 1), offset + split + 1, {last, ranks.end()});
}

/// The least key of each part but the first.
std::vector<Splitter> choose_splitters(const AlgorithmCall& call, const Section& keys,
                                       KeyOrder order) {
  const std::size_t parts = keys.layout->part_count();
  const auto size = static_cast<std::uint64_t>(keys.layout->indices().size());
  const std::uint64_t spacing =
      std::max<std::uint64_t>(size / std::min(kSamplesForAPart * parts, kMostSamples), 1);
  const Sampling sampling{spacing, size / spacing};
  std::vector<std::uint64_t> firsts;  // Each part's first sample, and then the end.
  for (const std::int64_t start : keys.layout->axis(0).list())
    firsts.push_back(sampling.before(static_cast<std::uint64_t>(start)));
  std::size_t most = 0;
  for (std::size_t part = 0; part < parts; ++part)
    most = std::max(most, firsts[part + 1] - firsts[part]);

  const std::vector<std::uint64_t> found = call.run<sample_part>(
      {keys.layout, {by_position(keys, APSE_READ)}, comm::pack(order, sampling), most});
  std::vector<Splitter> samples;
  for (std::size_t part = 0; part < parts; ++part) {
    for (std::uint64_t k = firsts[part]; k < firsts[part + 1]; ++k)
      samples.push_back(
          {found[part * most + k - firsts[part]], SampleStep::position_of(k, spacing)});
  }
  samples.push_back({kNowhere, kNowhere});
  put_in_place(samples, 0, std::span{firsts}.subspan(1, parts - 1));
  std::vector<Splitter> splitters;
  for (std::size_t part = 1; part < parts; ++part) splitters.push_back(samples[firsts[part]]);
  return splitters;
}

}  // namespace

void sort(const AlgorithmCall::Modules& modules, Task& task, apse_type type, Sense sense,
          const apse_dist_slice& keys, const apse_dist_slice* values) {
  AlgorithmCall call{
      modules, task,
      fmt::format("{} sort of {}", sense == Sense::ascending ? "an ascending" : "a descending",
                  type_text(type)),
      std::array{keys, values != nullptr ? *values : apse_dist_slice{}}};
  std::vector<Section> given;
  call.operation.step([&] {
    given.push_back(call.find("the keys", keys, APSE_WRITE, type));
    if (values == nullptr) return;
    const std::size_t bytes =
        call.find("the values", *values, APSE_WRITE).array->form.element_bytes;
    if (bytes != 4 && bytes != 8) fail(APSE_ERR_INVALID, "values have 4 or 8 bytes, not {}", bytes);
    given.push_back(call.find("the values", *values, APSE_WRITE, unsigned_type(bytes)));
    expect_same_size("the keys", given[0], "the values", given[1]);
    if (given[0].may_overlap(given[1])) fail(APSE_ERR_INVALID, "the keys overlap the values");
  });
  const LayoutPtr layout =
      is_packed_in_blocks(given[0]) ? given[0].layout : call.even_blocks(*given[0].layout);
  std::deque<StandIn> stand_ins;
  std::vector<Section> columns;
  columns.reserve(given.size());
  for (const Section& each : given)
    columns.push_back(
        stand_ins.emplace_back(call, each, layout, !is_packed_in_blocks(each)).read());

  const Counts counts = counts_of(*layout);
  if (std::ranges::max(counts) == layout->indices().size()) {
    sort_each_part(call, type, sense, columns);
    for (const StandIn& each : stand_ins) each.write_back();
    return;
  }
  const KeyOrder order = order_of(type, sense);
  const std::vector<Splitter> splitters = choose_splitters(call, columns[0], order);
  const std::deque<OwnedArray> arrived =
      Exchange{call,
               {layout, {}, comm::Packer{}.put(order).put_list(std::span{splitters}).take()},
               columns,
               counts}
          .run<group_by_splitters>(*layout);
  stand_ins.clear();
  for (std::size_t k = 0; k < given.size(); ++k) columns[k] = arrived[k].section;
  sort_each_part(call, type, sense, columns);
  for (std::size_t k = 0; k < given.size(); ++k) call.assign(given[k], columns[k]);
}

}  // namespace apse::impl::distributed
