// The baselines of `global/messages`: each rank sends its indices to the next rank, which has all
// their words. Only for files that go through the GPU compiler.
#pragma once

#include <mpi.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "benchmarks/global/far_access.hpp"
#include "harness/measure.hpp"
#include "vendor/runtime.hpp"

namespace bench::global::messages {

template <class Body>
__global__ void each_of(Index first, Index end, Body body) {
  const Index i = first + Index{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i < end) body(i);
}

// The kernels. Their indices count from a rank's first access, or its first word.

struct Fill {
  Word* table;
  Index first_word;

  __device__ void operator()(Index k) const { table[k] = FarAccess::first_value(first_word + k); }
};
struct Draw {
  FarAccess access;
  Index first;
  Index* index;
  Word* items;

  __device__ void operator()(Index i) const {
    index[i] = access.index(first + i);
    items[i] = static_cast<Word>(first + i);
  }
};
struct Narrow {
  std::uint32_t* offsets;
  const Index* index;
  Index first_word;

  __device__ void operator()(Index i) const {
    offsets[i] = static_cast<std::uint32_t>(index[i] - first_word);
  }
};
template <class Offset>
struct Serve {
  Word* table;
  const Offset* asked;
  Word* values;
  Index first_word;
  bool adds;

  __device__ void operator()(Index i) const {
    Word* const word = table + (asked[i] - first_word);
    adds ? static_cast<void>(atomicAdd(reinterpret_cast<unsigned long long*>(word), values[i]))
         : static_cast<void>(values[i] = *word);
  }
};
/// Takes back what the previous rank has added.
struct Undo {
  FarAccess access;
  Index first;
  Word* table;

  __device__ void operator()(Index i) const {
    Word* const word = table + access.index(first + i) % access.words;
    atomicAdd(reinterpret_cast<unsigned long long*>(word), 0 - static_cast<Word>(first + i));
  }
};
/// Without `index`, the values are the table.
struct Verify {
  const Word* values;
  const Index* index;
  Index first_word;
  Word* is_wrong;

  __device__ void operator()(Index i) const {
    if (values[i] != FarAccess::first_value(index != nullptr ? index[i] : first_word + i))
      *is_wrong = 1;
  }
};

/// All ranks make one, and call it together.
class ByMessages {
 public:
  /// A chunk of the pipelines has so many accesses.
  ByMessages(apse::place gpu, const FarAccess& access, Index chunk_length)
      : access_{access}, rank_{gpu.locale()}, stream_{vendor::make_stream(gpu)} {
    for (Index first = 0; first < count_; first += chunk_length) {
      const Index count = std::min(chunk_length, count_ - first);
      chunks_.push_back({first, count, vendor::make_event(), vendor::make_event()});
    }
    launch(0, access.words, Fill{table_.get(), first_word_of(rank_)});
  }

  void prepare() {
    launch(0, count_, Draw{access_, rank_ * count_, index_.get(), items_.get()});
    vendor::wait(stream_);
  }

  void read_in_bulk() {
    pass_on(asked_.get(), index_.get(), next_, previous_);
    launch(0, count_,
           Serve<Index>{table_.get(), asked_.get(), values_.get(), first_word_of(rank_), false});
    pass_on(items_.get(), values_.get(), previous_, next_);
    vendor::wait(stream_);
  }
  void add_in_bulk() {
    pass_on(asked_.get(), index_.get(), next_, previous_);
    pass_on(values_.get(), items_.get(), next_, previous_);
    launch(0, count_,
           Serve<Index>{table_.get(), asked_.get(), values_.get(), first_word_of(rank_), true});
    vendor::wait(stream_);
  }

  // These two send offsets of 32 bits, in chunks, so that the links and the network work at once.

  void read_in_pipeline() {
    send_offsets(/*with_items=*/false);
    for (Chunk& chunk : chunks_) {
      serve(chunk, /*adds=*/false);
      copy(outgoing_.get(), values_.get(), chunk);
      vendor::record(chunk.served, stream_);
      if (&chunk != &chunks_.front()) reply(*(&chunk - 1));
    }
    reply(chunks_.back());
    for (Chunk& chunk : chunks_) {
      MPI_Wait(&chunk.words, MPI_STATUS_IGNORE);
      copy(items_.get(), incoming_.get(), chunk);
    }
    finish();
  }
  void add_in_pipeline() {
    send_offsets(/*with_items=*/true);
    for (Chunk& chunk : chunks_) {
      MPI_Wait(&chunk.words, MPI_STATUS_IGNORE);
      copy(values_.get(), incoming_.get(), chunk);
      serve(chunk, /*adds=*/true);
    }
    finish();
  }

  void check_reads() { verify(count_, items_.get(), index_.get()); }
  /// It also restores the table.
  void check_adds() {
    launch(0, count_, Undo{access_, previous_ * count_, table_.get()});
    verify(access_.words, table_.get(), nullptr);
  }

 private:
  static constexpr int kOffsetsTag = 1;
  static constexpr int kWordsTag = 2;

  template <class T, class Memory = vendor::DeviceMemory>
  struct Buffer {
    Memory memory;

