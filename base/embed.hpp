// Files that become part of a binary.
#pragma once

#include <cstddef>

/// At global scope: defines `name_begin` and `name_end` around the bytes of the file at `path`.
#define APSE_EMBED(name, path)                                                                     \
  asm(".pushsection .rodata\n" #name "_begin: .incbin \"" path "\"\n" #name "_end:\n.popsection"); \
  extern "C" const std::byte name##_begin[], name##_end[] /* NOLINT(*-avoid-c-arrays) */
