#include "program.hpp"

#include <apse/error.hpp>

#include <fmt/core.h>
#include <CLI/CLI.hpp>

#include <cstdio>
#include <exception>
#include <stdexcept>

namespace program {
namespace {

constexpr int kFailure = 1;
constexpr int kBadUsage = 2;

int report(const char* name, const std::exception& failure, int exit_code) {
  fmt::print(stderr, "{}: {}\n", name, failure.what());
  return exit_code;
}

}  // namespace

int run(int argc, char** argv, const char* description,
        const std::function<void(CLI::App&)>& add_options, const std::function<void()>& body) {
  CLI::App app{description};
  try {
    add_options(app);
    app.parse(argc, argv);
    body();
    if (std::fflush(stdout) != 0) throw std::runtime_error{"cannot write the output"};
    return 0;
  } catch (const CLI::ParseError& usage) {
    return app.exit(usage) == 0 ? 0 : kBadUsage;
  } catch (const std::invalid_argument& failure) {
    return report(argv[0], failure, kBadUsage);
  } catch (const apse::error& failure) {
    return report(argv[0], failure, failure.status() == APSE_ERR_CONFIG ? kBadUsage : kFailure);
  } catch (const std::exception& failure) {
    return report(argv[0], failure, kFailure);
  }
}

}  // namespace program
