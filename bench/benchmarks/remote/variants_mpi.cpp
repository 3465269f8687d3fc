#include <mpi.h>

#include <apse/apse.hpp>

#include <exception>
#include <utility>

#include "benchmarks/remote/variants.hpp"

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

Variant variant_with(std::string name, std::shared_ptr<copy::Copier> copier, Memory memory,
                     std::size_t words) {
  copy::Words own = copier->allocate(memory, words);
  return {std::move(name), std::move(copier), memory, std::move(own)};
}

}  // namespace

Variant by_apse(std::size_t words) {
  Variant variant = variant_with("Apse", copy::apse_copier(), Memory::device, words);
  apse_ptr far{{kReceiver, 0}, reinterpret_cast<std::uint64_t>(variant.own.get())};
  MPI_Bcast(&far.addr, 1, MPI_UINT64_T, kReceiver, MPI_COMM_WORLD);
  variant.put = [far, own = variant.own.get(), sends = is_sender()](std::size_t count) {
    if (!sends) return;
    apse::check(apse_put(far, own, count * sizeof(Word)));
    apse::fence();
  };
  return variant;
}

Variant by_mapping(const Machine& machine, std::size_t words) {
  Variant variant =
      variant_with("mapped by IPC handle", copy::baseline_copier(machine), Memory::device, words);
  variant.skipped = "Apse is running on its CPU back end";
  if constexpr (kVendorBuilt) {
    if (!machine.has_gpu()) return variant;
    std::string handle;
    variant.skipped = failure_on(kReceiver, [&] { handle = export_block(variant.own.get()); });
    if (!variant.skipped.empty()) return variant;
    handle = broadcast(handle, kReceiver);
    copy::Words far;
    variant.skipped = failure_on(kSender, [&] { far = import_block(handle); });
    variant.put = [far, own = variant.own.get(), copier = variant.copier.get()](std::size_t count) {
      if (far) copier->copy({far.get(), Memory::device, {}}, {own, Memory::device, {}}, count);
    };
  }
  return variant;
}

Variant unpipelined(const Machine& machine, std::size_t words) {
  Variant variant = variant_with("download, MPI_Send, upload", copy::baseline_copier(machine),
                                 Memory::device, words);
  variant.put = [staging = variant.copier->allocate(Memory::pinned, words), own = variant.own.get(),
                 copier = variant.copier.get(), sends = is_sender()](std::size_t count) {
    const copy::Corner host{staging.get(), Memory::pinned, {}};
    const copy::Corner device{own, Memory::device, {}};
    if (sends) {
      copier->copy(host, device, count);
      send(host.first, count, kReceiver);
    } else {
      receive(host.first, count, kSender);
      copier->copy(device, host, count);
    }
    acknowledge();
  };
  return variant;
}

Variant pipelined(const Machine& machine, std::size_t words, std::size_t chunk_mebibytes) {
  Variant variant =
      variant_with("the same, in chunks of " + std::to_string(chunk_mebibytes) + " MiB",
                   copy::baseline_copier(machine), Memory::device, words);
  variant.skipped = "Apse is running on its CPU back end";
  if constexpr (kVendorBuilt) {
    if (!machine.has_gpu()) return variant;
    variant.skipped.clear();
    variant.put = [own = variant.own.get(), sends = is_sender(),
                   pipeline =
                       make_pipeline((chunk_mebibytes << 20U) / sizeof(Word))](std::size_t count) {
      if (sends) {
        pipeline.download(own, count,
                          [](Word* chunk, std::size_t size) { send(chunk, size, kReceiver); });
      } else {
        pipeline.upload(own, count,
                        [](Word* chunk, std::size_t size) { receive(chunk, size, kSender); });
      }
      acknowledge();
    };
  }
  return variant;
}

Variant between_hosts(std::size_t words) {
  Variant variant =
      variant_with("MPI_Send, host to host", copy::apse_copier(), Memory::pageable, words);
  variant.put = [own = variant.own.get(), sends = is_sender()](std::size_t count) {
    sends ? send(own, count, kReceiver) : receive(own, count, kSender);
    acknowledge();
  };
  return variant;
}

}  // namespace bench::remote
