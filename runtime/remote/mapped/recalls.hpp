// Having borrowers let go of blocks and slabs.
#pragma once

#include <cstddef>
#include <mutex>
#include <set>
#include <shared_mutex>
#include <vector>

#include "runtime/memory/block.hpp"
#include "runtime/remote/mapped/loan.hpp"

namespace apse::impl {

/// Locales.
using Borrowers = std::set<int>;

/// Thread-safe.
class Recalls {
 public:
  explicit Recalls(const Neighbourhood& around) : around_{around} {}

  /// As Lender::call_in() and Lender::settle().
  void start(Block& block, Borrowers borrowers);
  void settle();
  /// Returns once they have unmapped it.
  void recall(Range slab, const Borrowers& borrowers);
  /// Waits for calls under way, and makes no more: borrowers now let go of everything unasked.
  void close();

 private:
  /// For borrowers with work queued, so that one long kernel does not hold up every other block.
  static constexpr std::size_t kMostPatientStreams = 16;

  template <class Step>
  void add_use(Block& block, Stream& stream, Step step);
  /// Returns those who said no.
  Borrowers ask(const Borrowers& borrowers, comm::Service service, comm::ByteView request);
  Stream& patient_stream();

  const Neighbourhood around_;
  std::mutex submitting_;
  Stream* prompt_ = nullptr;  ///< Never waits for a GPU.
  std::vector<Stream*> patient_;
  std::size_t turns_ = 0;
  std::shared_mutex calling_;
  bool is_closed_ = false;
};

}  // namespace apse::impl
