// The ways of putting words from locale 0 on locale 1, behind one interface.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "benchmarks/copy/copiers.hpp"

namespace bench::remote {

using copy::Word;

/// Each of the two locales makes one, together.
struct Variant {
  std::string name;
  std::shared_ptr<copy::Copier> copier;
  copy::Memory memory;
  /// On locale 0 the source, and on locale 1 the destination.
  copy::Words own;
  /// This locale's part in one put of that many words. On locale 0 it returns once they have
  /// arrived.
  std::function<void(std::size_t words)> put{};
  /// Why it cannot run, if so.
  std::string skipped{};
};

// Each has room for `words`.

Variant by_apse(std::size_t words);
/// The destination is mapped with the vendor's IPC handle, and a put is a copy and a wait.
Variant by_mapping(const Machine& machine, std::size_t words);
/// Download, send, upload, acknowledge.
Variant unpipelined(const Machine& machine, std::size_t words);
/// The same in chunks, so that both links and the network work at once.
Variant pipelined(const Machine& machine, std::size_t words, std::size_t chunk_mebibytes);
/// Send and acknowledge, with no GPU at either end.
Variant between_hosts(std::size_t words);

// For by_mapping(), from the vendor's runtime.
std::string export_block(Word* device);
copy::Words import_block(const std::string& handle);

/// For pipelined(), likewise. Each calls `move` for one page-locked chunk after another, while the
/// GPU copies the chunks before or after it.
struct Pipeline {
  using Move = std::function<void(Word* chunk, std::size_t words)>;
  using Direction = std::function<void(Word* device, std::size_t words, const Move& move)>;

  Direction download;
  Direction upload;
};
Pipeline make_pipeline(std::size_t chunk_words);

}  // namespace bench::remote
