#if APSE_BENCH_VENDOR
#include "benchmarks/scaling/search/plain_launch.hpp"
#include "examples/nqueens/board.hpp"
#include "examples/pfsp/branch.hpp"

namespace bench::scaling {

template <class Body>
__global__ void plain_kernel(std::int64_t count, const Body body) {
  const std::int64_t i = std::int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i < count) body(i);
}

template <class Body>
void plain_launch(const vendor::Stream& stream, std::int64_t count, const Body& body) {
  constexpr unsigned kThreads = 256;
  plain_kernel<<<static_cast<unsigned>((count - 1) / kThreads + 1), kThreads, 0, stream.get()>>>(
      count, body);
  vendor::check_launch();
}

template void plain_launch(const vendor::Stream&, std::int64_t, const nqueens::CountBelow&);
template void plain_launch(const vendor::Stream&, std::int64_t, const pfsp::FindFronts&);
template void plain_launch(const vendor::Stream&, std::int64_t, const pfsp::Branch&);

}  // namespace bench::scaling
#endif
