#include "actors/model/command.hpp"

#include "actors/model/limits.hpp"
#include "actors/model/owned.hpp"

namespace heddle {

template <>
Command Command::from<wire::Command>(wire::Command::Reader command) {
  return {strings(command.getArguments()),
          strings(command.getEnvironment()),
          str(command.getDirectory()),
          std::chrono::milliseconds(std::min(command.getTimeLimitMs(), limits::kTimeLimitMs)),
          command.getUmask(),
          command.getAwaitsReader(),
          command.getStdinSource(),
          std::chrono::milliseconds(std::min(command.getGraceMs(), limits::kTimeLimitMs)),
          command.getWarnSignal(),
          std::chrono::milliseconds(std::min(command.getWarnBeforeMs(), limits::kTimeLimitMs)),
          str(command.getStdoutFile()),
          str(command.getStderrFile()),
          command.getMergesStreams(),
          std::min(command.getDiskMib(), limits::kDiskMib)};
}

template <>
void Command::write<wire::Command>(wire::Command::Builder out) const {
  copyInto(out.initArguments(arguments.size()), arguments);
  copyInto(out.initEnvironment(environment.size()), environment);
  out.setDirectory(directory);
  out.setTimeLimitMs(timeLimit.count());
  out.setUmask(umask);
  out.setAwaitsReader(awaitsReader);
  out.setStdinSource(stdinSource);
  out.setGraceMs(grace.count());
  out.setWarnSignal(warnSignal);
  out.setWarnBeforeMs(warnBefore.count());
  if (!stdoutFile.empty()) {
    out.setStdoutFile(stdoutFile);
  }
  if (!stderrFile.empty()) {
    out.setStderrFile(stderrFile);
  }
  out.setMergesStreams(mergesStreams);
  out.setDiskMib(diskMib);
}

}  // namespace heddle
