// The baselines of `cg`: cuSPARSE and cuBLAS on the whole card, with no wait for a scalar.
#include "benchmarks/irregular/cg.hpp"

#ifdef APSE_BENCH_CUSPARSE
#include <cublas_v2.h>
#include <cusparse.h>
#include <dlfcn.h>

#include <array>
#include <memory>
#include <stdexcept>
#include <string>
#include <utility>

#include "benchmarks/irregular/cg_updates.hpp"

namespace bench::whole::cg {
namespace {

/// From the loader's path, or else from where the build found it.
void* load(const std::string& name, int version, const char* as_built) {
  void* const found = dlopen((name + ".so." + std::to_string(version)).c_str(), RTLD_LAZY);
  return found != nullptr ? found : dlopen(as_built, RTLD_LAZY);
}

/// Null where one is missing.
const std::array<void*, 2>& libraries() {
  static const std::array loaded{load("libcusparse", CUSPARSE_VER_MAJOR, APSE_BENCH_CUSPARSE),
                                 load("libcublas", CUBLAS_VER_MAJOR, APSE_BENCH_CUBLAS)};
  return loaded;
}

void* find_call(const char* name) {
  for (void* const library : libraries()) {
    if (void* const found = dlsym(library, name)) return found;
  }
  throw std::runtime_error{std::string{"cuSPARSE and cuBLAS lack "} + name};
}

// Each is looked up once, so that no sample pays for it.
#define BENCH_CALL(name)                                                             \
  [] {                                                                               \
    static const auto found = reinterpret_cast<decltype(&(name))>(find_call(#name)); \
    return found;                                                                    \
  }()

void check(cusparseStatus_t status) {
  if (status == CUSPARSE_STATUS_SUCCESS) return;
  throw std::runtime_error{std::string{"cuSPARSE: "} + BENCH_CALL(cusparseGetErrorString)(status)};
}
void check(cublasStatus_t status) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  throw std::runtime_error{std::string{"cuBLAS: "} + BENCH_CALL(cublasGetStatusString)(status)};
}

class Solver {
 public:
  Solver(const Setting& setting, const Rows& rows)
      : rows_{rows, setting},
        x_{in_one_part(rows_.starts.size() - 1, setting), 1},
        z_{x_.distributed_domain()},
        card_{setting} {
    apse::fence();
    const auto count = static_cast<int>(x_.size());
    operands_ = {count,          address_of(x_), address_of(z_), doubles(count),
                 doubles(count), doubles(count), doubles(1),     doubles(1),
                 doubles(1),     doubles(1),     doubles(1),     doubles(1)};
    card_.run([&] {
      set_up_blas();
      set_up_product();
      queue_solve(/*is_fused=*/false);  // What the libraries do once must stay out of a graph.
    });
  }

  [[nodiscard]] dist::array<double>& z() { return z_; }
  [[nodiscard]] const Card& card() const { return card_; }

  void queue_solve(bool is_fused) const {
    Operands o = operands_;
    const auto update = [&](Update which) { queue_update(which, o, card_.stream()); };
    const auto dot = [&](const double* a, const double* b, double* result) {
      check(BENCH_CALL(cublasDdot_v2)(blas_, o.count, a, 1, b, 1, result));
    };
    const auto add = [&](double* to, const double* factor, const double* from) {
      check(BENCH_CALL(cublasDaxpy_v2)(blas_, o.count, factor, from, 1, to, 1));
    };
    update(Update::start);
    dot(o.r, o.r, o.rho);
    for (int step = 0; step < irregular::kCgSteps; ++step) {
      with_product(BENCH_CALL(cusparseSpMV), product_buffer_);
      dot(o.p, o.q, o.pq);
      update(is_fused ? Update::z_and_r : Update::alpha);
      if (!is_fused) {
        add(o.z, o.alpha, o.p);
        add(o.r, o.minus_alpha, o.q);
      }
      dot(o.r, o.r, o.next_rho);
      update(is_fused ? Update::p : Update::beta);
      if (!is_fused) {
        check(BENCH_CALL(cublasDscal_v2)(blas_, o.count, o.beta, o.p, 1));
        add(o.p, o.x, o.r);  // The factor is 1, as all of x is.
      }
      std::swap(o.rho, o.next_rho);
    }
  }

 private:
  void* allocate(std::size_t bytes) {
    return memory_.emplace_back(vendor::allocate_device(bytes)).get();
  }
  double* doubles(int count) {
    return static_cast<double*>(allocate(sizeof(double) * static_cast<std::size_t>(count)));
  }

  void set_up_blas() {
    // Without a workspace of its own, cuBLAS would allocate one inside a graph.
    constexpr std::size_t kWorkspaceBytes = 32 << 20;
    check(BENCH_CALL(cublasCreate_v2)(&blas_));
    handles_.emplace_back(blas_, BENCH_CALL(cublasDestroy_v2));
    check(BENCH_CALL(cublasSetStream_v2)(blas_, card_.stream().get()));
    check(BENCH_CALL(cublasSetWorkspace_v2)(blas_, allocate(kWorkspaceBytes), kWorkspaceBytes));
    check(BENCH_CALL(cublasSetPointerMode_v2)(blas_, CUBLAS_POINTER_MODE_DEVICE));
  }

  void set_up_product() {
    const int count = operands_.count;
    check(BENCH_CALL(cusparseCreate)(&sparse_));
    handles_.emplace_back(sparse_, BENCH_CALL(cusparseDestroy));
    check(BENCH_CALL(cusparseSetStream)(sparse_, card_.stream().get()));
    check(BENCH_CALL(cusparseCreateCsr)(&matrix_, count, count, rows_.values.size(),
                                        address_of(rows_.starts), address_of(rows_.columns),
                                        address_of(rows_.values), CUSPARSE_INDEX_32I,
                                        CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO, CUDA_R_64F));
    handles_.emplace_back(matrix_, BENCH_CALL(cusparseDestroySpMat));
    for (const auto& [vector, memory] : {std::pair{&p_, operands_.p}, {&q_, operands_.q}}) {
      // A product may read q, if only to multiply it by 0.
      vendor::queue_copy(memory, operands_.x, sizeof(double) * static_cast<std::size_t>(count),
                         card_.stream());
      check(BENCH_CALL(cusparseCreateDnVec)(vector, count, memory, CUDA_R_64F));
      handles_.emplace_back(*vector, BENCH_CALL(cusparseDestroyDnVec));
    }
    std::size_t bytes = 0;
    with_product(BENCH_CALL(cusparseSpMV_bufferSize), &bytes);
    product_buffer_ = allocate(bytes);
    with_product(BENCH_CALL(cusparseSpMV_preprocess), product_buffer_);
  }

  /// The three calls for q = A p differ only in their last argument.
  template <class Call, class Last>
  void with_product(Call call, Last last) const {
    static constexpr double kOne = 1;
    static constexpr double kZero = 0;
    check(call(sparse_, CUSPARSE_OPERATION_NON_TRANSPOSE, &kOne, matrix_, p_, &kZero, q_,
               CUDA_R_64F, CUSPARSE_SPMV_CSR_ALG1, last));
  }

  FlatRows rows_;
  dist::array<double> x_;
  dist::array<double> z_;
  Card card_;
  std::vector<vendor::DeviceMemory> memory_;
  std::vector<std::shared_ptr<void>> handles_;  ///< Destroys the five below.
  cublasHandle_t blas_{};
  cusparseHandle_t sparse_{};
  cusparseSpMatDescr_t matrix_{};
  cusparseDnVecDescr_t p_{};
  cusparseDnVecDescr_t q_{};
  void* product_buffer_ = nullptr;
  Operands operands_{};
};

#undef BENCH_CALL

}  // namespace

std::vector<Row> library_rows(const Setting& setting, System& system) {
  if (libraries()[0] == nullptr || libraries()[1] == nullptr)
    return {skipped_row("cuSPARSE and cuBLAS", "they cannot be loaded")};
  const auto solver = std::make_shared<Solver>(setting, system.rows());
  std::vector<Row> rows;
  const auto add_row = [&](const char* name, const std::function<void()>& queue) {
    rows.push_back({name, [&system, solver, queue] {
                      return kMicrosecondsPerSecond * system.sample(solver->z(), [&](int times) {
                        solver->card().run([&] {
                          for (int done = 0; done < times; ++done) queue();
                        });
                      });
                    }});
  };
  for (const bool is_fused : {false, true}) {
    const auto queue = [solver, is_fused] { solver->queue_solve(is_fused); };
    const auto graph =
        std::make_shared<vendor::Graph>(vendor::capture(solver->card().stream(), queue));
    add_row(is_fused ? "with fused updates, on a stream" : kOnAStream, queue);
    add_row(is_fused ? "with fused updates, as a graph" : kAsAGraph,
            [solver, graph] { vendor::launch(*graph, solver->card().stream()); });
  }
  return rows;
}

}  // namespace bench::whole::cg
#else
std::vector<bench::Row> bench::whole::cg::library_rows(const Setting& /*setting*/,
                                                       System& /*system*/) {
  return {skipped_row("cuSPARSE and cuBLAS", "this build did not find them")};
}
#endif
