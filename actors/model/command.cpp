#include "actors/model/command.hpp"

#include "actors/model/owned.hpp"

namespace heddle {
namespace {

// A hundred years: no limit in practice, and no overflow when added to a clock.
constexpr uint64_t kLongestTimeLimitMs = 100ULL * 365 * 24 * 3600 * 1000;

std::vector<std::string> strings(capnp::List<capnp::Text>::Reader texts) {
  std::vector<std::string> result;
  result.reserve(texts.size());
  for (const auto text : texts) {
    result.push_back(str(text));
  }
  return result;
}

}  // namespace

Command Command::from(wire::Command::Reader command) {
  return {strings(command.getArguments()), strings(command.getEnvironment()),
          str(command.getDirectory()),
          std::chrono::milliseconds(std::min(command.getTimeLimitMs(), kLongestTimeLimitMs)),
          command.getUmask()};
}

void Command::write(wire::Command::Builder out) const {
  copyInto(out.initArguments(arguments.size()), arguments);
  copyInto(out.initEnvironment(environment.size()), environment);
  out.setDirectory(directory);
  out.setTimeLimitMs(timeLimit.count());
  out.setUmask(umask);
}

}  // namespace heddle
