// The modules behind <apse/dist.h>, <apse/dist_loop.h> and <apse/dist_algorithm.h>.
#pragma once

#include "runtime/dist/algorithm_call.hpp"
#include "runtime/dist/loops.hpp"
#include "runtime/dist/reductions.hpp"

namespace apse::impl {

/// Each is thread-safe, and registers its own services.
struct DistributedArrays {
  DistributedArrays(Job& job, gpu::Backend& backend, std::span<const GpuSite> sites,
                    const Mappings& mappings, const Inquiries& inquiries, Loans& loans,
                    Transfers& transfers, TaskPool& tasks, StreamPool& streams, NodeFlags& flags)
      : directory{job, loans},
        coherence{job, directory, transfers},
        server{job, directory, tasks, streams, sites},
        assignments{job, directory, coherence, server, transfers},
        reductions{job, directory, coherence, transfers},
        proxies{server, sites},
        binder{backend, sites, mappings, inquiries, server},
        loops{job, directory, coherence, assignments, binder, transfers, proxies, flags},
        for_algorithms{job, directory, coherence, assignments, loops} {}

  distributed::Directory directory;
  distributed::Coherence coherence;
  distributed::RequestServer server;
  distributed::Assignments assignments;
  distributed::Reductions reductions;
  distributed::ProxyResources proxies;
  const distributed::ViewBinder binder;
  distributed::Loops loops;
  const distributed::AlgorithmCall::Modules for_algorithms;
};

}  // namespace apse::impl
