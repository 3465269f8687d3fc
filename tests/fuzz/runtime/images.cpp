// The headers of kernel images, which every back end checks before its loader sees them.
#include <elf.h>

#include <span>

#include "base/failure.hpp"
#include "gpu/image.hpp"
#include "tests/fuzz/runtime/targets.hpp"

namespace apse::fuzz {
namespace {

template <class T>
T loaded(std::string_view image, std::uint64_t offset) {
  require(offset <= image.size() && sizeof(T) <= image.size() - offset, "a header is in the image");
  return Cursor{image.substr(offset)}.next<T>();
}

/// As a loader would, which trusts what it reads.
void map_segments(std::string_view image) {
  const auto header = loaded<Elf64_Ehdr>(image, 0);
  for (std::uint64_t i = 0; i < header.e_phnum; ++i) {
    const auto segment = loaded<Elf64_Phdr>(image, header.e_phoff + i * header.e_phentsize);
    if (segment.p_filesz == 0) continue;
    loaded<char>(image, segment.p_offset);
    loaded<char>(image.substr(segment.p_offset), segment.p_filesz - 1);
  }
}

bool check_image(std::string_view input) {
  const std::optional<std::string> image = unless_refused<impl::Failure>(
      "the image is", [&] { return impl::gpu::checked_image(std::as_bytes(std::span{input})); });
  if (!image) return false;
  require(*image == input, "an image is copied as it is");
  if (input.starts_with(ELFMAG)) map_segments(input);
  return true;
}

/// Its one segment and its one section both start at its first byte.
std::string elf(std::uint64_t segment_bytes, std::uint64_t section_bytes,
                std::uint32_t section_type) {
  Elf64_Ehdr header{};
  std::memcpy(header.e_ident, ELFMAG, SELFMAG);
  header.e_phoff = sizeof(header);
  header.e_phentsize = sizeof(Elf64_Phdr);
  header.e_shoff = header.e_phoff + header.e_phentsize;
  header.e_shentsize = sizeof(Elf64_Shdr);
  header.e_phnum = header.e_shnum = 1;
  Elf64_Phdr segment{};
  segment.p_filesz = segment_bytes;
  Elf64_Shdr section{};
  section.sh_type = section_type;
  section.sh_size = section_bytes;
  return raw(header, segment, section);
}

std::string fat_binary(std::uint64_t content_bytes) {
  return raw(0xba55ed50U, std::uint16_t{1}, std::uint16_t{16}, content_bytes) + "code";
}

std::string offload_bundle(std::uint64_t entries, std::uint64_t bytes) {
  return "__CLANG_OFFLOAD_BUNDLE__" + raw(entries, std::uint64_t{59}, bytes, std::uint64_t{3}) +
         "hipcode";
}

}  // namespace

Target images() {
  return {"images",
          check_image,
          {elf(184, 184, SHT_PROGBITS), elf(64, kForgedLength, SHT_NOBITS),
           elf(64, kForgedLength, SHT_LOPROC + 10), fat_binary(4), offload_bundle(1, 4),
           ".version 8.0"},
          {"", ELFMAG, elf(185, 64, SHT_PROGBITS), elf(64, kForgedLength, SHT_SYMTAB),
           fat_binary(5), offload_bundle(1, 5), offload_bundle(kForgedLength, 4)},
          2000};
}

}  // namespace apse::fuzz
