#include "runtime/client/connection/output_places.hpp"

#include <filesystem>
#include <utility>

#include <fmt/core.h>

#include "actors/policy/commands/task_command.hpp"

namespace heddle {

OutputPlaces::OutputPlaces(Command command, const AppId& app)
    : command_(std::move(command)), subject_(fmt::format("application {}", app.number)) {}

OutputPlaces::OutputPlaces(wire::AppSpec::Reader spec, const AppId& app, wire::Task::Reader task)
    : command_(Command::from(spec.getCommand())),
      subject_(fmt::format("task {}", task.getIndex())) {
  if (spec.getMaster().isBatch()) {  // An old application may have no record.
    nameOutputFiles(command_, spec.getMaster().getBatch(), task, app.number);
  }
}

bool OutputPlaces::sharesFile() const {
  return command_.mergesStreams || command_.stdoutFile == command_.stderrFile;
}

std::string OutputPlaces::noticeOf(wire::Stream stream) const {
  const bool isOut = stream == wire::Stream::OUT;
  const std::string& file = isOut || sharesFile() ? command_.stdoutFile : command_.stderrFile;
  if (file.empty() || file.starts_with("/dev/std")) {
    return "";
  }
  const char* own = isOut ? "stdout" : "stderr";
  return fmt::format("{} writes {} to {}", subject_, sharesFile() ? "stdout and stderr" : own,
                     (std::filesystem::path(command_.directory) / file).string());
}

std::vector<std::string> OutputPlaces::notices() const {
  std::vector<std::string> all{noticeOf(wire::Stream::OUT),
                               sharesFile() ? "" : noticeOf(wire::Stream::ERR)};
  std::erase(all, "");
  return all;
}

}  // namespace heddle
