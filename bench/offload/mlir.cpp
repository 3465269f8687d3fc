// The round trip of trip.mlir.
#include "jobs.hpp"

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {
/// A memref is passed as its fields.
void mlir_trip(std::int64_t* allocated, std::int64_t* aligned, std::int64_t offset,
               std::int64_t size, std::int64_t stride);
void* mgpuMemAlloc(std::uint64_t bytes, void* stream, bool is_host_shared);
void mgpuMemFree(void* memory, void* stream);
}
// NOLINTEND(readability-identifier-naming)

namespace bench::offload {
namespace {

void trip(std::int64_t* values, std::int64_t count) { mlir_trip(values, values, 0, count, 1); }

/// The driver cuts small blocks from slabs, and gives a slab back with its last block.
double time_trips_beside_a_block(std::int64_t count, Seconds length) {
  void* const block = mgpuMemAlloc(static_cast<std::uint64_t>(8 * count), nullptr, false);
  const double microseconds = time_trips_of<trip>(count, length);
  mgpuMemFree(block, nullptr);
  return microseconds;
}

int run(int argc, char** argv) {
  return run_jobs(
      argc, argv,
      {{"trip", time_trips_of<trip>}, {"trip-beside-a-block", time_trips_beside_a_block}});
}

}  // namespace
}  // namespace bench::offload

int main(int argc, char** argv) { return bench::offload::run(argc, argv); }
