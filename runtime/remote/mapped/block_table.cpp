#include "runtime/remote/mapped/block_table.hpp"

#include <sys/mman.h>

#include "gpu/cpu/memory_file.hpp"

namespace apse::impl {

BlockTable::BlockTable()
    : file_{gpu::cpu::create_memory_file("apse-block-table", kBytes)},
      words_{map(file_, PROT_READ | PROT_WRITE)} {}

BlockTable::BlockTable(const gpu::FileDescriptor& file) : words_{map(file, PROT_READ)} {}

BlockTable::~BlockTable() { munmap(words_, kBytes); }

BlockTable::Word* BlockTable::map(const gpu::FileDescriptor& file, int protection) {
  void* const pages = mmap(nullptr, kBytes, protection, MAP_SHARED, file.number(), 0);
  if (pages == MAP_FAILED) gpu::cpu::fail_on_file("map", kBytes);
  return static_cast<Word*>(pages);
}

std::optional<BlockTable::Entry> BlockTable::add() {
  if (free_slots_.empty()) {
    if (last_slot_ + 1 == kSlots) return std::nullopt;
    free_slots_.push_back(++last_slot_);
  }
  const Entry entry{++last_serial_, free_slots_.back()};
  free_slots_.pop_back();
  words_[entry.slot] = entry.serial;
  return entry;
}

void BlockTable::remove(Entry entry) {
  words_[entry.slot] = 0;
  free_slots_.push_back(entry.slot);
}

}  // namespace apse::impl
