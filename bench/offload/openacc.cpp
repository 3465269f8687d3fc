// OpenACC's round trip.
#include <openacc.h>

#include "jobs.hpp"

namespace bench::offload {
namespace {

void trip(std::int64_t* values, std::int64_t count) {
#pragma acc parallel loop copy(values[:count])
  for (std::int64_t i = 0; i < count; ++i) values[i] += i;
}

int run(int argc, char** argv) {
  expect(acc_get_device_type() == acc_device_nvidia, "regions run on a device");
  return run_jobs(argc, argv, {{"trip", time_trips_of<trip>}});
}

}  // namespace
}  // namespace bench::offload

int main(int argc, char** argv) { return bench::offload::run(argc, argv); }
