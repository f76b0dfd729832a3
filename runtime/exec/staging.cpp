#include "runtime/exec/staging.hpp"

#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <absl/strings/str_replace.h>
#include <kj/encoding.h>

#include "actors/appmaster/batch_command.hpp"
#include "actors/manager/keys.hpp"
#include "actors/model/error.hpp"
#include "actors/model/text.hpp"
#include "runtime/exec/archive.hpp"
#include "runtime/exec/digest.hpp"
#include "runtime/exec/file_cache.hpp"
#include "runtime/exec/subprocess.hpp"

namespace heddle {
namespace {

constexpr const char* kLoneFile = "file";
constexpr mode_t kReadAndRun = 0555;
constexpr uint64_t kLeastLinkedBytes = 64 * limits::kMib;

// A URL may hold a secret, and arguments are public. The file lasts as long as this process.
std::string curlConfig(const std::string& url) {
  const int file = check(memfd_create("url", 0), "pass the URL on");
  const std::string quoted =
      absl::StrReplaceAll(url, {{"\\", "\\\\"}, {"\"", "\\\""}, {"\n", "\\n"}, {"\r", "\\r"}});
  if (!writeAll(file, fmt::format("url = \"{}\"\n", quoted))) {
    throwSystemError("pass the URL on");
  }
  return fmt::format("/proc/self/fd/{}", file);
}

std::string pathOfFileUrl(const std::string& url) {
  std::string path = url.substr(url.find(':') + 1);
  for (const std::string_view host : {"///", "//localhost/"}) {
    path.erase(0, path.starts_with(host) ? host.size() - 1 : 0);
  }
  if (!path.starts_with('/') || path.starts_with("//")) {
    throw Error("a file: URL names a full path on the node; write it like file:///data/input");
  }
  return kj::decodeUriComponent(kj::StringPtr(path.c_str())).cStr();
}

// Some programs know the time only to the second.
void requireModifiedAt(const std::string& path, uint64_t expectedMs) {
  struct stat status{};
  check(stat(path.c_str(), &status), "read " + path);
  const uint64_t second = status.st_mtim.tv_sec * 1000;
  if (expectedMs != second && expectedMs != second + (status.st_mtim.tv_nsec / 1'000'000)) {
    throw Error("it has changed since it was submitted; submit it again");
  }
}

bool isLocalFolder(wire::ShippedFile::Reader file) {
  std::error_code unknown;
  return file.isUrl() && schemeOf(view(file.getUrl())) == "file" &&
         std::filesystem::is_directory(pathOfFileUrl(str(file.getUrl())), unknown);
}

void makeReadOnly(const Path& folder) {
  for (const auto& item : std::filesystem::recursive_directory_iterator(folder)) {
    if (is_regular_file(item.symlink_status())) {
      chmod(item.path().c_str(), kReadAndRun);
    }
  }
}

std::vector<std::string> builtInFetcher(const std::string& scheme, const std::string& url) {
  if (scheme == "http" || scheme == "https") {
    return {
        "curl",         "--silent",  "--show-error",  "--fail",
        "--location",   "--globoff", "--proto-redir", scheme == "https" ? "=https" : "=http,https",
        "--speed-time", "60",        "--config",      curlConfig(url)};
  }
  if (scheme != "file") {
    throw Error("this node has no command for {0}: URLs; set node.fetch.{0}", scheme);
  }
  return {"cat", pathOfFileUrl(url)};
}

// One shipped file, on its way through the cache.
class Delivery {
public:
  Delivery(const Staging& staging, wire::ShippedFile::Reader file)
      : staging_(staging),
        file_(file),
        isFolder_(file.getReadOnly() && isLocalFolder(file)),
        unpacks_(isFolder_ || file.getUnpack()),
        user_(staging.container.user),
        capacityBytes_(staging.settings.getCacheMib() * limits::kMib),
        limitBytes_(std::min(capacityBytes_, limits::kShippedBytes)) {}

  // True if it has added to the cache.
  [[nodiscard]] bool run() const {
    return FileCache(staging_.node.cache())
        .use(
            key(), !file_.getSecret(), [this](const Path& entry) { fill(entry); },
            [this](const Path& entry) { take(entry); });
  }

private:
  // Users share nothing. What is behind a URL may change, so each application fetches its own,
  // unless it says which version it means.
  [[nodiscard]] std::string key() const {
    const AppId app = ContainerId::of(staging_.launch.getGrant().getContainer()).app;
    const std::string version =
        file_.getModifiedAt() != 0 ? std::to_string(file_.getModifiedAt()) : app.text();
    return Digest()
        .add(fmt::format(
            "{} {} {} {} {} {}", user_.uid, unpacks_, file_.getExecutable(), file_.getSecret(),
            file_.getReadOnly(),
            file_.isDigest() ? str(file_.getDigest()) : version + " " + str(file_.getUrl())))
        .hex();
  }

