// The owner's side: the blocks that this locale has lent to its neighbours.
#pragma once

#include <apse/base.h>

#include <cstddef>
#include <mutex>
#include <string>
#include <unordered_map>

#include "runtime/memory/pools.hpp"
#include "runtime/remote/mapped/file_drop.hpp"
#include "runtime/remote/mapped/shared_slabs.hpp"

namespace apse::impl {

/// A request about a range of the target's memory.
struct RangeQuery {
  apse_ptr at;
  std::size_t bytes;
  std::string role;  ///< What an error calls it.

  [[nodiscard]] comm::Message pack() const {
    return comm::Packer{}.put(at).put(bytes).put_text(role).take();
  }
  static RangeQuery unpack(comm::ByteView request) {
    comm::Unpacker fields{request};
    return {fields.get<apse_ptr>(), fields.get<std::size_t>(), std::string{fields.get_text()}};
  }
  /// At the owner. Throws APSE_ERR_INVALID.
  [[nodiscard]] Located locate(const Pools& pools) const;
};

/// Thread-safe.
class Exports final : public Lender {
 public:
  explicit Exports(const Neighbourhood& around);

  gpu::MemorySource& slabs() override { return slabs_; }
  void call_in(Block& block) override;
  void settle() override { recalls_.settle(); }
  void close() { recalls_.close(); }

  // These serve borrowers.

  /// Waits for the uses from before the block was allocated.
  comm::Message lend(const Pools& pools, const RangeQuery& query, int borrower);
  void send_table(const FileDrop::Ticket& drop) const { FileDrop::deliver(drop, table_.file()); }
  comm::Message send_slab(Range slab, const FileDrop::Ticket& drop, int borrower) const;

 private:
  struct Lent {
    BlockTable::Entry entry;
    Borrowers borrowers{};
  };

  Lent* enter(Block& block);

  const Neighbourhood around_;
  BlockTable table_;
  Recalls recalls_{around_};
  SharedSlabs slabs_{around_, table_, recalls_};
  std::mutex mutex_;
  std::unordered_map<const Block*, Lent> lent_;
};

}  // namespace apse::impl