    [[nodiscard]] T* get() const { return static_cast<T*>(memory.get()); }
  };
  template <class T>
  using Pinned = Buffer<T, vendor::PinnedMemory>;
  struct Chunk {
    Index first;
    Index count;
    vendor::Event downloaded;
    vendor::Event served;
    MPI_Request offsets = MPI_REQUEST_NULL;  ///< Both are receives.
    MPI_Request words = MPI_REQUEST_NULL;
  };

  template <class T>
  static std::size_t bytes_of(Index count) {
    return static_cast<std::size_t>(count) * sizeof(T);
  }
  [[nodiscard]] Index first_word_of(int rank) const { return rank * access_.words; }

  template <class Body>
  void launch(Index first, Index count, const Body& body) {
    each_of<<<static_cast<unsigned>((count + 255) / 256), 256, 0, stream_.get()>>>(
        first, first + count, body);
    vendor::check_launch();
  }

  void pass_on(void* arrived, const void* own, int to, int from) {
    const int count = static_cast<int>(count_);
    vendor::download(outgoing_.get(), own, bytes_of<Word>(count_), stream_);
    MPI_Sendrecv(outgoing_.get(), count, MPI_UINT64_T, to, 0, incoming_.get(), count, MPI_UINT64_T,
                 from, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    vendor::queue_upload(arrived, incoming_.get(), bytes_of<Word>(count_), stream_);
  }

  template <class T>
  void copy(T* to, const T* from, const Chunk& chunk) {
    vendor::queue_copy(to + chunk.first, from + chunk.first, bytes_of<T>(chunk.count), stream_);
  }
  template <class T>
  void send(const T* all, const Chunk& chunk, int to, int tag) {
    MPI_Isend(all + chunk.first, static_cast<int>(bytes_of<T>(chunk.count)), MPI_BYTE, to, tag,
              MPI_COMM_WORLD, &sends_.emplace_back());
  }
  template <class T>
  void receive(T* all, const Chunk& chunk, int from, int tag, MPI_Request& request) {
    MPI_Irecv(all + chunk.first, static_cast<int>(bytes_of<T>(chunk.count)), MPI_BYTE, from, tag,
              MPI_COMM_WORLD, &request);
  }

  void send_offsets(bool with_items) {
    for (Chunk& chunk : chunks_) {
      receive(offsets_in_.get(), chunk, previous_, kOffsetsTag, chunk.offsets);
      receive(incoming_.get(), chunk, with_items ? previous_ : next_, kWordsTag, chunk.words);
      launch(chunk.first, chunk.count,
             Narrow{offsets_out_.get(), index_.get(), first_word_of(next_)});
      if (with_items) copy(outgoing_.get(), items_.get(), chunk);
      vendor::record(chunk.downloaded, stream_);
    }
    for (const Chunk& chunk : chunks_) {
      vendor::wait(chunk.downloaded);
      send(offsets_out_.get(), chunk, next_, kOffsetsTag);
      if (with_items) send(outgoing_.get(), chunk, next_, kWordsTag);
    }
  }
  void serve(Chunk& chunk, bool adds) {
    MPI_Wait(&chunk.offsets, MPI_STATUS_IGNORE);
    launch(chunk.first, chunk.count,
           Serve<std::uint32_t>{table_.get(), offsets_in_.get(), values_.get(), 0, adds});
  }
  void reply(const Chunk& chunk) {
    vendor::wait(chunk.served);
    send(outgoing_.get(), chunk, previous_, kWordsTag);
  }
  void finish() {
    MPI_Waitall(static_cast<int>(sends_.size()), sends_.data(), MPI_STATUSES_IGNORE);
    sends_.clear();
    vendor::wait(stream_);
  }

  void verify(Index count, const Word* values, const Index* index) {
    Word& is_wrong = *incoming_.get() = 0;
    launch(0, count, Verify{values, index, first_word_of(rank_), &is_wrong});
    vendor::wait(stream_);
    expect(is_wrong == 0, "every word is right");
  }

  const FarAccess access_;
  const Index count_ = access_.accesses;
  const int rank_;
  const int next_ = static_cast<int>((rank_ + 1) % access_.ranks);
  const int previous_ = static_cast<int>((rank_ + access_.ranks - 1) % access_.ranks);
  const vendor::Stream stream_;
  Buffer<Word> table_{vendor::allocate_device(bytes_of<Word>(access_.words))};
  Buffer<Index> index_{vendor::allocate_device(bytes_of<Index>(count_))};
  Buffer<Word> items_{vendor::allocate_device(bytes_of<Word>(count_))};
  Buffer<Index> asked_{vendor::allocate_device(bytes_of<Index>(count_))};
  Buffer<Word> values_{vendor::allocate_device(bytes_of<Word>(count_))};
  Pinned<Word> outgoing_{vendor::allocate_pinned(bytes_of<Word>(count_))};
  Pinned<Word> incoming_{vendor::allocate_pinned(bytes_of<Word>(count_))};
  Pinned<std::uint32_t> offsets_out_{vendor::allocate_pinned(bytes_of<std::uint32_t>(count_))};
  Pinned<std::uint32_t> offsets_in_{vendor::allocate_pinned(bytes_of<std::uint32_t>(count_))};
  std::vector<Chunk> chunks_;
  std::vector<MPI_Request> sends_;
};

}  // namespace bench::global::messages
