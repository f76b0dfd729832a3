#include "runtime/replay/formats/formats.hpp"

#include <zlib.h>

#include <absl/strings/ascii.h>

#include "actors/model/error.hpp"
#include "runtime/os/files.hpp"

namespace heddle::replay {
namespace {

enum class Format : uint8_t { kToml, kSls, kSwf };

std::string readTrace(const std::string& path) {
  const std::unique_ptr<gzFile_s, int (*)(gzFile)> file(gzopen(path.c_str(), "rbe"), gzclose);
  if (!file) {
    throwSystemError("open " + path);
  }
  std::string text;
  std::array<char, 64 * limits::kKib> buffer;
  for (int count = 0; (count = gzread(file.get(), buffer.data(), buffer.size())) > 0;) {
    if (text.size() + count > kTraceBytes) {
      throw Error("{} is larger than the limit of {} MiB; replay a part of it", path,
                  kTraceBytes / limits::kMib);
    }
    if (std::memchr(buffer.data(), 0, count) != nullptr) {
      throw Error("{} holds NUL bytes, as UTF-16 does; save it as UTF-8", path);
    }
    text.append(buffer.data(), count);
  }
  int status = Z_OK;
  if (const char* problem = gzerror(file.get(), &status); status != Z_OK) {
    throw Error("cannot read {}", problem);  // It begins with the path.
  }
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  text.erase(0, text.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0);
  return text;
}

// By its name, or failing that by how it begins.
Format formatOf(const Path& path, std::string_view text) {
  const std::map<std::string, Format> byExtension{
      {".toml", Format::kToml}, {".json", Format::kSls}, {".swf", Format::kSwf}};
  const Path name = absl::AsciiStrToLower(path.string());
  if (const auto known =
          byExtension.find((name.extension() == ".gz" ? name.stem() : name).extension());
      known != byExtension.end()) {
    return known->second;
  }
  const size_t start = text.find_first_not_of(" \t\r\n");
  const char first = start == text.npos ? ' ' : text[start];
  if (first == ';' || absl::ascii_isdigit(first)) {
    return Format::kSwf;
  }
  return first == '{' ? Format::kSls : Format::kToml;
}

}  // namespace

Workload loadWorkload(const std::string& path) {
  const std::string text = readTrace(path);
  Workload workload;
  workload.name = path;
  switch (formatOf(path, text)) {
    case Format::kToml: readToml(text, path, workload); break;
    case Format::kSls: readSls(text, path, workload); break;
    case Format::kSwf: readSwf(text, path, workload); break;
  }
  workload.finish();
  return workload;
}

void loadCalendar(const std::string& path, Workload& workload) {
  workload.calendar.clear();
  readTomlCalendar(readTrace(path), path, workload);
  if (workload.calendar.empty()) {
    throw Error("{} lists no entries; give a TOML file with [[calendar]]", path);
  }
}

void loadNodes(const std::string& path, Workload& workload) {
  const std::string text = readTrace(path);
  workload.nodes.clear();
  if (formatOf(path, text) == Format::kSls) {
    readSlsNodes(text, path, workload);
  } else {
    readTomlNodes(text, path, workload);
  }
  if (workload.nodes.empty()) {
    throw Error("{} lists no nodes; give an SLS topology, or a TOML file with [[nodes]]", path);
  }
}

}  // namespace heddle::replay
