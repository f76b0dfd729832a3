#pragma once

#include "runtime/os/accounts.hpp"
#include "runtime/os/files.hpp"

// Folders that users fill, and the disks that they are on.
namespace heddle {

// A folder that only its user may enter, named for the process that made it.
class PrivateFolder {
public:
  PrivateFolder(const Path& parent, Account user);
  PrivateFolder(const PrivateFolder&) = delete;
  PrivateFolder& operator=(const PrivateFolder&) = delete;
  ~PrivateFolder();

  // If it is as good as new, gives it a new name. That costs a fraction of making another.
  [[nodiscard]] bool renew();

  [[nodiscard]] const Path& path() const { return path_; }
  [[nodiscard]] uid_t owner() const { return user_.uid; }

private:
  Path path_;
  Account user_;
};

// Removes the private folders whose makers have died.
void removeAbandonedFolders(const Path& parent);

// Whatever its depth and permissions. It follows no link and enters no mounted file system.
void emptyFolder(const Path& folder);

// What Heddle leaves free on a disk, unless it is told otherwise.
uint64_t usualReserve(uint64_t diskBytes);

// In case somebody has tidied it away. A failure shows when the folder is next used.
void remakeWorkFolder(const Path& work);

}  // namespace heddle
