// What Apse knows of the machine, as plain data.
#pragma once

#include <apse/init.h>

#include <apse/place.hpp>

#include <cstdint>
#include <string>
#include <vector>

namespace info {

struct Gpu {
  apse::place place;
  std::string name;
  std::string pci_id;
  std::string cpus;
  std::uint64_t memory_bytes;
  std::uint64_t limit_bytes;
  int card;
  int parts;
  int compute_units;
  int numa_node;
  std::vector<bool> reaches;  ///< For each GPU of its locale: directly, not through the host.
};

struct Backend {
  std::string name;
  bool built;
  std::string note;
};

struct Survey {
  std::string backend;
  std::vector<Backend> backends;
  int locales = 0;
  std::vector<Gpu> gpus;
  apse_config settings{};
  std::string trace;  ///< `settings.trace` would not outlive the runtime.
  std::vector<std::uint64_t> pinned_limit_bytes;  ///< For each locale.
};

/// Asks the running runtime.
Survey take_survey();

inline const char* transport_name(apse_transport transport) {
  return transport == APSE_TRANSPORT_MPI ? "mpi" : "auto";
}

inline const char* mpi_name(apse_mpi mpi) {
  if (mpi == APSE_MPI_AUTO) return "auto";
  return mpi == APSE_MPI_ON ? "on" : "off";
}

}  // namespace info
