#pragma once

#include <string>
#include <vector>

#include "actors/model/command.hpp"
#include "runtime/client/connection/reports.hpp"

namespace heddle {

// Says where output goes that is written to files, and so is in no log.
class OutputPlaces {
public:
  // Of a whole application, so the names keep their placeholders.
  OutputPlaces(Command command, const AppId& app);
  // Of one task of a batch.
  OutputPlaces(wire::AppSpec::Reader spec, const AppId& app, wire::Task::Reader task);

  // Like "task 3 writes stdout to /out/3.txt". Empty if the stream goes to the log.
  [[nodiscard]] std::string noticeOf(wire::Stream stream) const;
  // One for each file.
  [[nodiscard]] std::vector<std::string> notices() const;

private:
  [[nodiscard]] bool sharesFile() const;

  Command command_;
  std::string subject_;
};

}  // namespace heddle
