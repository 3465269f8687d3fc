// Commands that are kept to be queued later.
#pragma once

#include <memory>
#include <span>
#include <variant>
#include <vector>

#include "gpu/commands.hpp"
#include "gpu/cpu/host_launch.hpp"

namespace apse::impl::gpu {

/// The commands of a graph, or those that a stream has deferred. For one thread at a time.
class CommandList final : public Commands {
 public:
  /// A plain copy is one row.
  struct Copy {
    Rows rows;
    Direction direction;

    friend bool operator==(const Copy&, const Copy&) = default;
  };
  struct Fill {
    Address dst;
    std::size_t bytes;
    std::uint32_t word;
    std::size_t width;

    friend bool operator==(const Fill&, const Fill&) = default;
  };
  struct Kernel {
    void* function = nullptr;
    apse_shape shape{};
    std::vector<apse_arg> args;  ///< They point into `values`.
    std::unique_ptr<cpu::SavedArguments> values;
    bool starts_early = false;
  };
  using Command = std::variant<Copy, Fill, Kernel>;
  /// From the stream that a command was given to.
  struct Placement {
    int gpu = 0;
    bool is_beside = false;  ///< See Step::beside.

    static Placement on(const Stream& stream) { return {stream.gpu, stream.step == Step::beside}; }
    friend bool operator==(Placement, Placement) = default;
  };

  /// A GPU gets only the bytes of an object, and the CPU back end a true copy.
  explicit CommandList(bool copies_objects) : copies_objects_{copies_objects} {}

  [[nodiscard]] std::span<const Command> commands() const { return commands_; }
  /// One for each command.
  [[nodiscard]] std::span<const Placement> placements() const { return placements_; }
  [[nodiscard]] bool is_all_on(int gpu) const;

  void add(const Stream& stream, Command command);
  /// The last command, if it is a copy.
  [[nodiscard]] Rows* last_copy() {
    Copy* const copy = commands_.empty() ? nullptr : std::get_if<Copy>(&commands_.back());
    return copy != nullptr ? &copy->rows : nullptr;
  }
  /// Keeps the storage, so that adding the same again allocates nothing.
  void clear();

  /// A ListPlayer does it for all.
  static void play(const Command& command, Commands& on, const Stream& stream);

 private:
  void queue_copy(Stream stream, Address dst, Address src, std::size_t bytes,
                  Direction direction) override;
  bool queue_rows(Stream stream, const Rows& rows, Direction direction) override;
  void queue_fill(Stream stream, Range dst, std::uint32_t word, std::size_t width) override;
  void queue_launch(Stream stream, const Launch& launch) override;

  const bool copies_objects_;
  std::vector<Command> commands_;
  std::vector<Placement> placements_;
  std::vector<Kernel> spare_;  ///< The next to be used is last.
};

/// A command list as a driver's graph, which one call launches. For one thread at a time.
/// Destroying or updating it leaves queued launches as they were.
class Graph {
 public:
  Graph() = default;
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;
  virtual ~Graph() = default;

  /// The stream is of the GPU that the graph was made for.
  virtual void launch(Stream stream) = 0;
  /// Whether it would need no update to go from the list that it was built of to another, which has
  /// the same kinds of launches.
  [[nodiscard]] virtual bool suits(const CommandList& before, const CommandList& after) const = 0;
  /// Updates the graph from the list that it was built of to another. After a failure, or if it
  /// returns false because they differ too much, it can only be destroyed.
  virtual bool update(const CommandList& before, const CommandList& after) = 0;
};

}  // namespace apse::impl::gpu
