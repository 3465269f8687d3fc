#if APSE_BENCH_VENDOR
#include <memory>

#include "benchmarks/irregular/cg_panels.hpp"
#include "benchmarks/irregular/cg_updates.hpp"
#include "benchmarks/irregular/common.hpp"

namespace bench::whole::cg {
namespace {

__global__ void update_vectors(Update which, Operands o) {
  const auto i = static_cast<int>(blockIdx.x * kThreads + threadIdx.x);
  if (i >= o.count) return;
  if (which == Update::start) {
    o.r[i] = o.p[i] = o.x[i];
    o.z[i] = 0;
  } else if (which == Update::z_and_r) {
    const double alpha = *o.rho / *o.pq;
    const double z = o.z[i] + alpha * o.p[i];
    o.r[i] -= alpha * o.q[i];
    o.z[i] = z;
  } else {
    o.p[i] = o.r[i] + *o.next_rho / *o.rho * o.p[i];
  }
}

__global__ void update_scalars(Update which, Operands o) {
  if (which == Update::alpha) {
    *o.alpha = *o.rho / *o.pq;
    *o.minus_alpha = -*o.alpha;
  } else {
    *o.beta = *o.next_rho / *o.rho;
  }
}

}  // namespace

void queue_update(Update which, const Operands& operands, const vendor::Stream& stream) {
  if (which == Update::alpha || which == Update::beta) {
    update_scalars<<<1, 1, 0, stream.get()>>>(which, operands);
  } else {
    update_vectors<<<blocks_for(operands.count), kThreads, 0, stream.get()>>>(which, operands);
  }
  vendor::check_launch();
}

Row plain_row(const Setting& setting, System& system, const irregular::SparseMatrix& like) {
  const auto solver = std::make_shared<panels::Solver>(setting, system.rows(), like);
  return {setting.vendor.name + " with panels, as a graph", [&system, solver] {
            return kMicrosecondsPerSecond *
                   system.sample(solver->z(), [&](int times) { solver->solve(times); });
          }};
}

}  // namespace bench::whole::cg
#endif
