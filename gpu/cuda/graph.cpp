#include "gpu/cuda/graph.hpp"

#include <algorithm>
#include <cstring>
#include <vector>

#include "base/failure.hpp"
#include "base/scope_exit.hpp"
#include "gpu/cuda/kernels.hpp"
#include "gpu/tape.hpp"

namespace apse::impl::gpu::cuda {
namespace {

struct DestroyGraph {
  void operator()(CUgraph graph) const { driver().GraphDestroy.unchecked(graph); }
  void operator()(CUgraphExec graph) const { driver().GraphExecDestroy.unchecked(graph); }
};
using OwnedGraph = std::unique_ptr<CUgraph_st, DestroyGraph>;

bool offers_early_start(const Tape::Kernel& kernel) {
  const auto& grid = kernel.shape.grid;
  return kernel.starts_early && std::uint64_t{grid[0]} * grid[1] * grid[2] <= APSE_MAX_EARLY_BLOCKS;
}

bool is_same_step(const Tape::Command& a, const Tape::Command& b) {
  const auto* const kernel = std::get_if<Tape::Kernel>(&a);
  if (a.index() != b.index()) return false;
  if (kernel == nullptr) return true;
  const auto& other = std::get<Tape::Kernel>(b);
  // One that has outgrown its early start needs another kind of edge.
  return kernel->function == other.function &&
         offers_early_start(*kernel) == offers_early_start(other);
}

/// Whether all that may differ is a kernel's grid and arguments, which can be set one node at a
/// time.
bool differs_little(const Tape::Command& a, const Tape::Command& b) {
  if (const auto* const copy = std::get_if<Tape::Copy>(&a)) return *copy == std::get<Tape::Copy>(b);
  if (const auto* const fill = std::get_if<Tape::Fill>(&a)) return *fill == std::get<Tape::Fill>(b);
  const apse_shape& before = std::get<Tape::Kernel>(a).shape;
  const apse_shape& after = std::get<Tape::Kernel>(b).shape;
  return std::ranges::equal(before.block, after.block) && before.shared_bytes == after.shared_bytes;
}

bool may_start_early(const Tape::Kernel& kernel, const Tape::Command& before) {
  if (!offers_early_start(kernel) || !std::holds_alternative<Tape::Kernel>(before)) return false;
  int architecture = 0;
  driver().FuncGetAttribute(&architecture, CU_FUNC_ATTRIBUTE_PTX_VERSION,
                            static_cast<CUfunction>(kernel.function));
  return architecture >= 90;
}

class CudaGraph final : public Graph {
 public:
  CudaGraph(Backend& backend, int gpu, CUcontext context, const Tape& tape)
      : backend_{backend}, gpu_{gpu}, context_{context} {
    const CurrentContext current{cu_, context_};
    original_ = capture(tape, &nodes_);
    for (KernelNode& each : nodes_) cu_.GraphKernelNodeGetParams(each.node, &each.parameters);
    CUgraphExec executable{};
    cu_.GraphInstantiateWithFlags(&executable, original_.get(), 0);
    executable_.reset(executable);
  }

  void launch(Stream stream) override {
    const CurrentContext current{cu_, context_};
    cu_.GraphLaunch(executable_.get(), static_cast<CUstream>(stream.handle));
  }

  bool update(const Tape& before, const Tape& after) override {
    if (!std::ranges::equal(before.commands(), after.commands(), is_same_step)) return false;
    const CurrentContext current{cu_, context_};
    const auto bring_up_to_date = [&](const KernelNode& node) {
      const auto& kernel = std::get<Tape::Kernel>(after.commands()[node.command]);
      return node.is_alike(std::get<Tape::Kernel>(before.commands()[node.command]), kernel) ||
             set(node, kernel);
    };
    if (std::ranges::equal(before.commands(), after.commands(), differs_little) &&
        std::ranges::all_of(nodes_, bring_up_to_date)) {
      return true;
    }
    CUgraphExecUpdateResultInfo why_not{};
    return cu_.GraphExecUpdate.unchecked(executable_.get(), capture(after, nullptr).get(),
                                         &why_not) == CUDA_SUCCESS;
  }

 private:
  struct KernelNode {
    std::size_t command;  ///< On the tape.
    CUgraphNode node;
    Signature signature;
    CUDA_KERNEL_NODE_PARAMS parameters{};  ///< As it was captured.

