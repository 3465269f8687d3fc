// The operations that write distributed arrays by copies and fills. <apse/dist.h> has their rules.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "runtime/dist/coherence.hpp"
#include "runtime/dist/copy_plans.hpp"
#include "runtime/dist/directory.hpp"
#include "runtime/dist/request_server.hpp"

namespace apse::impl::distributed {

/// An array that one call makes, and destroys unless it hands it on.
class OwnedArray {
 public:
  OwnedArray(Directory& directory, Task& task, const ArrayPtr& array)
      : section{array}, directory_{directory}, task_{task} {}
  OwnedArray(const OwnedArray&) = delete;
  OwnedArray& operator=(const OwnedArray&) = delete;
  ~OwnedArray() {
    if (is_owned_) ignore_failure([&] { directory_.destroy(task_, section.array->id); });
  }

  apse_dist_slice hand_on() {
    is_owned_ = false;
    return section.for_caller();
  }

  const Section section;

 private:
  Directory& directory_;
  Task& task_;
  bool is_owned_ = true;
};

/// Each locale writes its own parts. Thread-safe.
class Assignments {
 public:
  Assignments(Job& job, Directory& directory, Coherence& coherence, RequestServer& server,
              Transfers& transfers);

  apse_dist_slice create(Task& task, const apse_dist_info& info, std::uint32_t flags);
  apse_dist_slice clone(Task& task, ArrayId original, std::uint32_t flags);
  void assign(Task& task, const apse_dist_slice& to, const apse_dist_slice& from,
              std::uint32_t flags);
  void fill(Task& task, const apse_dist_slice& to, const void* value, std::uint32_t flags);
  void put(Task& task, const apse_dist_slice& to, const std::int64_t* index, const void* value);
  /// Unless it is called `by_all` locales, one does it for all even if the array is collective.
  void exchange_halos(Task& task, ArrayId id, std::uint32_t flags, bool by_all,
                      Corners corners = Corners::as_declared);

  /// The copies of an assignment whose two sides have been checked, and do not overlap.
  void copy(Task& task, Operation& operation, const Section& to, const Section& from);
  /// Likewise of some runs, in any order.
  void copy_runs(Task& task, Operation& operation, const Section& to, const Section& from,
                 std::vector<Run> runs);
  /// Likewise between whole arrays of the same form: each part with its halo, and each replica.
  void copy_all(Task& task, Operation& operation, const Section& to, const Section& from);
  /// Comes before the same values are written to all replicas.
  void prepare_write(Task& task, const Section& to, std::uint64_t flags);

 private:
  /// What one locale does to its parts of `to`.
  struct Request {
    enum class Kind : std::uint8_t { assign, runs, clone, fill, fill_with_halos, exchange_halos };

    Kind kind;
    const Section& to;
    const Section* from = nullptr;
    std::span<const std::byte> value{};  ///< Or the runs, as a list.
    Corners corners{};
  };

  void run(Task& task, Operation& operation, const Request& request);
  static std::vector<Copy> plan(const Request& request, std::size_t part,
                                std::span<const Run> runs);
  void run_share(Task& task, const Request& request);
  comm::Message serve(Task& task, comm::Unpacker fields);

  Job& job_;
  Directory& directory_;
  Coherence& coherence_;
  RequestServer& server_;
  Transfers& transfers_;
};

}  // namespace apse::impl::distributed
