// global_ptr, and objects that are built from the host and live at another place.
#include <array>
#include <bit>
#include <limits>
#include <vector>

#include "tests/support/runtime_test.hpp"

namespace apse::test {
namespace {

using Objects = RuntimeTest;

struct Label {
  char letter;
  std::int64_t weight;
};

struct Numbered {
  std::int64_t number;
};

struct TreeNode : Numbered {
  global_ptr<TreeNode> children[2];  // NOLINT(*-avoid-c-arrays): both kinds are under test
  std::array<Label, 3> labels{};
  Label title{};
  global_ptr<const std::int64_t> samples;  ///< `number` of them
};
using Tree = global_ptr<TreeNode>;

// A constant expression cannot read the bytes of a pointer, so this shows that there is none.
constexpr global_ptr<std::int64_t> kRemote{apse_ptr{{7, 2}, 4096}};
static_assert(std::bit_cast<std::array<std::uint64_t, 2>>(kRemote + 3)[1] == 4096 + 24);
static_assert(std::bit_cast<Tree>(std::array<std::uint64_t, 2>{}) == nullptr);
static_assert(std::is_trivially_copyable_v<Tree> && std::is_standard_layout_v<Tree>);
static_assert(std::is_convertible_v<Tree, global_ptr<const TreeNode>>);
static_assert(!std::is_constructible_v<Tree, global_ptr<const TreeNode>>);
static_assert(std::is_same_v<decltype(global_ptr<const Label>{}.field(&Label::letter)),
                             global_ptr<const char>>);

/// The nodes from `number` to `last` of a binary heap. Node n is worth n + 10n + 100n + n * n.
Tree grow_tree(place where, std::int64_t number, std::int64_t last) {
  if (number > last) return nullptr;
  const Tree node = make_on<TreeNode>(where, uninitialized);
  node.field(&TreeNode::number).put(number);
  for (const int side : {0, 1}) {
    node.field(&TreeNode::children).element(side).put(grow_tree(where, 2 * number + side, last));
  }
  node.field(&TreeNode::labels).put({{{'a', 0}, {'b', 0}, {'c', 0}}});
  node.field(&TreeNode::labels).element(2).field(&Label::weight).put(10 * number);
  node.field(&TreeNode::title, &Label::letter).put('t');
  node.field(&TreeNode::title, &Label::weight).put(100 * number);
  node.field(&TreeNode::samples).put(make_array_on(where, number, number));
  return node;
}

void destroy_tree(Tree tree) {
  if (!tree) return;
  const TreeNode node = tree.get();
  for (const Tree child : node.children) destroy_tree(child);
  destroy(node.samples);
  destroy(tree);
}

/// Adds up what the nodes are worth, and marks each as seen.
struct WalkTree {
  Tree root;
  global_ptr<std::int64_t> total;

