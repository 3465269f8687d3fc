// An NVTX tool that prints what it is told.
#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExtCuda.h>

#include <cstdio>

namespace {

int push(const char* name) { return std::printf("(%s ", name); }
int pop() { return std::printf(")"); }
void name_stream(CUstream /*stream*/, const char* name) { std::printf("[%s]", name); }

template <class Function>
void attach(NvtxGetExportTableFunc_t tables, NvtxCallbackModule module, int id,
            Function* function) {
  NvtxFunctionTable table = nullptr;
  unsigned size = 0;
  static_cast<const NvtxExportTableCallbacks*>(tables(NVTX_ETID_CALLBACKS))
      ->GetModuleFunctionTable(module, &table, &size);
  *table[id] = reinterpret_cast<NvtxFunctionPointer>(function);
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t tables) {
  attach(tables, NVTX_CB_MODULE_CORE, NVTX_CBID_CORE_RangePushA, push);
  attach(tables, NVTX_CB_MODULE_CORE, NVTX_CBID_CORE_RangePop, pop);
  attach(tables, NVTX_CB_MODULE_CUDA, NVTX_CBID_CUDA_NameCuStreamA, name_stream);
  return 1;
}