  // A command that writes the file to its stdout.
  [[nodiscard]] Start fetcher() const {
    const int err = staging_.container.err;
    if (file_.isDigest()) {
      const std::string name =
          keys::shippedFile(view(staging_.launch.getInput()), view(file_.getDigest()));
      return {{{"/proc/self/exe", "download", staging_.node.root},
               {fmt::format("{}={}", kDownloadVariable, name)},
               "/"},
              ownAccount(),
              -1,
              err};
    }
    const std::string url = str(file_.getUrl());
    Command command{{}, staging_.container.command.environment, staging_.destination};
    for (const auto configured : staging_.settings.getFetchers()) {
      if (!isFolder_ && view(configured.getScheme()) == schemeOf(url)) {
        command.arguments = withLine(strings(configured.getCommand()), url);
        return {command, user_, -1, err, staging_.container.entrance};
      }
    }
    command.arguments =
        isFolder_ ? std::vector<std::string>{"tar", "-chf", "-", "-C", pathOfFileUrl(url), "."}
                  : builtInFetcher(schemeOf(url), url);
    command.environment.push_back(basicEnvironment(user_).front());
    return {command, user_, -1, err, staging_.container.entrance};
  }

  void download(int target) const {
    uint64_t bytes = 0;
    const Start start = fetcher();
    const Exit exit = runTool(start, [&](std::string_view chunk) {
      bytes += chunk.size();
      if (bytes > limitBytes_) {
        throw Error("it is larger than the limit of {}{}", bytesText(limitBytes_),
                    limitBytes_ == capacityBytes_ ? "; raise node.cache_size" : "; split it");
      }
      if (!writeAll(target, chunk)) {
        throwSystemError("store it in " + staging_.node.cache().string());
      }
    });
    if (!exit.succeeded()) {
      throw Error("{} {}; its stderr says why",
                  file_.isDigest() ? "the download" : start.command.arguments.front(), exit.text());
    }
  }

  void fill(const Path& entry) const {
    const Path content = entry / "content";
    const Path fetched = unpacks_ ? entry / "archive" : content / kLoneFile;
    makeFolder(content, kPrivateFolder);
    const Fd file = openFile(fetched, O_RDWR | O_CREAT | O_EXCL);
    download(file);
    if (file_.isUrl() && file_.getModifiedAt() != 0 && schemeOf(view(file_.getUrl())) == "file") {
      runAs(user_, [this] {
        requireModifiedAt(pathOfFileUrl(str(file_.getUrl())), file_.getModifiedAt());
      });
    }
    check(fchmod(file, file_.getReadOnly()     ? kReadAndRun
                       : file_.getExecutable() ? 0755
                                               : 0644),
          "protect it");
    if (user_.uid != geteuid()) {
      check(chown(content.c_str(), user_.uid, user_.gid), "give it to its user");
    }
    if (unpacks_) {
      unlink(fetched.c_str());
      asUserIn(entry, [&] {
        unpackArchive(file, limitBytes_);
        if (file_.getReadOnly()) {
          makeReadOnly(".");
        }
      });
    }
  }

  // The user has no path to the cache, so the way in is the current folder.
  void asUserIn(const Path& entry, const std::function<void()>& work) const {
    std::filesystem::current_path(entry / "content");
    runAs(user_, work);
  }

  // A link costs nothing, but is safe only to a file that the container's user cannot change,
  // or will not by accident.
  void take(const Path& entry) const {
    const Path lone = entry / "content" / kLoneFile;
    const Path target = staging_.destination / str(file_.getName());
    const bool linked =
        !unpacks_ &&
        (file_.getReadOnly() ||
         (user_.uid != geteuid() && std::filesystem::file_size(lone) >= kLeastLinkedBytes)) &&
        link(lone.c_str(), target.c_str()) == 0;
    if (!linked) {
      asUserIn(entry, [this] { place(); });
    }
  }

  void place() const {
    const Path target = staging_.destination / str(file_.getName());
    if (!unpacks_) {
      placeOne(std::filesystem::directory_entry(kLoneFile), target);
      return;
    }
    placeOne(std::filesystem::directory_entry("."), target);
    for (const auto& item : std::filesystem::recursive_directory_iterator(".")) {
      placeOne(item, target / item.path());
    }
  }

  void placeOne(const std::filesystem::directory_entry& item, const Path& target) const {
    const auto there = std::filesystem::symlink_status(target);
    if (exists(there) && (!is_directory(there) || !is_directory(item.symlink_status()))) {
      throw Error("'{}' comes from another shipped file too; put #NAME after one of them",
                  target.filename().string());
    }
    if (item.is_symlink()) {
      std::filesystem::copy_symlink(item, target);
    } else if (item.is_directory()) {
      std::filesystem::create_directory(target);
    } else if (!file_.getReadOnly() || link(item.path().c_str(), target.c_str()) < 0) {
      std::filesystem::copy_file(item, target);
      std::filesystem::last_write_time(target, item.last_write_time());
    }
  }

  const Staging& staging_;
  wire::ShippedFile::Reader file_;
  bool isFolder_;  // It travels as an archive.
  bool unpacks_;
  const Account& user_;
  uint64_t capacityBytes_;
  uint64_t limitBytes_;
};

}  // namespace

void stageFiles(const Staging& staging) {
  umask(022);
  bool added = false;
  for (const auto file : staging.launch.getFiles()) {
    try {
      added |= Delivery(staging, file).run();
    } catch (const std::exception& error) {
      throw Error("cannot ship {} to {}: {}", view(file.getLabel()),
                  view(staging.launch.getGrant().getContainer().getNode()), error.what());
    }
  }
  if (added) {
    FileCache(staging.node.cache()).trim(staging.settings.getCacheMib() * limits::kMib);
  }
}

}  // namespace heddle
