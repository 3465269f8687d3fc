#include "comm/program_id.hpp"

#include <link.h>

#include <fstream>
#include <span>
#include <sstream>
#include <string>
#include <string_view>

#include "base/units.hpp"

namespace apse::impl::comm {
namespace {

std::string_view build_id_in(Range notes, std::size_t alignment) {
  for (Address at = notes.begin; at + sizeof(ElfW(Nhdr)) <= notes.end;) {
    const auto& note = *reinterpret_cast<const ElfW(Nhdr)*>(at);
    const std::string_view owner{reinterpret_cast<const char*>(&note + 1), note.n_namesz};
    const Address contents = round_up(at + sizeof(note) + note.n_namesz, alignment);
    if (note.n_type == NT_GNU_BUILD_ID && owner.starts_with("GNU")) {
      return {reinterpret_cast<const char*>(contents), note.n_descsz};
    }
    at = round_up(contents + note.n_descsz, alignment);
  }
  return {};
}

std::string build_id_or_contents() {
  std::string_view id;
  const auto search = [](dl_phdr_info* object, std::size_t /*size*/, void* result) {
    auto& found = *static_cast<std::string_view*>(result);
    for (const ElfW(Phdr) & segment : std::span{object->dlpi_phdr, object->dlpi_phnum}) {
      if (segment.p_type != PT_NOTE || !found.empty()) continue;
      found = build_id_in(Range::of(object->dlpi_addr + segment.p_vaddr, segment.p_memsz),
                          segment.p_align == 8 ? 8 : 4);
    }
    return 1;  // The executable comes first.
  };
  dl_iterate_phdr(search, &id);
  if (!id.empty()) return std::string{id};
  std::ostringstream contents;
  contents << std::ifstream{"/proc/self/exe", std::ios::binary}.rdbuf();
  return contents.str();
}

}  // namespace

std::uint64_t program_id() {
  static const std::uint64_t id = std::hash<std::string>{}(build_id_or_contents());
  return id;
}

}  // namespace apse::impl::comm
