// The baseline of `bfs`: a top-down search on flat arrays, in two kernels a level. Only for files
// that go through the GPU compiler.
#pragma once

#include <cstddef>

#include "benchmarks/irregular/flat_graph.hpp"

namespace bench::whole::frontier {

using irregular::Vertex;

/// A vertex of high degree is cut into many pieces.
inline constexpr int kEdgesInAPiece = 256;
/// They read neighbouring edges. Most vertices have too few edges for a whole warp.
inline constexpr int kThreadsForAPiece = 16;
inline constexpr int kBits = 32;

struct Piece {
  int first;
  int count;
  Vertex source;
};

struct Arrays {
  int vertices;
  int words;  ///< Of each bitmap. They stay in the caches far better than the parents would.
  const Index* starts;
  const Index* ends;
  const Vertex* targets;
  Vertex* parents;
  unsigned* reached;
  unsigned* queued;
  Piece* queue;  ///< Of all levels, one after another.
  int* length;
};

static __global__ void start(Arrays a, Vertex root) {
  const auto v = static_cast<Vertex>(blockIdx.x * kThreads + threadIdx.x);
  if (v < a.vertices) a.parents[v] = v == root ? root : -1;
  if (v >= a.words) return;
  a.reached[v] = v == root / kBits ? 1U << root % kBits : 0;
  a.queued[v] = 0;
  if (v == 0) *a.length = 0;
}

template <class Visit>
__device__ void each_vertex(int word, unsigned bits, const Visit& visit) {
  for (; bits != 0; bits &= bits - 1)
    visit(word * kBits + static_cast<int>(__ffs(static_cast<int>(bits))) - 1);
}

/// Queues the edges of the vertices that the last level reached. A block takes its room at once, as
/// an atomic for each vertex on the one length would cost as much as the search.
static __global__ void enqueue(Arrays a) {
  __shared__ int in_block;
  __shared__ int block_start;
  if (threadIdx.x == 0) in_block = 0;
  __syncthreads();

  const auto word = static_cast<int>(blockIdx.x * kThreads + threadIdx.x);
  const unsigned fresh = word < a.words ? a.reached[word] & ~a.queued[word] : 0;
  int pieces = 0;
  each_vertex(word, fresh, [&](Vertex v) {
    pieces += (static_cast<int>(a.ends[v] - a.starts[v]) + kEdgesInAPiece - 1) / kEdgesInAPiece;
  });
  const int offset = pieces > 0 ? atomicAdd(&in_block, pieces) : 0;
  __syncthreads();
  if (threadIdx.x == 0) block_start = in_block > 0 ? atomicAdd(a.length, in_block) : 0;
  __syncthreads();

  if (fresh == 0) return;
  a.queued[word] |= fresh;
  Piece* next = a.queue + block_start + offset;
  each_vertex(word, fresh, [&](Vertex v) {
    const auto end = static_cast<int>(a.ends[v]);
    for (auto e = static_cast<int>(a.starts[v]); e < end; e += kEdgesInAPiece)
      *next++ = {e, end - e < kEdgesInAPiece ? end - e : kEdgesInAPiece, v};
  });
}

static __global__ void expand(Arrays a, int first, int last) {
  const Index thread = Index{blockIdx.x} * kThreads + threadIdx.x;
  const Index k = first + thread / kThreadsForAPiece;
  if (k >= last) return;
  const Piece piece = a.queue[k];
  for (auto e = static_cast<int>(thread % kThreadsForAPiece); e < piece.count;
       e += kThreadsForAPiece) {
    const auto v = static_cast<unsigned>(a.targets[piece.first + e]);
    unsigned* const word = &a.reached[v / kBits];
    const unsigned bit = 1U << v % kBits;
    if ((*word & bit) == 0 && (atomicOr(word, bit) & bit) == 0) a.parents[v] = piece.source;
  }
}

/// For a graph of fewer than 2^31 directed edges.
class Search {
 public:
  Search(const irregular::Graph& graph, const Setting& setting)
      : graph_{graph, setting},
        bitmaps_{in_one_part(2 * words(), setting)},
        queue_{in_one_part(graph_.starts.size() + graph_.targets.size() / kEdgesInAPiece, setting)},
        length_{in_one_part(1, setting)},
        card_{setting},
        arrays_{static_cast<int>(graph_.starts.size()),
                words(),
                address_of(graph_.starts),
                address_of(graph_.ends),
                address_of(graph_.targets),
                address_of(graph_.parents),
                address_of(bitmaps_),
                address_of(bitmaps_) + words(),
                address_of(queue_),
                address_of(length_)} {}

  [[nodiscard]] const dist::array<Vertex>& parents() const { return graph_.parents; }

  void run(Vertex root) const {
    const vendor::Stream& stream = card_.stream();
    int& length = *static_cast<int*>(length_on_host_.get());
    card_.run([&] {
      start<<<blocks_for(arrays_.vertices), kThreads, 0, stream.get()>>>(arrays_, root);
      for (int done = 0;; done = length) {
        enqueue<<<blocks_for(arrays_.words), kThreads, 0, stream.get()>>>(arrays_);
        vendor::check_launch();
        vendor::download(&length, arrays_.length, sizeof(length), stream);
        if (length == done) return;
        const unsigned blocks = blocks_for(Index{length - done} * kThreadsForAPiece);
        expand<<<blocks, kThreads, 0, stream.get()>>>(arrays_, done, length);
      }
    });
  }

 private:
  [[nodiscard]] int words() const {
    return static_cast<int>((graph_.starts.size() + kBits - 1) / kBits);
  }

  FlatGraph graph_;
  dist::array<unsigned> bitmaps_;
  dist::array<Piece> queue_;
  dist::array<int> length_;
  Card card_;
  Arrays arrays_;
  vendor::PinnedMemory length_on_host_ = vendor::allocate_pinned(sizeof(int));
};

}  // namespace bench::whole::frontier
