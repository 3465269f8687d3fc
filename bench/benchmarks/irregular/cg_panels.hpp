// The solver of examples/irregular on flat arrays: the same panels and teams, and each dot product
// in the kernel before it. Only for files that go through the GPU compiler.
#pragma once

#include <cstddef>
#include <vector>

#include "benchmarks/irregular/cg.hpp"
#include "benchmarks/irregular/sums.hpp"

namespace bench::whole::cg::panels {

struct Arrays {
  int rows;
  int panels;
  unsigned lanes;
  const int* starts;  ///< Of the segments.
  const int* columns;
  const double* values;
  const double* x;
  double *z, *r, *p, *q, *sums;
  double *rho, *pq;  ///< One for each step, so that none has to be cleared in between.
};

static __device__ int own_index() { return static_cast<int>(blockIdx.x * kThreads + threadIdx.x); }

static __global__ void clear_scalars(Arrays a) { a.rho[threadIdx.x] = a.pq[threadIdx.x] = 0; }

static __global__ void start(Arrays a) {
  const int i = own_index();
  const double x = i < a.rows ? a.x[i] : 0;
  if (i < a.rows) {
    a.r[i] = a.p[i] = x;
    a.z[i] = 0;
  }
  add_from_block(a.rho, x * x);
}

/// With one panel, the sums are q.
template <bool kIsOnePanel>
__global__ void multiply(Arrays a, int step) {
  const int lanes = static_cast<int>(a.lanes);
  const int segment = own_index() >> (__ffs(lanes) - 1);
  const int lane = own_index() & (lanes - 1);
  const bool exists = segment < a.rows * a.panels;
  const auto term = [&](int k) { return __ldg(&a.values[k]) * __ldg(&a.p[__ldg(&a.columns[k])]); };
  double sum = 0;
  if (exists) {
    const int last = a.starts[segment + 1];
    int k = a.starts[segment] + lane;
#pragma unroll 1
    for (; k + lanes < last; k += 2 * lanes) sum += term(k) + term(k + lanes);
    if (k < last) sum += term(k);
  }
  sum = sum_of_lanes(sum, a.lanes);
  const bool stores = exists && lane == 0;
  if (stores) (kIsOnePanel ? a.q : a.sums)[segment] = sum;
  if constexpr (kIsOnePanel) add_from_block(&a.pq[step], stores ? sum * a.p[segment] : 0);
}

static __global__ void add_panels(Arrays a, int step) {
  const int i = own_index();
  double pq = 0;
  if (i < a.rows) {
    double q = 0;
    for (int panel = 0; panel < a.panels; ++panel) q += a.sums[panel * a.rows + i];
    pq = a.p[i] * q;
    a.q[i] = q;
  }
  add_from_block(&a.pq[step], pq);
}

static __global__ void advance(Arrays a, int step) {
  const int i = own_index();
  double r = 0;
  if (i < a.rows) {
    const double alpha = a.rho[step] / a.pq[step];
    r = a.r[i] - alpha * a.q[i];
    a.z[i] += alpha * a.p[i];
    a.r[i] = r;
  }
  add_from_block(&a.rho[step + 1], r * r);
}

static __global__ void turn(Arrays a, int step) {
  const int i = own_index();
  if (i < a.rows) a.p[i] = a.r[i] + a.rho[step + 1] / a.rho[step] * a.p[i];
}

/// The segments as rows, panel by panel.
inline Rows in_panels(const Rows& rows, int panels) {
  const std::size_t count = rows.starts.size() - 1;
  const int width = static_cast<int>(count) / panels + 1;
  std::vector<int> next = rows.starts;
  Rows cut;
  for (int panel = 1; panel <= panels; ++panel) {
    for (std::size_t row = 0; row < count; ++row) {
      for (int& k = next[row]; k < rows.starts[row + 1]; ++k) {
        const auto entry = static_cast<std::size_t>(k);
        if (rows.columns[entry] >= panel * width) break;
        cut.columns.push_back(rows.columns[entry]);
        cut.values.push_back(rows.values[entry]);
      }
      cut.starts.push_back(static_cast<int>(cut.columns.size()));
    }
  }
  return cut;
}

class Solver {
 public:
  Solver(const Setting& setting, const Rows& rows, const irregular::SparseMatrix& like)
      : matrix_{in_panels(rows, static_cast<int>(like.panel_count())), setting},
        x_{in_one_part(like.rows().size(), setting), 1},
        z_{x_.distributed_domain()},
        work_{in_one_part((3 + like.panel_count()) * x_.size() + 2 * kScalars, setting)},
        card_{setting} {
    double* const r = address_of(work_);
    double* const rho = r + work_.size() - 2 * kScalars;
    const Index n = x_.size();
    const Arrays arrays{static_cast<int>(n),
                        static_cast<int>(like.panel_count()),
                        static_cast<unsigned>(like.lanes()),
                        address_of(matrix_.starts),
                        address_of(matrix_.columns),
                        address_of(matrix_.values),
                        address_of(x_),
                        address_of(z_),
                        r,
                        r + n,
                        r + 2 * n,
                        r + 3 * n,
                        rho,
                        rho + kScalars};
    card_.run([&] { graph_ = vendor::capture(card_.stream(), [&] { queue_solve(arrays); }); });
  }

  [[nodiscard]] dist::array<double>& z() { return z_; }

  void solve(int times) const {
    card_.run([&] {
      for (int done = 0; done < times; ++done) vendor::launch(graph_, card_.stream());
    });
  }

 private:
  static constexpr int kScalars = irregular::kCgSteps + 1;

  void queue_solve(const Arrays& a) const {
    const auto stream = card_.stream().get();
    const unsigned blocks = blocks_for(a.rows);
    const unsigned team_blocks = blocks_for(Index{a.rows} * a.panels * a.lanes);
    clear_scalars<<<1, kScalars, 0, stream>>>(a);
    start<<<blocks, kThreads, 0, stream>>>(a);
    for (int step = 0; step < irregular::kCgSteps; ++step) {
      if (a.panels == 1) {
        multiply<true><<<team_blocks, kThreads, 0, stream>>>(a, step);
      } else {
        multiply<false><<<team_blocks, kThreads, 0, stream>>>(a, step);
        add_panels<<<blocks, kThreads, 0, stream>>>(a, step);
      }
      advance<<<blocks, kThreads, 0, stream>>>(a, step);
      turn<<<blocks, kThreads, 0, stream>>>(a, step);
    }
    vendor::check_launch();
  }

  FlatRows matrix_;
  dist::array<double> x_;
  dist::array<double> z_;
  dist::array<double> work_;
  Card card_;
  vendor::Graph graph_;
};

}  // namespace bench::whole::cg::panels
