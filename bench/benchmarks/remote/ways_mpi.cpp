#include <mpi.h>

#include <apse/apse.hpp>

#include <exception>
#include <utility>

#include "benchmarks/remote/ways.hpp"

namespace bench::remote {
namespace {

using copy::Memory;

constexpr int kSender = 0;
constexpr int kReceiver = 1;

bool is_sender() { return apse::here().locale() == kSender; }

void send(const Word* first, std::size_t words, int to) {
  MPI_Send(first, static_cast<int>(words), MPI_UINT64_T, to, 0, MPI_COMM_WORLD);
}

void receive(Word* first, std::size_t words, int from) {
  MPI_Recv(first, static_cast<int>(words), MPI_UINT64_T, from, 0, MPI_COMM_WORLD,
           MPI_STATUS_IGNORE);
}

void acknowledge() { is_sender() ? receive(nullptr, 0, kReceiver) : send(nullptr, 0, kSender); }

std::string broadcast(std::string text, int root) {
  int size = static_cast<int>(text.size());
  MPI_Bcast(&size, 1, MPI_INT, root, MPI_COMM_WORLD);
  text.resize(static_cast<std::size_t>(size));
  MPI_Bcast(text.data(), size, MPI_CHAR, root, MPI_COMM_WORLD);
  return text;
}

/// Runs `step` on `root`, and tells both locales why it failed, if it did.
[[maybe_unused]] std::string failure_on(int root, const std::function<void()>& step) {
  std::string cause;
  try {
    if (apse::here().locale() == root) step();
  } catch (const std::exception& failure) {
    cause = failure.what();
  }
  return broadcast(cause, root);
}

Way way_with(std::string name, std::shared_ptr<copy::Mover> mover, Memory memory,
             std::size_t words) {
  copy::Words own = mover->allocate(memory, words);
  return {std::move(name), std::move(mover), memory, std::move(own)};
}

}  // namespace

Way by_apse(std::size_t words) {
  Way way = way_with("Apse", copy::apse_mover(), Memory::device, words);
  apse_ptr far{{kReceiver, 0}, reinterpret_cast<std::uint64_t>(way.own.get())};
  MPI_Bcast(&far.addr, 1, MPI_UINT64_T, kReceiver, MPI_COMM_WORLD);
  way.put = [far, own = way.own.get(), sends = is_sender()](std::size_t count) {
    if (!sends) return;
    apse::check(apse_put(far, own, count * sizeof(Word)));
    apse::fence();
  };
  return way;
}

Way by_mapping(const Machine& machine, std::size_t words) {
  Way way = way_with("mapped by IPC handle", copy::baseline_mover(machine), Memory::device, words);
  way.skipped = "Apse is running on its CPU back end";
  if constexpr (kVendorBuilt) {
    if (!machine.has_gpu()) return way;
    std::string handle;
    way.skipped = failure_on(kReceiver, [&] { handle = export_block(way.own.get()); });
    if (!way.skipped.empty()) return way;
    handle = broadcast(handle, kReceiver);
    copy::Words far;
    way.skipped = failure_on(kSender, [&] { far = import_block(handle); });
    way.put = [far, own = way.own.get(), mover = way.mover.get()](std::size_t count) {
      if (far) mover->copy({far.get(), Memory::device, {}}, {own, Memory::device, {}}, count);
    };
  }
  return way;
}

Way unpipelined(const Machine& machine, std::size_t words) {
  Way way =
      way_with("download, MPI_Send, upload", copy::baseline_mover(machine), Memory::device, words);
  way.put = [staging = way.mover->allocate(Memory::pinned, words), own = way.own.get(),
             mover = way.mover.get(), sends = is_sender()](std::size_t count) {
    const copy::Corner host{staging.get(), Memory::pinned, {}};
    const copy::Corner device{own, Memory::device, {}};
    if (sends) {
      mover->copy(host, device, count);
      send(host.first, count, kReceiver);
    } else {
      receive(host.first, count, kSender);
      mover->copy(device, host, count);
    }
    acknowledge();
  };
  return way;
}

Way between_hosts(std::size_t words) {
  Way way = way_with("MPI_Send, host to host", copy::apse_mover(), Memory::pageable, words);
  way.put = [own = way.own.get(), sends = is_sender()](std::size_t count) {
    sends ? send(own, count, kReceiver) : receive(own, count, kSender);
    acknowledge();
  };
  return way;
}

}  // namespace bench::remote
