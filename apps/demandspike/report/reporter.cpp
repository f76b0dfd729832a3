#include "apps/demandspike/report/reporter.hpp"

#include <unistd.h>

#include "apps/demandspike/report/formats.hpp"

namespace demandspike {
namespace {

std::string indentedJson(const Json& report) {
  return jsonText(report, 2) + "\n";
}

// Before the run, so that a mistyped folder does not cost its results.
void checkWritable(const Path& path) {
  std::error_code unknown;
  if (path.filename().empty() || std::filesystem::is_directory(path, unknown)) {
    throw Error("'{}' is not the name of a file; give one like report.json", path.string());
  }
  const Path folder = path.has_parent_path() ? path.parent_path() : ".";
  if (access((std::filesystem::exists(path, unknown) ? path : folder).c_str(), W_OK) < 0) {
    throw Error("cannot write {}: {}; choose another place", path.string(), heddle::errnoText());
  }
}

void writeReport(const Path& path, std::string_view text) {
  constexpr mode_t kAsUmaskAllows = 0666;
  if (!heddle::writeAll(heddle::openFile(path, O_WRONLY | O_CREAT | O_TRUNC, kAsUmaskAllows),
                        text)) {
    heddle::throwSystemError("write " + path.string());
  }
}

}  // namespace

Reporter::Reporter(heddle::InteractiveTerminal& terminal, const Settings& settings)
    : terminal_(terminal), view_(terminal) {
  for (const auto& [option, render] : {std::pair("json", &indentedJson), std::pair("csv", &csvText),
                                       std::pair("html", &htmlText)}) {
    settings.each(option, [&, form = render](const Settings::Given& given) {
      if (std::ranges::count(outputs_, given.path(), &Output::path) > 0) {
        throw Error("another report goes to '{}'; give each its own file", given.text);
      }
      if (given.text != "-") {
        checkWritable(given.path());
      }
      outputs_.push_back({given.path(), form});
    });
  }
}

void Reporter::onLine(std::string_view line) {
  const Json entry = Json::parse(line, nullptr, false);
  if (entry.contains("second")) {
    // A new master repeats the seconds since its checkpoint. The later ones are kept, since they
    // agree with its totals.
    seconds_[entry.at("second").at("second")] = jsonText(entry.at("second"));
  } else if (entry.contains("report")) {
    report_ = entry.at("report");
  } else if (entry.contains("pulse") && !skipsLiveView_) {
    view_.show(entry.at("pulse"));
  } else if (entry.contains("notice") && !skipsLiveView_) {
    notice(entry.at("notice").get<std::string>());
  }
}

void Reporter::notice(std::string_view text) {
  view_.clear();
  terminal_.notice(text);
}

void Reporter::onManagerAway() {
  notice("the manager is away; the load goes on, and the view resumes when it is back");
}

void Reporter::addSeconds() {
  Json seconds = Json::array();
  for (const auto& [number, text] : seconds_) {
    seconds.push_back(Json::parse(text));
  }
  const int64_t expected = seconds_.empty() ? 0 : seconds_.rbegin()->first + 1;
  if (const int64_t missing = expected - std::ssize(seconds_); missing > 0) {
    report_->at("notes").push_back(fmt::format(
        "the rows of {} were in a master's log that cannot be read; the totals include them",
        heddle::counted(missing, "second")));
  }
  (*report_)["seconds"] = std::move(seconds);
}

int Reporter::deliver() {
  view_.clear();
  addSeconds();
  const Json& report = *report_;
  int status = report.at("passed") ? 0 : 1;
  auto summaryStream = heddle::wire::Stream::OUT;
  for (const auto& [path, render] : outputs_) {
    try {
      if (path == "-") {
        terminal_.print(render(report));
      } else {
        writeReport(path, render(report));
      }
    } catch (const Error& error) {
      terminal_.notice(error.what());  // The other forms may still be delivered.
      status = 1;
    }
    summaryStream = path == "-" ? heddle::wire::Stream::ERR : summaryStream;
  }
  if (report.at("stopped").is_string() && report.at("requests").at("sent") == 0) {
    terminal_.notice(report.at("stopped").get<std::string>());
  } else {
    terminal_.write(summaryStream, summaryText(report));
  }
  return status;
}

}  // namespace demandspike
