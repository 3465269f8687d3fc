#include "emit.hpp"

#include <apse/launch.h>

#include <fmt/core.h>

#include <cstddef>

namespace expression {
namespace {

constexpr std::string_view kCudaKernel = R"(extern "C" __global__ void {name}(
    long long n, double* __restrict__ out{parameters}) {{
  const long long threads = (long long)gridDim.x * blockDim.x;
  for (long long i = (long long)blockIdx.x * blockDim.x + threadIdx.x; i < n; i += threads) {{
{body}  }}
}}
)";

// It spells out apse_block, so that it compiles where Apse's headers are not installed.
constexpr std::string_view kCKernel = R"(#include <math.h>
#include <stdint.h>

struct block {{ uint32_t grid[3], threads[3], shared_bytes, index[3]; void* shared; }};

const uint32_t {name}_parameter_bytes[] = {{8, 8, {sizes}0}};

void {name}(const struct block* block, void* const* args) {{
  const int64_t n = *(const int64_t*)args[0];
  double* restrict out = *(double* const*)args[1];
{parameters}  const int64_t share = (n + block->grid[0] - 1) / block->grid[0];
  const int64_t first = share * block->index[0];
  const int64_t last = first + share < n ? first + share : n;
  for (int64_t i = first; i < last; ++i) {{
{body}  }}
}}
)";
static_assert(offsetof(apse_block, index) == 7 * sizeof(std::uint32_t));

std::string temporary(std::size_t step) { return fmt::format("t{}", step); }

struct ValueCode {
  // In hexadecimal, every compiler reads the same double.
  std::string operator()(Constant step) const { return fmt::format("{:a}", step.value); }
  std::string operator()(Load step) const { return fmt::format("in{}[i]", step.array); }
  std::string operator()(Apply step) const {
    return fmt::format(fmt::runtime(step.operation->code), temporary(step.left),
                       temporary(step.right));
  }
};

std::string loop_body(const Formula& formula) {
  std::string body;
  for (std::size_t i = 0; i < formula.steps.size(); ++i) {
    body += fmt::format("    const double {} = {};\n", temporary(i),
                        std::visit(ValueCode{}, formula.steps[i]));
  }
  return body + fmt::format("    out[i] = {};\n", temporary(formula.steps.size() - 1));
}

}  // namespace

std::string emit_cuda(const Formula& formula) {
  std::string parameters;
  for (std::size_t k = 0; k < formula.arrays.size(); ++k) {
    parameters += fmt::format(",\n    const double* __restrict__ in{}", k);
  }
  return fmt::format(kCudaKernel, fmt::arg("name", kKernelName), fmt::arg("parameters", parameters),
                     fmt::arg("body", loop_body(formula)));
}

std::string emit_c(const Formula& formula) {
  std::string parameters;
  std::string sizes;
  for (std::size_t k = 0; k < formula.arrays.size(); ++k) {
    parameters +=
        fmt::format("  const double* in{} = *(const double* const*)args[{}];\n", k, k + 2);
    sizes += "8, ";
  }
  return fmt::format(kCKernel, fmt::arg("name", kKernelName), fmt::arg("sizes", sizes),
                     fmt::arg("parameters", parameters), fmt::arg("body", loop_body(formula)));
}

}  // namespace expression
