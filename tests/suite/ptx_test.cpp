// A kernel that was written from the contract in docs/compilers.md, with no compiler's help.
#include <string>

#include "tests/suite/image_fixture.hpp"

namespace apse::test {
namespace {

// One thread to a block. It sets values[block] to line.slope * block + line.start, gives that to
// the reduction, and halts with it at line 77 if it is negative. Block 0 counts the launch.
constexpr std::string_view kAffine = R"(
.version 8.0
.target sm_80
.address_size 64

.visible .entry affine(.param .u64 values, .param .u64 line, .param .u64 launches,
                       .param .u64 sums, .param .u64 halt) {
  .reg .pred %is_first, %is_negative;
  .reg .u32 %block;
  .reg .u64 %at, %index, %offset, %slope, %start, %value, %word;

  mov.u32 %block, %ctaid.x;
  cvt.u64.u32 %index, %block;
  shl.b64 %offset, %index, 3;

  ld.param.u64 %at, [line];
  ld.u64 %slope, [%at];
  ld.u64 %start, [%at + 8];
  mad.lo.s64 %value, %slope, %index, %start;

  ld.param.u64 %at, [values];
  add.u64 %at, %at, %offset;
  st.u64 [%at], %value;

  ld.param.u64 %at, [sums];
  add.u64 %at, %at, %offset;
  st.u64 [%at], %value;

  setp.eq.u32 %is_first, %block, 0;
  ld.param.u64 %at, [launches];
  @%is_first red.add.u64 [%at], 1;

  setp.lt.s64 %is_negative, %value, 0;
  and.b64 %word, %value, 0xffffffff;
  or.b64 %word, %word, 0x8000004d00000000;
  ld.param.u64 %at, [halt];
  @%is_negative st.u64 [%at], %word;
  ret;
}
)";

class Ptx : public RuntimeTest {
 protected:
  void SetUp() override {
    RuntimeTest::SetUp();
    if (apse_active_backend() != APSE_BACKEND_CUDA) GTEST_SKIP() << "PTX is for CUDA";
  }
  void TearDown() override {
    EXPECT_OK(apse_image_unload(image_));
    RuntimeTest::TearDown();
  }

  apse_kernel* load(std::string_view text) {
    check(apse_image_unload(std::exchange(image_, nullptr)));
    check(apse_image_load("affine.ptx", text.data(), text.size(), &image_));
    apse_kernel* kernel = nullptr;
    check(apse_image_find_kernel(image_, "affine", &kernel));
    return kernel;
  }

 private:
  apse_image* image_ = nullptr;
};

TEST_F(Ptx, AHandWrittenKernelTakesEveryKindOfArgumentAndHalts) {
  apse_kernel* const affine = load(kAffine);
  array<std::int64_t> numbers = array_on(gpu(), 4, 0);
  std::int64_t* const values = words_of(numbers);
  std::array<std::int64_t, 2> line{10, 1};
  std::int64_t launches = 0;
  std::int64_t sum = 0;
  const apse_reduction adding{sizeof adding, APSE_TYPE_INT64, APSE_OP_SUM, nullptr, nullptr};
  const std::array args{argument(values), argument_as(APSE_ARG_OFFLOAD, line),
                        argument_as(APSE_ARG_REFERENCE, launches),
                        argument_as(APSE_ARG_REDUCE, sum, &adding), kHaltArgument};
  const apse_shape shape = line_of(4, 1);
  on(gpu(), [&] {
    ASSERT_OK(apse_launch(affine, &shape, args.data(), args.size()));
    EXPECT_EQ(read_numbers(numbers), (Numbers{1, 11, 21, 31}));
    EXPECT_EQ(sum, 64);
    line[1] = -9;
    EXPECT_TRUE(failed(apse_launch(affine, &shape, args.data(), args.size()), APSE_ERR_HALT,
                       {"kernel affine", "code -9 at line 77"}));
  });
  EXPECT_EQ(launches, 2);
}

TEST_F(Ptx, BadTextOrAnotherArchitectureIsAnErrorThatNamesTheImage) {
  for (const auto& [right, wrong] :
       {std::pair{"mad.lo", "mud.lo"}, std::pair{"8.0\n.target sm_80", "8.7\n.target sm_120a"}}) {
    std::string text{kAffine};
    text.replace(text.find(right), std::string_view{right}.size(), wrong);
    EXPECT_TRUE(throws([&] { load(text); }, APSE_ERR_INVALID, {"affine.ptx", "cannot be loaded"}));
  }
}

}  // namespace
}  // namespace apse::test
