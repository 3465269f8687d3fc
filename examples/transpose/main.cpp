#include "transpose/transpose.hpp"

int main(int argc, char** argv) {
  // Within these limits every sum is exact in a double.
  return sweeps::main(argc, argv, "Transposes a matrix that is spread over all GPUs.",
                      {"Rows, and columns", 4096, 1, 1 << 19},
                      {"Timed sweeps, after one that is not", 20, 1, 10'000}, transpose::solve);
}
