#include "word_reader.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <stdexcept>
#include <system_error>
#include <utility>

namespace irregular {
namespace {

/// Far above Matrix Market's 1,024. It keeps a binary file from filling the memory.
constexpr std::size_t kLongestLine = 65536;

bool is_gap(char c) { return c == ' ' || c == '\t' || c == '\f' || c == '\v'; }

/// std::from_chars() for a whole word, which may have a leading plus.
template <class Number>
std::errc parse_number(std::string_view word, Number& number) {
  if (word.starts_with('+') && !word.starts_with("+-")) word.remove_prefix(1);
  const char* const last = word.data() + word.size();
  const auto [end, failure] = std::from_chars(word.data(), last, number);
  return end == last ? failure : std::errc::invalid_argument;
}

}  // namespace

std::string in_quotes(std::string_view word) {
  constexpr std::size_t kShown = 32;
  std::string text = "'";
  for (const char c : word.substr(0, kShown)) {
    const auto byte = static_cast<unsigned char>(c);
    text += byte >= ' ' && byte <= '~' ? std::string{c} : fmt::format("\\x{:02x}", byte);
  }
  return text + (word.size() > kShown ? "...'" : "'");
}

WordReader::WordReader(const std::filesystem::path& path)
    : name_{path.string()}, file_{std::fopen(path.c_str(), "rb")} {
  if (!file_) fail(std::generic_category().message(errno));
}

bool WordReader::next_line() { return advance(/*drops_comments=*/false); }
bool WordReader::next_data_line() { return advance(/*drops_comments=*/true); }

bool WordReader::advance(bool drops_comments) {
  words_.clear();
  while (words_.empty() && read_line(drops_comments)) {
    if (++line_number_ == 1) require_plain_text();
    if (line_.size() > kLongestLine) fail(fmt::format("it is over {} bytes long", kLongestLine));
    for (auto end = line_.begin();;) {
      const auto begin = std::find_if_not(end, line_.end(), is_gap);
      if (begin == line_.end()) break;
      end = std::find_if(begin, line_.end(), is_gap);
      words_.emplace_back(begin, end);
    }
  }
  return !words_.empty();
}

bool WordReader::read_line(bool drops_comments) {
  const auto next_byte = [file = file_.get()] {
    return getc_unlocked(file);  // NOLINT(concurrency-mt-unsafe): no other thread has the file
  };
  line_.clear();
  int byte = next_byte();
  if (ended_in_return_ && byte == '\n') byte = next_byte();
  const bool has_line = byte != EOF;
  bool is_comment = false;
  while (byte != EOF && byte != '\n' && byte != '\r' && line_.size() <= kLongestLine) {
    is_comment = is_comment || (drops_comments && byte == '%');
    if (!is_comment) line_ += static_cast<char>(byte);
    byte = next_byte();
  }
  if (byte == EOF && std::ferror(file_.get()) != 0) fail(std::generic_category().message(errno));
  ended_in_return_ = byte == '\r';
  return has_line;
}

void WordReader::require_plain_text() {
  using Signature = std::pair<std::string_view, std::string_view>;
  constexpr std::array kPackers{Signature{"\x1f\x8b", "gzip"}, Signature{"BZh", "bzip2"},
                                Signature{"\xfd\x37zXZ", "xz"}, Signature{"(\xb5/\xfd", "zstd"},
                                Signature{"PK\x03\x04", "zip"}};
  for (const auto& [start, packer] : kPackers) {
    if (line_.starts_with(start)) fail(fmt::format("it is packed by {}; unpack it first", packer));
  }
  // Collections hand matrices out as .tar.gz, of which gunzip leaves this.
  if (line_.find("ustar") == 257) fail("it is a tar archive; unpack it first");
  if (line_.starts_with("\xff\xfe") || line_.starts_with("\xfe\xff") ||
      line_.find('\0') != std::string::npos) {
    fail("it is UTF-16, UTF-32 or binary; save it as ASCII or UTF-8");
  }
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  if (line_.starts_with(kByteOrderMark)) line_.erase(0, kByteOrderMark.size());
}

std::int64_t WordReader::integer(std::string_view word, std::string_view role) const {
  std::int64_t number = 0;
  const std::errc failure = parse_number(word, number);
  if (failure == std::errc{}) return number;
  fail(fmt::format(
      "the {} {} {}", role, in_quotes(word),
      failure == std::errc::result_out_of_range ? "does not fit 64 bits" : "is not an integer"));
}

double WordReader::real(std::string_view word) const {
  double number = 0;
  if (parse_number(word, number) != std::errc{}) {
    // Fortran writes 1.5D+03.
    std::string respelt{word};
    if (const std::size_t mark = word.find_first_of("dD"); mark < word.size()) respelt[mark] = 'e';
    if (parse_number(respelt, number) == std::errc::invalid_argument)
      fail(fmt::format("the value {} is not a number such as -1.5 or 2e3", in_quotes(word)));
    number = std::strtod(respelt.c_str(), nullptr);  // It rounds a tiny one to 0.
  }
  if (!std::isfinite(number)) {
    fail(fmt::format("the value {} is outside the finite range of a double", in_quotes(word)));
  }
  return number;
}

void WordReader::fail(std::string_view cause) const {
  throw std::runtime_error{line_number_ == 0
                               ? fmt::format("{}: {}", name_, cause)
                               : fmt::format("{}, line {}: {}", name_, line_number_, cause)};
}

}  // namespace irregular
