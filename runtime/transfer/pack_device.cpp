// The pack kernel, for CUDA and HIP. It is compiled into an image, which the library embeds.
#include <apse/detail/compiler.hpp>

#include "runtime/transfer/box.hpp"

#ifdef APSE_DETAIL_DEVICE_COMPILER

namespace {

using apse::impl::Address;

template <class Word>
__device__ void move_word(Address dst, Address src) {
  *reinterpret_cast<Word*>(dst) = *reinterpret_cast<const Word*>(src);
}

}  // namespace

/// Neighbouring threads take neighbouring words of the walk. Every address, stride and length is a
/// multiple of `word_bytes`.
extern "C" __global__ void apse_pack(const apse::impl::Box box, const apse::impl::Slice slice,
                                     const std::uint32_t word_bytes) {
  const std::uint64_t thread = std::uint64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  const std::uint64_t step = std::uint64_t{gridDim.x} * blockDim.x * word_bytes;
  for (std::uint64_t done = thread * word_bytes; done < slice.bytes; done += step) {
    const std::uint64_t position = slice.first + done;
    std::uint64_t runs = position / box.run_bytes;
    const std::uint64_t within_run = position - runs * box.run_bytes;
    Address dst = box.dst + within_run;
    Address src = box.src + within_run;
    // Unrolled, so that the box stays in the parameter bank.
#pragma unroll
    for (std::size_t d = 0; d < APSE_MAX_DIMENSIONS; ++d) {
      const apse::impl::Dimension dimension = box.all_dimensions[d];
      const bool is_last = d + 1 >= box.rank;
      const std::uint64_t outer = is_last ? 0 : runs / dimension.count;
      const std::uint64_t index = runs - outer * dimension.count;
      dst += index * dimension.dst_stride;
      src += index * dimension.src_stride;
      runs = outer;
      if (is_last) break;
    }
    switch (word_bytes) {
      case 1: move_word<std::uint8_t>(dst, src); break;
      case 2: move_word<std::uint16_t>(dst, src); break;
      case 4: move_word<std::uint32_t>(dst, src); break;
      case 8: move_word<std::uint64_t>(dst, src); break;
      default: move_word<uint4>(dst, src);
    }
  }
}

#endif
