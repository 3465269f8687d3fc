// Reports on disk.
#include <unistd.h>

#include <array>
#include <cerrno>
#include <fstream>
#include <stdexcept>
#include <system_error>

#include "report/charts.hpp"
#include "report/report.hpp"

namespace bench {
namespace {

namespace fs = std::filesystem;

std::string last_system_error() { return std::generic_category().message(errno); }

std::string contents_of(std::istream& in) {
  constexpr std::size_t kMostMebibytes = 64;
  std::string text;
  for (std::array<char, 4096> part{}; in.read(part.data(), part.size()).gcount() > 0;) {
    text.append(part.data(), static_cast<std::size_t>(in.gcount()));
    if (text.size() > kMostMebibytes << 20U) {
      throw std::invalid_argument{"it is past the limit of " + std::to_string(kMostMebibytes) +
                                  " MiB"};
    }
  }
  return text;
}

void replace_file(const fs::path& path, const std::string& contents) {
  const fs::path partial = path.string() + ".partial";
  if (!(std::ofstream{partial, std::ios::binary} << contents << std::flush)) {
    const std::string cause = last_system_error();
    std::error_code ignored;
    fs::remove(partial, ignored);
    throw std::runtime_error{"cannot write " + path.string() + ": " + cause};
  }
  fs::rename(partial, path);
}

}  // namespace

Report read_report(const fs::path& path) {
  std::error_code ignored;
  const fs::path file = fs::is_directory(path, ignored) ? path / kJsonFile : path;
  std::ifstream in{file, std::ios::binary};
  if (!in) throw std::invalid_argument{"cannot read " + file.string() + ": " + last_system_error()};
  try {
    return parse_report(contents_of(in));
  } catch (const std::invalid_argument& flaw) {
    throw std::invalid_argument{file.string() + ": " + flaw.what()};
  }
}

void prepare_directory(const fs::path& directory) {
  std::error_code failure;
  fs::create_directories(directory, failure);
  if (failure || access(directory.c_str(), W_OK) != 0) {
    throw std::invalid_argument{"--out: cannot write to " + directory.string() + ": " +
                                (failure ? failure.message() : last_system_error())};
  }
}

void write_json(const Report& report, const fs::path& directory) {
  replace_file(directory / kJsonFile, json_report(report));
}

void write_renderings(const Report& report, const fs::path& directory) {
  replace_file(directory / "results.csv", csv_report(report));
  replace_file(directory / "index.html", html_report(report));
  for (const Chart& chart : charts_of(report)) {
    fs::create_directories(directory / "plots");
    replace_file(directory / "plots" / (chart.id + ".svg"), svg_of(chart));
  }
}

}  // namespace bench
