// Reports on disk.
#include <unistd.h>

#include <cerrno>
#include <fstream>
#include <sstream>
#include <stdexcept>
#include <system_error>

#include "report/charts.hpp"
#include "report/report.hpp"

namespace bench {
namespace {

namespace fs = std::filesystem;

std::string last_system_error() { return std::generic_category().message(errno); }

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
  const std::ifstream in{file, std::ios::binary};
  if (!in) throw std::invalid_argument{"cannot read " + file.string() + ": " + last_system_error()};
  std::ostringstream text;
  text << in.rdbuf();
  try {
    return parse_report(text.str());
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
