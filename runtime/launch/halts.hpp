// How a task learns that one of its kernels has halted.
#pragma once

#include <apse/halt.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "runtime/diag/last_error.hpp"
#include "runtime/launch/kernel.hpp"
#include "runtime/memory/allocator.hpp"
#include "runtime/task/stamp_set.hpp"
#include "runtime/task/verdicts.hpp"

namespace apse::impl {

/// One task's. Each kernel that is under way has a word of page-locked memory, which it writes only
/// to halt, so looking costs the CPU one load.
class Halts {
 public:
  Halts(const Pools& pools, Allocator& allocator) : pools_{pools}, allocator_{allocator} {}

  /// The word for a launch. It is kept until launched() is told of it.
  std::uint64_t* word_for(const apse_kernel& kernel, int sublocale);
  /// There is no stamp if the kernel has run already, or never will.
  void launched(const std::uint64_t* word, std::optional<Stamp> stamp);

  /// Throws a Halt for the first kernel that has halted since the last report.
  void report() {
    if (watched_ > 0) look();
  }

  /// Gives each kernel under way a verdict, which reports it from then on. Later launches get new
  /// words.
  void seal(Verdicts& verdicts) {
    if (has_unsealed_) seal_now(verdicts);
  }

  /// The halt that a kernel has left in `word`, if any.
  static std::optional<LastError> read(std::uint64_t* word,
                                       const std::shared_ptr<const std::string>& kernel,
                                       int sublocale);

  /// The task's work has ended.
  void clear();

 private:
  struct Watch {
    std::uint64_t* word = nullptr;
    std::shared_ptr<const std::string> kernel{};
    int sublocale = APSE_HOST;
    StampSet launches{};                 ///< That may still write the word.
    bool is_launching = false;           ///< Keeps the word while there is no stamp.
    std::shared_ptr<Verdict> verdict{};  ///< Set once it is sealed.
  };

  [[nodiscard]] static Halt halt_for(const Watch& watch, std::uint64_t word);
  Watch& watch_for(const apse_kernel& kernel, int sublocale);
  void seal_now(Verdicts& verdicts);
  void forget_closed();
  void look();

  const Pools& pools_;
  Allocator& allocator_;
  std::vector<Allocator::Buffer> pages_;
  std::vector<Watch> watches_;  ///< Those in use come first, oldest first.
  std::size_t watched_ = 0;
  bool has_unsealed_ = false;
};

}  // namespace apse::impl
