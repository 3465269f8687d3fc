// What the tests of futures and graphs share.
#pragma once

#include <chrono>
#include <future>
#include <string>
#include <thread>

#include "tests/chain/kernels.hpp"
#include "tests/suite/image_fixture.hpp"
#include "tests/support/kernels.hpp"

namespace apse::test {

class ChainTest : public ImageTest {
 protected:
  /// Loading a kernel may wait for a gate.
  void SetUp() override {
    ImageTest::SetUp();
    for (const place where : all_gpus()) {
      array<std::int64_t> one = array_on(where, 1, 0);
      on(where, [&] {
        do_nothing();
        add_to_each(one.view(), 1);
        copy_each(one.view(), one.view());
      });
    }
    probe.reset_counts();
  }

  /// A code of 0 does not halt.
  void halt_with(std::int32_t code) const {
    check(launch("halt_with", {kHaltArgument, argument(code), argument(42)}));
  }
};

/// What a continuation was told.
struct Notice {
  apse_status status = APSE_OK;
  std::string message;
  std::thread::id thread;
};

inline std::future<Notice> notice_of(event awaited) {
  auto* const promise = new std::promise<Notice>;
  std::future<Notice> notice = promise->get_future();
  const auto keep = [](void* context, apse_status status) {
    const std::unique_ptr<std::promise<Notice>> owned{static_cast<std::promise<Notice>*>(context)};
    owned->set_value({status, apse_last_error(), std::this_thread::get_id()});
  };
  check(apse_when_done(awaited.raw(), keep, promise));
  return notice;
}

/// `body` outlives the call to it.
template <class Body>
void when_done(event awaited, Body& body) {
  check(apse_when_done(
      awaited.raw(), [](void* context, apse_status) { (*static_cast<Body*>(context))(); }, &body));
}

template <class T>
bool stays_pending(const std::future<T>& result) {
  return result.wait_for(std::chrono::milliseconds{20}) == std::future_status::timeout;
}

}  // namespace apse::test