    // To the host a closure can be longer than to the kernel, and differ in what is left over.
    [[nodiscard]] bool is_alike(const Tape::Kernel& a, const Tape::Kernel& b) const {
      for (std::size_t i = 0; i < signature.size(); ++i) {
        if (std::memcmp(a.args[i].data, b.args[i].data, signature[i]) != 0) return false;
      }
      return std::ranges::equal(a.shape.grid, b.shape.grid);
    }
  };

  // Nodes that are captured from one of the GPU's streams keep to its part of the card. The stream
  // is private, and the capture ends before the caller's code runs again.
  OwnedGraph capture(const Tape& tape, std::vector<KernelNode>* nodes) {
    const Stream stream = backend_.create_stream(gpu_, "apse capture");
    const ScopeExit destroy{[&] { ignore_failure([&] { backend_.destroy_stream(stream); }); }};
    auto* const native = static_cast<CUstream>(stream.handle);
    CUgraph graph{};
    cu_.StreamBeginCapture(native, CU_STREAM_CAPTURE_MODE_RELAXED);
    ScopeExit give_up{[&] {
      if (cu_.StreamEndCapture.unchecked(native, &graph) == CUDA_SUCCESS) DestroyGraph{}(graph);
    }};
    for (std::size_t i = 0; i < tape.commands().size(); ++i) {
      const auto* const kernel = std::get_if<Tape::Kernel>(&tape.commands()[i]);
      if (kernel != nullptr && i > 0 && may_start_early(*kernel, tape.commands()[i - 1])) {
        overlap_with_latest_node(native);
      }
      Tape::play(tape.commands()[i], backend_, stream);
      if (kernel == nullptr || nodes == nullptr) continue;
      nodes->push_back(
          {i, latest_node(native), signature_of(static_cast<CUfunction>(kernel->function))});
    }
    give_up.dismiss();
    cu_.StreamEndCapture(native, &graph);
    return OwnedGraph{graph};
  }

  [[nodiscard]] CUgraphNode latest_node(CUstream stream) const {
    CUstreamCaptureStatus status{};
    const CUgraphNode* ends = nullptr;
    std::size_t count = 0;
    cu_.StreamGetCaptureInfo(stream, &status, nullptr, nullptr, &ends, nullptr, &count);
    if (count != 1) fail(APSE_ERR_BACKEND, "the capture of a graph was interrupted");
    return *ends;
  }

  void overlap_with_latest_node(CUstream stream) const {
    CUgraphNode latest = latest_node(stream);
    CUgraphEdgeData edge{};
    edge.from_port = CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC;
    edge.type = CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC;
    cu_.StreamUpdateCaptureDependencies(stream, &latest, &edge, 1,
                                        CU_STREAM_SET_CAPTURE_DEPENDENCIES);
  }

  /// False if the driver refuses.
  bool set(const KernelNode& node, const Tape::Kernel& kernel) {
    CUDA_KERNEL_NODE_PARAMS parameters = node.parameters;
    // A function would move the node to the current context, and so out of a green one.
    if (parameters.kern != nullptr) parameters.func = nullptr;
    const auto& [grid, block, shared_bytes] = kernel.shape;
    parameters.gridDimX = grid[0];
    parameters.gridDimY = grid[1];
    parameters.gridDimZ = grid[2];
    parameters.blockDimX = block[0];
    parameters.blockDimY = block[1];
    parameters.blockDimZ = block[2];
    parameters.sharedMemBytes = shared_bytes;
    parameters.kernelParams = const_cast<void**>(kernel.values->data());
    parameters.extra = nullptr;
    return cu_.GraphExecKernelNodeSetParams.unchecked(executable_.get(), node.node, &parameters) ==
           CUDA_SUCCESS;
  }

  const Driver& cu_ = driver();
  Backend& backend_;
  const int gpu_;
  CUcontext context_;
  std::vector<KernelNode> nodes_;
  OwnedGraph original_;  ///< Its nodes name those of the executable.
  std::unique_ptr<CUgraphExec_st, DestroyGraph> executable_;
};

}  // namespace

std::unique_ptr<Graph> make_graph(Backend& backend, int gpu, CUcontext context, const Tape& tape) {
  return std::make_unique<CudaGraph>(backend, gpu, context, tape);
}

}  // namespace apse::impl::gpu::cuda
