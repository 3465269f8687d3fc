#include "runtime/memory/descriptors.hpp"

#include <sys/mman.h>

#include <memory>
#include <new>
#include <span>
#include <utility>

namespace apse::impl {
namespace {

/// A multiple of every usual page size.
constexpr std::size_t kSheetBytes = 64 * KiB;
constexpr std::align_val_t kSheetAlignment{kSheetBytes};
constexpr std::size_t kBlocksOfSheet = kSheetBytes / sizeof(Block);

}  // namespace

Descriptors::~Descriptors() {
  for (const Sheet& sheet : sheets_) {
    std::destroy_n(sheet.blocks, sheet.made);
    ::operator delete(sheet.blocks, kSheetAlignment);
  }
}

Block& Descriptors::take() {
  if (with_room_.empty()) {
    sheets_.emplace_back().blocks =
        static_cast<Block*>(::operator new(kSheetBytes, kSheetAlignment));
    with_room_.push_back(static_cast<std::uint32_t>(sheets_.size() - 1));
  }
  const std::uint32_t index = with_room_.back();
  Sheet& sheet = sheets_[index];
  Block& block = sheet.unused != nullptr ? *std::exchange(sheet.unused, sheet.unused->next)
                                         : *std::construct_at(sheet.blocks + sheet.made++);
  block.sheet = index;
  block.next = nullptr;
  if (++sheet.in_use == kBlocksOfSheet) with_room_.pop_back();
  return block;
}

void Descriptors::give_back(Block& block) {
  Sheet& sheet = sheets_[block.sheet];
  if (sheet.in_use-- == kBlocksOfSheet) with_room_.push_back(block.sheet);
  block.next = std::exchange(sheet.unused, &block);
}

void Descriptors::shrink() {
  for (Sheet& sheet : sheets_) {
    if (sheet.in_use > 0 || sheet.made == 0) continue;
    std::destroy_n(sheet.blocks, sheet.made);
    madvise(sheet.blocks, kSheetBytes, MADV_DONTNEED);
    sheet = {sheet.blocks};
  }
}

std::uint64_t Descriptors::live_bytes() const {
  std::uint64_t bytes = 0;
  for (const Sheet& sheet : sheets_) {
    for (const Block& block : std::span{sheet.blocks, sheet.made}) {
      bytes += block.live ? block.extent.bytes() : 0;
    }
  }
  return bytes;
}

std::size_t Descriptors::count() const {
  std::size_t made = 0;
  for (const Sheet& sheet : sheets_) made += sheet.made;
  return made;
}

}  // namespace apse::impl
