#pragma once

#include "runtime/node/files/folders.hpp"
#include "runtime/node/files/staging.hpp"

namespace heddle {

// Throws Error unless it names a full path on this machine.
std::string pathOfFileUrl(const std::string& url);

// A command that writes a shipped file to its stdout. Whatever it printed would become part of the
// file, so it is kept from the settings and the software that its user has chosen for other work.
class Fetcher {
public:
  // A folder travels as an archive. Throws Error.
  Fetcher(const Staging& staging, wire::ShippedFile::Reader file, bool isFolder);

  [[nodiscard]] ProcessSpec process() const;

private:
  [[nodiscard]] std::vector<std::string> builtInEnvironment() const;
  std::vector<std::string> configuredEnvironment();

  const Staging& staging_;
  bool fromManager_;
  Command command_;
  std::optional<PrivateFolder> emptyHome_;
};

}  // namespace heddle
