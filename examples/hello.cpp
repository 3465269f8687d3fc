// A first program: on every GPU, copy an array over, change it there, and copy it back.
#include <apse/apse.hpp>

#include <cstdint>
#include <cstdio>
#include <stdexcept>

#include "program.hpp"

namespace {

void check_and_greet(const apse::array<std::int64_t>& a, apse::place gpu) {
  for (std::int64_t i = 0; i < a.size(); ++i) {
    if (a[i] != 3 + i) throw std::runtime_error{"wrong answer from " + to_string(gpu)};
  }
  std::printf("Hello from %s\n", to_string(gpu).c_str());
}

void hello() {
  apse::run([] {  // locale 0 runs this; the others serve
    apse::coforall(apse::all_gpus(), [](apse::place gpu) {
      apse::on(gpu.host(), [=] {                 // may be another process, so no references
        apse::array<std::int64_t> a(10'000, 3);  // lives here: page-locked, from the pool
        apse::on(gpu, [&] {
          apse::array<std::int64_t> a_d = a;  // lives here too: a copy to the device
          auto v = a_d.view();
          apse::forall(v.size(), [=] APSE_KERNEL(std::int64_t i) { v[i] += i; });
          a = a_d;
        });
        check_and_greet(a, gpu);
      });
    });
  });
}

}  // namespace

int main(int argc, char** argv) {
  return program::run(argc, argv, "Runs a small kernel on every GPU and checks it.", hello);
}
