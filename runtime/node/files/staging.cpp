#include "runtime/node/files/staging.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include "actors/model/error.hpp"
#include "actors/model/ids.hpp"
#include "actors/model/text.hpp"
#include "runtime/node/files/borrowed_rights.hpp"
#include "runtime/node/files/fetchers.hpp"
#include "runtime/node/files/file_cache.hpp"
#include "runtime/node/health/disks.hpp"
#include "runtime/node/launch/subprocess.hpp"
#include "runtime/os/archive.hpp"
#include "runtime/os/digest.hpp"

namespace heddle {
namespace {

constexpr const char* kSingleFile = "file";
constexpr const char* kFolderMark = "was-folder";  // In an entry, beside its content.
constexpr uint64_t kLeastLinkedBytes = 64 * limits::kMib;

// Some submitters state a file's time only to the second, so that matches too.
void requireModifiedAt(const std::string& path, uint64_t expectedMs) {
  struct stat status{};
  check(stat(path.c_str(), &status), "read " + path);
  const uint64_t second = status.st_mtim.tv_sec * 1000;
  if (expectedMs != second && expectedMs != second + (status.st_mtim.tv_nsec / 1'000'000)) {
    throw Error("it has changed since it was submitted; submit it again");
  }
}

// One shipped file, on its way through the cache.
class FileStager {
public:
  FileStager(const Staging& staging, Downloader& downloader, BorrowedRights& usersRights,
             wire::ShippedFile::Reader file)
      : staging_(staging),
        downloader_(downloader),
        usersRights_(usersRights),
        file_(file),
        user_(staging.container.user),
        capacityBytes_(staging.settings.getCacheMib() * limits::kMib),
        limitBytes_(std::min(capacityBytes_, limits::kShippedBytes)) {}

  // True if it has added to the cache.
  [[nodiscard]] bool run() const {
    return FileCache(staging_.node.cache())
        .use(key(), {.keeps = !file_.getSecret(),
                     .linked = [this](const Path& entry) { return isLinked(entry); },
                     .fill = [this](const Path& entry) { fill(entry); },
                     .take = [this](const Path& entry) { take(entry); }});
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
            "{} {} {} {} {} {}", user_.uid, file_.getUnpack(), file_.getExecutable(),
            file_.getSecret(), file_.getReadOnly(),
            file_.isDigest() ? str(file_.getDigest()) : version + " " + str(file_.getUrl())))
        .hex();
  }

  [[nodiscard]] Fetcher::Shape download(int target) const {
    const auto checkSize = [this](uint64_t bytes) {
      if (bytes > limitBytes_) {
        throw Error("it is larger than the limit of {}{}", bytesText(limitBytes_),
                    limitBytes_ == capacityBytes_ ? "; raise node.cache_size" : "; split it");
      }
    };
    return Fetcher(staging_, downloader_, file_, checkSize).fetch([&](std::string_view chunk) {
      if (!writeAll(target, chunk)) {
        const std::string cause = errnoText();
        throw NodeFault("cannot store it in {}: {}", staging_.node.cache().string(), cause);
      }
    });
  }

  // Otherwise its content is a single file.
  [[nodiscard]] bool holdsTree(const Path& entry) const {
    return file_.getUnpack() || access((entry / kFolderMark).c_str(), F_OK) == 0;
  }

  void fill(const Path& entry) const {
    const Path content = entry / "content";
    const Path fetched = content / kSingleFile;
    makeFolder(content, kPrivateFolder);
    const Fd file = openFile(fetched, O_RDWR | O_CREAT | O_EXCL);
    if (download(file) == Fetcher::Shape::kFolder) {
      openFile(entry / kFolderMark, O_WRONLY | O_CREAT);
    }
    if (file_.isUrl() && file_.getModifiedAt() != 0 && schemeOf(view(file_.getUrl())) == "file") {
      runAs(user_, [this] {
        requireModifiedAt(pathOfFileUrl(str(file_.getUrl())), file_.getModifiedAt());
      });
    }
    check(fchmod(file, file_.getReadOnly()     ? kReadAndRun
                       : file_.getExecutable() ? 0755
                                               : 0644),
          "protect it");
    if (holdsTree(entry)) {
      unlink(fetched.c_str());
    }
    if (user_.uid != geteuid()) {
      check(chown(content.c_str(), user_.uid, user_.gid), "give it to its user");
    }
    if (holdsTree(entry)) {
      unpack(entry, file);
    }
  }

  void unpack(const Path& entry, int archive) const {
    try {
      asUserIn(entry, [&] {
        unpackArchive(archive, limitBytes_);
        if (file_.getReadOnly()) {
          makeReadOnly(".");
        }
      });
    } catch (const Error& error) {
      if (isFullOrFailing(entry)) {  // Checked here, since closing the archive makes room.
        throw NodeFault("{}", error.what());
      }
      throw;
    }
  }

  // The user may not pass through the cache's folder, so enter the entry before dropping rights.
  void asUserIn(const Path& entry, const std::function<void()>& work) const {
    std::filesystem::current_path(entry / "content");
    runAs(user_, work);
  }

  // A link costs nothing, but is safe only to a file that the container's user cannot change,
  // or will not by accident.
  [[nodiscard]] bool isLinked(const Path& entry) const {
    struct stat single{};
    return file_.getReadOnly() || (!holdsTree(entry) && user_.uid != geteuid() &&
                                   stat((entry / "content" / kSingleFile).c_str(), &single) == 0 &&
                                   std::cmp_greater_equal(single.st_size, kLeastLinkedBytes));
  }

  void take(const Path& entry) const {
    const Path single = entry / "content" / kSingleFile;
    const Path target = staging_.destination / str(file_.getName());
    if (holdsTree(entry)) {
      asUserIn(entry, [&] { placeTree(target); });
    } else if (!isLinked(entry) || link(single.c_str(), target.c_str()) < 0) {
      std::filesystem::current_path(entry / "content");
      usersRights_.with([&] { placeOne(std::filesystem::directory_entry(kSingleFile), target); });
    }
  }

  void placeTree(const Path& target) const {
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
  Downloader& downloader_;
  BorrowedRights& usersRights_;
  wire::ShippedFile::Reader file_;
  const Account& user_;
  uint64_t capacityBytes_;
  uint64_t limitBytes_;
};

void stageAll(const Staging& staging) {
  Downloader downloader(staging.node.root, staging.container.err);
  BorrowedRights usersRights(staging.container.user);
  bool added = false;
  for (const auto file : staging.launch.getFiles()) {
    const auto explain = [&](const std::exception& error) {
      return fmt::format("cannot ship {} to {}: {}", view(file.getLabel()),
                         view(staging.launch.getGrant().getContainer().getNode()), error.what());
    };
    try {
      added |= FileStager(staging, downloader, usersRights, file).run();
    } catch (const NodeFault& fault) {
      throw NodeFault("{}", explain(fault));
    } catch (const std::exception& error) {
      throw Error("{}", explain(error));
    }
  }
  if (added) {
    FileCache(staging.node.cache()).trim(staging.settings.getCacheMib() * limits::kMib);
  }
}

}  // namespace

void stageFiles(const Staging& staging) {
  umask(022);
  try {
    stageAll(staging);
  } catch (const NodeFault& fault) {
    // Try once more with an empty cache, which has nothing damaged in it and leaves more room.
    try {
      runAs(staging.container.user, [&] { emptyFolder(staging.destination); });
      FileCache(staging.node.cache()).trim(0);
    } catch (const std::exception&) {
      throw NodeFault("{}", fault.what());
    }
    stageAll(staging);
  }
}

}  // namespace heddle