  APSE_KERNEL void operator()(std::int64_t /*unused*/) const {
    std::array<Tree, 16> stack{root};
    for (std::size_t depth = 1; depth > 0;) {
      const Tree top = stack[--depth];
      const TreeNode& node = *top.local();
      std::int64_t worth = node.number + node.title.weight;
      for (const Label& label : node.labels) worth += label.weight;
      for (auto at = node.samples; at < node.samples + node.number; ++at) worth += *at.local();
      *total.local() += worth;
      *top.field(&TreeNode::title, &Label::letter).local() = 's';
      for (const Tree child : node.children) {
        if (child != nullptr) stack[depth++] = child;
      }
    }
  }
};

std::int64_t worth_of(Tree tree) {
  const auto total = make_on<std::int64_t>(tree.where());
  on(tree.where(), [&] { forall(1, WalkTree{tree, total}); });
  const std::int64_t worth = total.get();
  destroy(total);
  return worth;
}

constexpr std::int64_t kTreeNodes = 20;
constexpr std::int64_t kTreeWorth = 111 * 210 + 2870;  // The sums of 1 to 20, and of their squares

void build_walk_and_change_a_tree(place where) {
  const Tree root = grow_tree(where, 1, kTreeNodes);
  EXPECT_EQ(root.where(), where);
  EXPECT_EQ(worth_of(root), kTreeWorth);

  const Tree third = root.field(&TreeNode::children).element(1).get();
  EXPECT_EQ(third.field(&TreeNode::number).get(), 3);
  EXPECT_EQ(third.field(&TreeNode::title).get().letter, 's');
  third.field(&TreeNode::labels).element(1).field(&Label::weight).put(5);
  EXPECT_EQ(third.field(&TreeNode::labels).get()[1].letter, 'b');
  EXPECT_EQ(worth_of(root), kTreeWorth + 5);

  const std::int64_t branch_worth = worth_of(third);
  root.field(&TreeNode::children).element(1).put(nullptr);
  destroy_tree(third);
  EXPECT_EQ(worth_of(root), kTreeWorth + 5 - branch_worth);
  destroy_tree(root);
}

TEST_F(Objects, AKernelWalksATreeThatTheHostBuiltFieldByField) {
  std::vector<place> places = all_gpus();
  places.push_back(host);
  coforall(places, build_walk_and_change_a_tree);
  for (const place where : places) EXPECT_EQ(pool_stats(where).live_blocks, 0U);
}

TEST_F(Objects, TheyTakeNoPageLockedBlockAndOnceWarmNothingFromTheDriver) {
  build_walk_and_change_a_tree(gpu());
  probe.reset_counts();
  for (int round = 0; round < 5; ++round) build_walk_and_change_a_tree(gpu());
  EXPECT_EQ(probe.driver_allocations(), 0U);
  EXPECT_EQ(pool_stats(host).peak_held_bytes, 0U);
}

TEST_F(Objects, MakingAndDestroyingOneDoesNotWaitForTheGpu) {
  SKIP_UNLESS_STREAMS_OVERLAP();
  const auto kept = make_on<Label>(gpu(), 'k', std::int64_t{1});
  const Gate gate = new_gate();
  gate.hold(gpu());
  destroy(make_on<Label>(gpu()));
  kept.field(&Label::weight).put(2);
  expect_to_wait_for(gate, [&] { EXPECT_EQ(kept.get().weight, 2); });
  destroy(kept);
}

TEST_F(Objects, TheyAreConstructedAndAlignedWhateverTheirSize) {
  struct alignas(1024) Square {
    explicit Square(int side) : area{side * side} {}
    int area;
  };
  struct Large {
    std::array<char, 9 * MiB> padding;  // More than a stack holds.
    int last = 7;
  };
  const auto before = make_on<char>(gpu());
  const auto square = make_on<Square>(gpu(), 3);
  const auto large = make_on<Large>(gpu());
  EXPECT_EQ(square.get().area, 9);
  EXPECT_EQ(square.ptr().addr % alignof(Square), 0U);
  EXPECT_EQ(large.field(&Large::last).get(), 7);
  destroy(before);
  destroy(square);
  destroy(large);
}

TEST_F(Objects, SpansMoveThroughPointersIntoArrays) {
  array<std::int64_t> values = array_on(gpu(1), 5, 1);
  const global_ptr<std::int64_t> first = global_ptr_to(values);
  (first + 1).put(Numbers{7, 8});
  EXPECT_EQ(read_numbers(values), (Numbers{1, 7, 8, 1, 1}));

  const auto zeros = make_array_on<std::int64_t>(gpu(0), 3);
  ASSERT_OK(apse_copy(zeros.ptr(), (global_ptr_to(std::as_const(values)) + 2).ptr(), 8));
  Numbers back(3, -1);
  zeros.get(back);
  EXPECT_EQ(back, (Numbers{8, 0, 0}));
  destroy(zeros);

  const auto none = make_array_on<std::int64_t>(gpu(1), 0);
  EXPECT_EQ(none, nullptr);
  none.put(Numbers{});
  destroy(none);
}

TEST(GlobalPointers, TheyCountAndCompareAsPointersDo) {
  global_ptr<std::int64_t> at = kRemote;
  EXPECT_EQ(at++, kRemote);
  EXPECT_EQ(++at, 2 + kRemote);
  EXPECT_EQ(at--, kRemote + 2);
  EXPECT_EQ(kRemote - (at -= 4), 3);
  EXPECT_EQ(at - kRemote, -3);
  EXPECT_EQ(at.where(), (place{7, 2}));
  EXPECT_LT(at, kRemote);
  EXPECT_EQ(global_ptr<const std::int64_t>{kRemote}, kRemote);
  EXPECT_GT((global_ptr<std::int64_t>{apse_ptr{{7, 3}, 4096}}), kRemote);
}

TEST_F(Objects, MisuseIsAnErrorThatNamesItsCause) {
  const auto refuses = [](std::string_view cause, const std::function<void()>& misuse) {
    return throws(misuse, APSE_ERR_INVALID, {cause});
  };
  const Tree node = make_on<TreeNode>(gpu());
  const Tree null = node.field(&TreeNode::children).element(0).get();
  EXPECT_TRUE(refuses("null", [&] { static_cast<void>(null.get()); }));
  EXPECT_TRUE(refuses("null", [&] { null.field(&TreeNode::labels).element(2).put(Label{}); }));
  EXPECT_TRUE(refuses("no live block", [&] { (null + 1).put(TreeNode{}); }));
  for (const int index : {-1, 3}) {
    EXPECT_TRUE(refuses("out of range for 3",
                        [&] { node.field(&TreeNode::labels).element(index).put(Label{}); }));
  }
  EXPECT_TRUE(refuses("past the end", [&] { node.put(std::vector<TreeNode>(2)); }));
  EXPECT_TRUE(refuses("start", [&] { destroy(node.field(&TreeNode::title)); }));
  destroy(node);
  EXPECT_TRUE(refuses("live block", [&] { node.field(&TreeNode::number).put(1); }));
  EXPECT_TRUE(refuses("freed", [&] { destroy(node); }));

  EXPECT_TRUE(refuses("999", [] { destroy(make_on<Label>(place{0, 999})); }));
  for (const std::int64_t count : {std::int64_t{-1}, std::numeric_limits<std::int64_t>::max()}) {
    EXPECT_TRUE(refuses("cannot make", [&] { destroy(make_array_on<Label>(gpu(), count)); }));
  }
}

TEST_F(Objects, OneWhoseBytesCannotBeSentIsFreed) {
  probe.fail_next(Call::fill);
  EXPECT_TRUE(throws([] { destroy(make_array_on<std::int32_t>(gpu(), 100'000)); }, APSE_ERR_BACKEND,
                     {"apse_fill"}));
  EXPECT_EQ(pool_stats(gpu()).live_blocks, 0U);
}

}  // namespace
}  // namespace apse::test
