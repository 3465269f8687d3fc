// Staging through a ring of page-locked chunks, as an MPI program would write it.
#include <algorithm>
#include <array>
#include <functional>
#include <memory>

#include "benchmarks/remote/variants.hpp"
#include "vendor/runtime.hpp"

namespace bench::remote {
namespace {

class ChunkRing {
 public:
  explicit ChunkRing(std::size_t chunk_words) : chunk_words_{chunk_words} {
    for (Slot& each : slots_) each.memory = vendor::allocate_pinned(chunk_words * sizeof(Word));
  }

  void download(Word* device, std::size_t words, const Pipeline::Move& send) {
    for (std::size_t at = 0, asked = 0; at < words; at += chunk_words_) {
      for (; asked < std::min(words, at + kDepth * chunk_words_); asked += chunk_words_)
        copy(asked, chunk(asked), device + asked, words);
      vendor::wait(slot(at).copied);
      send(chunk(at), std::min(chunk_words_, words - at));
    }
  }

  void upload(Word* device, std::size_t words, const Pipeline::Move& receive) {
    for (std::size_t at = 0; at < words; at += chunk_words_) {
      vendor::wait(slot(at).copied);
      receive(chunk(at), std::min(chunk_words_, words - at));
      copy(at, device + at, chunk(at), words);
    }
    vendor::wait(stream_);
  }

 private:
  static constexpr std::size_t kDepth = 4;

  struct Slot {
    vendor::PinnedMemory memory;
    vendor::Event copied = vendor::make_event();
  };

  Slot& slot(std::size_t at) { return slots_[at / chunk_words_ % kDepth]; }
  Word* chunk(std::size_t at) { return static_cast<Word*>(slot(at).memory.get()); }
  void copy(std::size_t at, Word* to, const Word* from, std::size_t words) {
    vendor::queue_copy(to, from, std::min(chunk_words_, words - at) * sizeof(Word), stream_);
    vendor::record(slot(at).copied, stream_);
  }

  const std::size_t chunk_words_;
  const vendor::Stream stream_ = vendor::make_stream(apse::here().gpu(0));
  std::array<Slot, kDepth> slots_;
};

}  // namespace

Pipeline make_pipeline(std::size_t chunk_words) {
  const auto ring = std::make_shared<ChunkRing>(chunk_words);
  return {std::bind_front(&ChunkRing::download, ring), std::bind_front(&ChunkRing::upload, ring)};
}

}  // namespace bench::remote
