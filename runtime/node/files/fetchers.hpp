#pragma once

#include <functional>
#include <optional>
#include <string_view>
#include <utility>

#include "runtime/node/files/downloader.hpp"
#include "runtime/node/files/folders.hpp"
#include "runtime/node/files/staging.hpp"

namespace heddle {

// Throws Error unless it names a full path on this machine.
std::string pathOfFileUrl(const std::string& url);

// Sets the fetchers and the copiers of `out`.
void divideFetchers(capnp::List<wire::NodeSettings::Fetcher>::Reader configured,
                    wire::NodeSettings::Builder out);

// Gets the bytes of a shipped file from a command. Whatever that printed would become part of the
// file, so it is kept from the settings and the software that its user has chosen for other work.
// Only the user looks at the source: a shared file system may hide it from root.
class Fetcher {
public:
  // Told what has been fetched so far, it throws if that is too much.
  using SizeCheck = std::function<void(uint64_t bytes)>;
  enum class Shape : uint8_t { kFile, kFolder };  // A folder comes as a tar archive.

  Fetcher(const Staging& staging, Downloader& downloader, wire::ShippedFile::Reader file,
          SizeCheck checkSize)
      : staging_(staging), downloader_(downloader), file_(file), checkSize_(std::move(checkSize)) {}

  // Throws Error.
  Shape fetch(const std::function<void(std::string_view)>& take);

private:
  using Take = std::function<void(std::string_view)>;
  using Configured = capnp::List<wire::NodeSettings::Fetcher>::Reader;

  // Empty if none is for the file's scheme. Throws Error if its URL would become code there.
  [[nodiscard]] std::vector<std::string> commandAmong(Configured configured) const;
  Shape fetchByCopy(std::vector<std::string> command, const Take& take);
  void run(const std::vector<std::string>& arguments, const std::vector<std::string>& environment,
           const Take& take, const std::function<void()>& watch = {}) const;
  [[nodiscard]] bool isFolderToUser(const Path& path) const;
  [[nodiscard]] std::vector<std::string> builtInEnvironment() const;
  std::vector<std::string> configuredEnvironment();

  const Staging& staging_;
  Downloader& downloader_;
  wire::ShippedFile::Reader file_;
  SizeCheck checkSize_;
  std::optional<PrivateFolder> emptyHome_;
};

}  // namespace heddle
