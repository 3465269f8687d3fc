#include "gpu/cuda/graph.hpp"

#include <algorithm>
#include <cstring>
#include <utility>
#include <vector>

#include "gpu/command_list.hpp"
#include "gpu/cuda/graph_builder.hpp"
#include "gpu/cuda/kernels.hpp"

namespace apse::impl::gpu::cuda {
namespace {

bool is_same_kind(const CommandList::Command& a, const CommandList::Command& b) {
  const auto* const kernel = std::get_if<CommandList::Kernel>(&a);
  if (a.index() != b.index()) return false;
  if (kernel == nullptr) return true;
  const auto& other = std::get<CommandList::Kernel>(b);
  // A kernel that may no longer start early needs another kind of edge.
  return kernel->function == other.function &&
         offers_early_start(*kernel) == offers_early_start(other);
}

/// Whether all that may differ is a kernel's grid and arguments, which can be set one node at a
/// time.
bool differs_little(const CommandList::Command& a, const CommandList::Command& b) {
  if (const auto* const copy = std::get_if<CommandList::Copy>(&a))
    return *copy == std::get<CommandList::Copy>(b);
  if (const auto* const fill = std::get_if<CommandList::Fill>(&a))
    return *fill == std::get<CommandList::Fill>(b);
  const apse_shape& before = std::get<CommandList::Kernel>(a).shape;
  const apse_shape& after = std::get<CommandList::Kernel>(b).shape;
  return std::ranges::equal(before.block, after.block) && before.shared_bytes == after.shared_bytes;
}

class CudaGraph final : public Graph {
 public:
  CudaGraph(Backend& backend, int gpu, CardOf card_of, const CommandList& list)
      : backend_{backend}, gpu_{gpu}, card_of_{std::move(card_of)} {
    const CurrentContext current = card_.enter();
    original_ = build_chain(backend, gpu, card_of_, list);
    for (std::size_t i = 0; i < list.commands().size(); ++i) {
      const auto* const kernel = std::get_if<CommandList::Kernel>(&list.commands()[i]);
      if (kernel == nullptr) continue;
      const OpenCard& card = card_of_(list.placements()[i].gpu);
      const CurrentContext of_node = card.enter();
      KernelNode& added = nodes_.emplace_back(KernelNode{
          i, &card, original_.nodes[i], signature_of(static_cast<CUfunction>(kernel->function))});
      cu_.GraphKernelNodeGetParams(added.node, &added.parameters);
    }
    CUgraphExec executable{};
    cu_.GraphInstantiateWithFlags(&executable, original_.graph.get(), 0);
    executable_.reset(executable);
  }

  void launch(Stream stream) override {
    const CurrentContext current = card_.enter();
    cu_.GraphLaunch(executable_.get(), static_cast<CUstream>(stream.handle));
  }

  [[nodiscard]] bool suits(const CommandList& before, const CommandList& after) const override {
    return std::ranges::all_of(nodes_, [&](const KernelNode& node) {
      return node.is_alike(node.in(before), node.in(after));
    });
  }

  bool update(const CommandList& before, const CommandList& after) override {
    if (!std::ranges::equal(before.placements(), after.placements()) ||
        !std::ranges::equal(before.commands(), after.commands(), is_same_kind))
      return false;
    const CurrentContext current = card_.enter();
    const auto bring_up_to_date = [&](const KernelNode& node) {
      return node.is_alike(node.in(before), node.in(after)) || set(node, node.in(after));
    };
    if (std::ranges::equal(before.commands(), after.commands(), differs_little) &&
        std::ranges::all_of(nodes_, bring_up_to_date)) {
      return true;
    }
    const Chain wanted = build_chain(backend_, gpu_, card_of_, after);
    CUgraphExecUpdateResultInfo why_not{};
    return cu_.GraphExecUpdate.unchecked(executable_.get(), wanted.graph.get(), &why_not) ==
           CUDA_SUCCESS;
  }

 private:
  struct KernelNode {
    std::size_t command;  ///< On the list.
    const OpenCard* card;
    CUgraphNode node;
    Signature signature;
    CUDA_KERNEL_NODE_PARAMS parameters{};  ///< As it was built.

    [[nodiscard]] const CommandList::Kernel& in(const CommandList& list) const {
      return std::get<CommandList::Kernel>(list.commands()[command]);
    }
    // A closure can be longer on the host than in the kernel, and those extra bytes may differ.
    [[nodiscard]] bool is_alike(const CommandList::Kernel& a, const CommandList::Kernel& b) const {
      for (std::size_t i = 0; i < signature.size(); ++i) {
        if (std::memcmp(a.args[i].data, b.args[i].data, signature[i]) != 0) return false;
      }
      return std::ranges::equal(a.shape.grid, b.shape.grid);
    }
  };

  /// False if the driver refuses.
  bool set(const KernelNode& node, const CommandList::Kernel& kernel) {
    const CurrentContext current = node.card->enter();
    CUDA_KERNEL_NODE_PARAMS parameters = node.parameters;
    // A function would move the node to the current context, and so out of a green one.
    if (parameters.kern != nullptr) parameters.func = nullptr;
    describe_launch(kernel, parameters);
    return cu_.GraphExecKernelNodeSetParams.unchecked(executable_.get(), node.node, &parameters) ==
           CUDA_SUCCESS;
  }

  const Driver& cu_ = driver();
  Backend& backend_;
  const int gpu_;
  const CardOf card_of_;
  const OpenCard& card_ = card_of_(gpu_);
  std::vector<KernelNode> nodes_;
  Chain original_;  ///< Its nodes name those of the executable.
  std::unique_ptr<CUgraphExec_st, DestroyGraph> executable_;
};

}  // namespace

std::unique_ptr<Graph> make_graph(Backend& backend, int gpu, CardOf card_of,
                                  const CommandList& list) {
  return std::make_unique<CudaGraph>(backend, gpu, std::move(card_of), list);
}

}  // namespace apse::impl::gpu::cuda
