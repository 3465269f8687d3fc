#include "flow/tally.hpp"

#include <algorithm>
#include <tuple>

namespace apse::flow::engine {
namespace {

auto fields_of(failure& it) { return std::tie(it.item, it.module, it.status, it.message); }
auto fields_of(difference& it) {
  return std::tie(it.item, it.module, it.field, it.index, it.cpu, it.gpu);
}
auto fields_of(gpu_report& it) {
  return std::tie(it.where, it.backend, it.driver, it.card, it.pci_id, it.parts, it.items);
}

template <class Record>
void write_records(writer& out, std::vector<Record> records) {
  out.write(records.size());
  for (Record& each : records) {
    std::apply([&](const auto&... field) { (out.write(field), ...); }, fields_of(each));
  }
}

template <class Record>
std::vector<Record> read_records(reader& in) {
  std::vector<Record> records(in.read<std::size_t>());
  for (Record& each : records) {
    std::apply([&]<class... Field>(Field&... field) { ((field = in.read<Field>()), ...); },
               fields_of(each));
  }
  return records;
}

}  // namespace

report blank_report(const Graph& graph) {
  report blank;
  for (const Node& node : graph.nodes) blank.modules.emplace_back().name = node.name;
  return blank;
}

void add_failure(report& sum, failure cause) {
  const auto later = std::ranges::upper_bound(sum.failures, cause.item, {}, &failure::item);
  sum.failures.insert(later, std::move(cause));
  if (sum.failures.size() > report::most_failures) sum.failures.pop_back();
}

void add_difference(module_report& sum, const difference& found) {
  if (!sum.first_difference || found.item < sum.first_difference->item)
    sum.first_difference = found;
}

void add_counts(report& sum, const report& part) {
  sum.items += part.items;
  sum.dropped += part.dropped;
  sum.failed += part.failed;
  for (const failure& cause : part.failures) add_failure(sum, cause);
  sum.gpus.insert(sum.gpus.end(), part.gpus.begin(), part.gpus.end());
  for (NodeId id = 0; id < sum.modules.size(); ++id) {
    using counts = module_counts;
    for (const auto count : {&counts::cpu_runs, &counts::gpu_runs, &counts::uploads,
                             &counts::downloads, &counts::validated_items, &counts::differing_items,
                             &counts::compared_values, &counts::differing_values}) {
      sum.modules[id].*count += part.modules[id].*count;
    }
    if (const auto& found = part.modules[id].first_difference)
      add_difference(sum.modules[id], *found);
  }
}

void write_counts(writer& out, const report& part) {
  out.write(std::tuple{part.items, part.dropped, part.failed});
  write_records(out, part.failures);
  write_records(out, part.gpus);
  for (const module_report& each : part.modules) {
    out.write<module_counts>(each);
    write_records(out, each.first_difference ? std::vector{*each.first_difference}
                                             : std::vector<difference>{});
  }
}

report read_counts(reader& in, const Graph& graph) {
  report part = blank_report(graph);
  std::tie(part.items, part.dropped, part.failed) =
      in.read<std::tuple<std::int64_t, std::int64_t, std::int64_t>>();
  part.failures = read_records<failure>(in);
  part.gpus = read_records<gpu_report>(in);
  for (module_report& each : part.modules) {
    static_cast<module_counts&>(each) = in.read<module_counts>();
    for (const difference& found : read_records<difference>(in)) each.first_difference = found;
  }
  return part;
}

}  // namespace apse::flow::engine
