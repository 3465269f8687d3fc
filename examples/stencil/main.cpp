#include "stencil/stencil.hpp"

int main(int argc, char** argv) {
  return sweeps::main(argc, argv, "Sweeps a stencil of radius 2 over a grid on all GPUs.",
                      {"Points along each side", 4096, 2 * stencil::kRadius + 1, 1 << 24},
                      {"Timed sweeps, after one that is not", 20, 1, 1'000'000}, stencil::solve);
}
