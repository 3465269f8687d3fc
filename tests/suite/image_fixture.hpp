// For tests that launch the test image's kernels by name.
#pragma once

#include <initializer_list>

#include "tests/images/images.hpp"
#include "tests/support/runtime_test.hpp"

namespace apse::test {

using detail::argument;

template <class T>
apse_arg argument_as(std::uint32_t kind, const T& value, const void* detail = nullptr) {
  return {&value, sizeof(T), alignof(T), kind, detail};
}

inline constexpr apse_arg kHaltArgument{nullptr, 0, 0, APSE_ARG_HALT, nullptr};

constexpr apse_shape line_of(std::uint32_t blocks, std::uint32_t threads) {
  return {{blocks, 1, 1}, {threads, 1, 1}, 0};
}

/// The image is preloaded, as loading may wait for a gate.
class ImageTest : public RuntimeTest {
 protected:
  void SetUp() override {
    RuntimeTest::SetUp();
    image = load_test_image();
    check(apse_image_preload(image));
  }
  void TearDown() override {
    RuntimeTest::TearDown();
    EXPECT_OK(apse_image_unload(image));
  }

  static apse_image* load_test_image() {
    const std::span contents = image_for(apse_active_backend());
    apse_image* loaded = nullptr;
    check(apse_image_load("tests", contents.data(), contents.size(), &loaded));
    return loaded;
  }

  apse_kernel* kernel(const char* name) const {
    apse_kernel* found = nullptr;
    check(apse_image_find_kernel(image, name, &found));
    return found;
  }

  apse_status launch(const char* name, std::initializer_list<apse_arg> args,
                     apse_shape shape = line_of(1, 1)) const {
    return apse_launch(kernel(name), &shape, args.begin(), args.size());
  }

  /// The host too, where the image has code for it.
  static std::vector<place> places_with_code() {
    std::vector<place> places = all_gpus();
    if (runs_on_cpu()) places.push_back(host);
    return places;
  }

  apse_image* image = nullptr;
};

inline std::int64_t* words_of(array<std::int64_t>& numbers) { return numbers.view().data(); }

}  // namespace apse::test
