#include "lines.hpp"

#include <iconv.h>

#include <algorithm>
#include <charconv>
#include <sstream>
#include <stdexcept>
#include <string_view>

namespace pfsp {
namespace {

std::string from_utf16(std::string bytes) {
  std::string text(2 * bytes.size(), '\0');
  char* in = bytes.data();
  char* out = text.data();
  std::size_t unread = bytes.size();
  std::size_t room = text.size();
  iconv_t converter = iconv_open("UTF-8", "UTF-16");
  iconv(converter, &in, &unread, &out, &room);
  iconv_close(converter);
  if (unread > 0) throw std::invalid_argument{"it begins as UTF-16, but cannot be read as that"};
  text.resize(text.size() - room);
  return text;
}

/// With "\n" for every line end, and a space for every other separator.
std::string normalized(std::string_view text) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  constexpr std::string_view kNoBreakSpace = "\xC2\xA0";
  std::string plain;
  for (std::size_t length = 0; !text.empty(); text.remove_prefix(length)) {
    char next = text.front() == '\r' ? '\n' : text.front();
    length = text.starts_with("\r\n") ? 2 : 1;
    for (const std::string_view gap : {kByteOrderMark, kNoBreakSpace, {","}, {";"}}) {
      if (!text.starts_with(gap)) continue;
      next = ' ';
      length = gap.size();
    }
    plain += next;
  }
  return plain;
}

Line parse_line(std::size_t number, const std::string& text) {
  Line line{number, {}, {}};
  std::istringstream words{text.substr(0, text.find('#'))};
  for (std::string word; words >> word;) {
    std::int64_t value = 0;
    const auto [end, failure] = std::from_chars(word.data(), word.data() + word.size(), value);
    if (failure == std::errc{} && end == word.data() + word.size()) {
      line.values.push_back(value);
    } else if (line.word.empty()) {
      // It is only ever quoted in a message.
      line.word = word.substr(0, 24);
      std::replace_if(
          line.word.begin(), line.word.end(), [](unsigned char c) { return c < ' '; }, '?');
    }
  }
  return line;
}

}  // namespace

std::vector<Line> lines_of(std::string bytes) {
  if (bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF")) bytes = from_utf16(bytes);
  std::istringstream text{normalized(bytes)};
  std::vector<Line> lines;
  std::size_t number = 0;
  for (std::string each; std::getline(text, each);) {
    Line line = parse_line(++number, each);
    if (!line.values.empty() || !line.word.empty()) lines.push_back(std::move(line));
  }
  return lines;
}

}  // namespace pfsp
