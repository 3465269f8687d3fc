#include "compilers/gomp/device_library.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <string_view>

namespace apse::gomp {
namespace {

/// A block's first warp takes records from 9 KiB of shared memory, which is enough for a team of 32
/// threads. `apse_team_usage` is the bytes handed out, and the number of records still live: when
/// that falls to 0, all is free again. Other warps, lanes within `simd`, and a first warp that has
/// run out go to the heap. Outside `simd` all lanes of a warp do the same, so they must all have
/// read the usage before any of them changes it.
constexpr std::string_view kTeamMemory = R"(
.version 6.0
.target sm_30
.address_size 64
.extern .shared .u32 __nvptx_uni[32];
.extern .func (.param .u64 record) gomp_malloc (.param .u64 bytes);
.extern .func __nvptx_free (.param .u64 record);
.visible .shared .align 8 .u32 apse_team_usage[2];
.shared .align 16 .b8 apse_team_records[9216];

.visible .func (.param .u64 record) apse_team_malloc (.param .u64 bytes)
{
  .reg .pred %no;
  .reg .u32 %warp, %in_simd, %used, %live;
  .reg .u64 %bytes, %begin, %end, %record;
  ld.param.u64 %bytes, [bytes];
  mov.u32 %warp, %tid.y;
  ld.shared.u32 %in_simd, [__nvptx_uni];
  or.b32 %warp, %warp, %in_simd;
  setp.ne.u32 %no, %warp, 0;
  @%no bra heap;
  ld.volatile.shared.v2.u32 {%used, %live}, [apse_team_usage];
  bar.warp.sync 0xffffffff;
  cvt.u64.u32 %begin, %used;
  add.u64 %end, %begin, %bytes;
  add.u64 %end, %end, 15;
  and.b64 %end, %end, -16;
  setp.gt.u64 %no, %end, 9216;
  @%no bra heap;
  cvt.u32.u64 %used, %end;
  add.u32 %live, %live, 1;
  st.volatile.shared.v2.u32 [apse_team_usage], {%used, %live};
  bar.warp.sync 0xffffffff;
  cvta.shared.u64 %record, apse_team_records;
  add.u64 %record, %record, %begin;
  bra done;
heap:
  {
    .param .u64 wanted;
    .param .u64 given;
    st.param.u64 [wanted], %bytes;
    call (given), gomp_malloc, (wanted);
    ld.param.u64 %record, [given];
  }
done:
  st.param.u64 [record], %record;
  ret;
}

.visible .func apse_team_free (.param .u64 record)
{
  .reg .pred %is_ours, %is_last;
  .reg .u32 %used, %live;
  .reg .u64 %record;
  ld.param.u64 %record, [record];
  isspacep.shared %is_ours, %record;
  @!%is_ours bra heap;
  ld.volatile.shared.v2.u32 {%used, %live}, [apse_team_usage];
  bar.warp.sync 0xffffffff;
  sub.u32 %live, %live, 1;
  setp.eq.u32 %is_last, %live, 0;
  selp.u32 %used, 0, %used, %is_last;
  st.volatile.shared.v2.u32 [apse_team_usage], {%used, %live};
  bar.warp.sync 0xffffffff;
  ret;
heap:
  {
    .param .u64 given;
    st.param.u64 [given], %record;
    call __nvptx_free, (given);
  }
  ret;
}
)";

/// Every warp runs this, and they meet before the first one starts the region.
constexpr std::string_view kClearUsage = "\nst.shared.u64 [apse_team_usage],0;";
constexpr std::string_view kDeclareUsage = "\n.extern .shared .align 8 .u32 apse_team_usage[2];";

constexpr std::string_view kEndOfPreamble = "// END PREAMBLE";
constexpr std::size_t kNowhere = std::string::npos;

std::size_t definition_of(std::string_view function, const std::string& module) {
  return module.find("// BEGIN GLOBAL FUNCTION DEF: " + std::string{function} + '\n');
}

/// Those of teams, barriers, tasks and shared work. What a team allocates, only they free.
bool runs_teams(const std::string& module) {
  constexpr std::array kOneOfEach{"gomp_new_team", "gomp_team_barrier_wait", "GOMP_task",
                                  "gomp_work_share_start", "GOMP_parallel"};
  return std::ranges::any_of(kOneOfEach, [&](const char* function) {
    return definition_of(function, module) != kNowhere;
  });
}

void replace_word(std::string& text, std::string_view word, std::string_view by) {
  const auto is_of_a_name = [&](std::size_t at) {
    return at < text.size() && (std::isalnum(static_cast<unsigned char>(text[at])) != 0 ||
                                text[at] == '_' || text[at] == '$');
  };
  for (std::size_t at = text.find(word); at != kNowhere; at = text.find(word, at + 1)) {
    if (!is_of_a_name(at - 1) && !is_of_a_name(at + word.size())) text.replace(at, word.size(), by);
  }
}

}  // namespace

std::vector<std::string> with_quick_teams(std::span<const EmbeddedImage::Module> modules) {
  std::vector<std::string> texts;
  for (const auto& [ptx, bytes] : modules) texts.emplace_back(ptx, bytes);
  const auto teams = std::ranges::find_if(texts, [](const std::string& text) {
    return definition_of("GOMP_teams4", text) != kNowhere;
  });
  const auto starts = std::ranges::find_if(texts, [](const std::string& text) {
    return definition_of("gomp_nvptx_main", text) != kNowhere;
  });
  if (teams == texts.end() || starts == texts.end()) return texts;
  const std::size_t body = starts->find('{', definition_of("gomp_nvptx_main", *starts));
  const std::size_t preamble = starts->find(kEndOfPreamble);
  if (body == kNowhere || preamble == kNowhere) return texts;

  starts->insert(body + 1, kClearUsage);
  starts->insert(preamble + kEndOfPreamble.size(), kDeclareUsage);
  replace_word(*starts, "gomp_malloc", "apse_team_malloc");
  for (std::string& text : texts) {
    if (!runs_teams(text)) continue;
    replace_word(text, "__nvptx_free", "apse_team_free");
    replace_word(text, "membar.sys", "membar.gl");
  }
  texts.emplace_back(kTeamMemory);
  return texts;
}

}  // namespace apse::gomp
