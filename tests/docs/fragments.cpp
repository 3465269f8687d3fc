// What the manual's fragments of C++ take for granted.
#include <apse/apse.hpp>
#include <apse/dist.hpp>
#include <apse/group.hpp>
#include <apse/interop/borrowed.hpp>

#include <array>
#include <chrono>
#include <cmath>
#include <iostream>
#include <numeric>
#include <string>
#include <vector>

using Word = apse::global_ptr<std::uint64_t>;
using Matrix = apse::view<float, 2>;

namespace dist = apse::dist;
using Reals = dist::array<double>;

void expressions(Reals& a, const Reals& b, const Reals& c, apse::range inner) {
#include "blocks/arrays/expressions.cpp"
}

void global_views(dist::array<int>& bins, dist::array<int>& keys) {
#include "blocks/distributed/global-views.cpp"
}

void multiply(Reals& q, const Reals& p);
void scalars(const dist::domain<1>& d, Reals& x, Reals& r, Reals& p, Reals& q) {
#include "blocks/distributed/reductions-and-scalars.cpp"
}

using apse::view;
void product(Reals& y, const Reals& x, const Reals& values, const dist::array<int>& columns,
             const dist::array<long>& starts, const dist::array<long>& ends) {
#include "blocks/irregular/a-sparse-product.cpp"
}

using Sum = dist::scalar<apse::sum<double>>;
struct SparseMatrix {
  void multiply(Reals& y, const Reals& x, const Reals& w, Sum& dot);
};
void advance(Reals& z, Reals& r, const Reals& p, const Reals& q, const Sum& rho, const Sum& pq,
             Sum& next);
void solver(const dist::domain<1>& rows, SparseMatrix& a, Reals& z, Reals& r, Reals& p, Reals& q,
            Sum& rho, Sum& pq, Sum& next) {
#include "blocks/irregular/a-sparse-product-2.cpp"
}

struct Piece {
  std::int64_t first;
  int count, source;
};
using Marks = std::uint64_t;
APSE_KERNEL bool is_reached(view<const Marks> marks, int v) { return marks[v] > 0; }
APSE_KERNEL bool is_in_frontier(view<const Marks> marks, int v) { return marks[v] > 1; }
void search(dist::array<int>& parents, const dist::array<Piece>& pieces,
            const dist::array<int>& targets, const dist::array<Marks>& all_marks) {
#include "blocks/irregular/a-breadth-first-search.cpp"
}
void cut(const dist::domain<1>& vertices, const dist::array<long>& starts,
         const dist::array<long>& ends) {
#include "blocks/irregular/vectors.cpp"
}

void centre(const dist::domain<1>& d, Reals& a, dist::scalar<apse::sum<double>>& total, double n) {
#include "blocks/distributed/graphs-on-any-number-of-ranks.cpp"
}

void together(double* buffer, std::int64_t n) {
#include "blocks/distributed/ranks-that-work-together.cpp"
}

void atomics(apse::place gpu, const std::vector<Word>& words,
             const std::vector<std::uint64_t>& values) {
#include "blocks/atomics/atomics.cpp"
}

void signals(apse::global_ptr<double> their_halo, const std::vector<double>& edge, Word their_count,
             Word own_count, std::uint64_t step) {
#include "blocks/atomics/signals.cpp"
}

namespace objects {
#include "blocks/cpp/objects.cpp"
}

void use(std::int64_t sum);
void futures(apse::place gpu, std::int64_t n) {
#include "blocks/futures/futures.cpp"
}

void timing(std::int64_t n) {
  const auto body = [](std::int64_t) {};
#include "blocks/futures/timing.cpp"
}

void advance(Matrix state, double dt);
double dt_at(int step);
void graphs(apse::place gpu, Matrix state, double dt) {
#include "blocks/futures/graphs.cpp"
}

void batches(Matrix state) {
#include "blocks/futures/batches.cpp"
}

void relax(std::int64_t n, apse::view<const double, 2> u, apse::view<double, 2> next) {
#include "blocks/kernels/kernels.cpp"
}

#include "blocks/kernels/reductions.cpp"
void own_reducer(Histogram& all) {
  apse::forall(8, apse::with(all), [](std::int64_t, Histogram& own) { ++own.counts[0]; });
}

#include "blocks/kernels/blocks.cpp"
void transpose(std::int64_t n, std::int64_t m, Matrix in, Matrix out) {
#include "blocks/kernels/blocks-2.cpp"
}

void running_code(const std::string& greeting) {
#include "blocks/locales/running-code.cpp"
}

void on_a_node(apse::place gpu, apse::global_ptr<double> halo, apse::view<const double> edge,
               apse_ptr edge_ptr, std::int64_t n) {
#include "blocks/locales/on-a-node.cpp"
}

void groups(apse::array<double>& gradient, apse::array<double>& weights, std::int64_t n) {
#include "blocks/locales/groups.cpp"
}

void solve();
void counters(apse::place gpu) {
#include "blocks/profiling/counters.cpp"
}

void timeline(apse::place gpu) {
#include "blocks/profiling/a-timeline.cpp"
}

struct Node {
  int depth;
};
struct Counts {
  std::int64_t leaves = 0;
};
apse::array<Node> children_of(const apse::array<Node>& parents, Counts& counts);
void search(Node root) {
#include "blocks/search/tree-search.cpp"
}
