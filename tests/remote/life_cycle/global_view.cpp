// apse::run on several locales. With any argument, its body throws.
#include <apse/pool.hpp>
#include <apse/run.hpp>

#include <cstdio>
#include <stdexcept>

int main(int argc, char** /*argv*/) {
  try {
    const int locales = apse::run([&] {
      if (argc > 1) throw std::runtime_error{"on purpose"};
      int answers = 0;
      for (const apse::place gpu : apse::all_gpus()) {
        answers += apse::pool_stats(gpu).limit_bytes > 0 ? 1 : 0;
      }
      return answers;
    });
    std::printf("the body saw %d locales\n", locales);
    return 0;
  } catch (const std::exception& failure) {
    std::printf("caught: %s\n", failure.what());
    return 3;
  }
}
