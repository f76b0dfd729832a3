#include "actors/model/ids.hpp"

#include <vector>

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>

#include "actors/model/error.hpp"

namespace heddle {

AppId AppId::parse(std::string_view text) {
  const std::vector<std::string> parts = absl::StrSplit(std::string(text), '_');
  AppId id;
  const bool prefixed =
      parts.size() == 3 && parts[0] == "application" && absl::SimpleAtoi(parts[1], &id.clusterTime);
  if ((parts.size() != 1 && !prefixed) || !absl::SimpleAtoi(parts.back(), &id.number)) {
    throw Error("'{}' is not an application id; give an id or a number from 'heddle apps'", text);
  }
  return id;
}

template <>
void AppId::write<wire::AppId>(wire::AppId::Builder out) const {
  out.setClusterTime(clusterTime);
  out.setNumber(number);
}

std::string AppId::text() const {
  return clusterTime == 0 ? std::to_string(number)
                          : fmt::format("application_{}_{:04}", clusterTime, number);
}

ContainerId ContainerId::parse(std::string_view text) {
  std::vector<std::string> parts = absl::StrSplit(std::string(text), '_');
  uint32_t epoch = 0;
  if (parts.size() == 6 && parts[1].starts_with('e') &&
      absl::SimpleAtoi(parts[1].substr(1), &epoch)) {
    parts.erase(parts.begin() + 1);
  }
  ContainerId id;
  if (parts.size() != 5 || parts[0] != "container" ||
      !absl::SimpleAtoi(parts[1], &id.app.clusterTime) ||
      !absl::SimpleAtoi(parts[2], &id.app.number) || !absl::SimpleAtoi(parts[3], &id.attempt) ||
      !absl::SimpleAtoi(parts[4], &id.number)) {
    throw Error("'{}' is not a container id; 'heddle status APP --containers' lists them", text);
  }
  id.number |= uint64_t{epoch} << kSequenceBits;
  return id;
}

template <>
void ContainerId::write<wire::ContainerId>(wire::ContainerId::Builder out) const {
  app.write(out.initApp());
  out.setAttempt(attempt);
  out.setNumber(number);
}

std::string ContainerId::text() const {
  return fmt::format("container_{}{}_{:04}_{:02}_{:06}",
                     epoch() == 0 ? "" : fmt::format("e{:02}_", epoch()), app.clusterTime,
                     app.number, attempt, number & ((uint64_t{1} << kSequenceBits) - 1));
}

}  // namespace heddle
