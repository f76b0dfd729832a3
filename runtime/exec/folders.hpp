#pragma once

#include "runtime/auth/accounts.hpp"
#include "runtime/config/files.hpp"

// Folders that users fill, and the disks that they are on.
namespace heddle {

// A folder that only its user may enter, named for the process that made it.
class PrivateFolder {
public:
  PrivateFolder(const Path& parent, const Account& user);
  PrivateFolder(const PrivateFolder&) = delete;
  PrivateFolder& operator=(const PrivateFolder&) = delete;
  ~PrivateFolder();

  [[nodiscard]] const Path& path() const { return path_; }

private:
  Path path_;
  const Account& user_;
};

// Removes the private folders whose makers have died.
void removeAbandonedFolders(const Path& parent);

// Whatever its depth and permissions. It follows no link and enters no mounted file system.
void emptyFolder(const Path& folder);

// What Heddle leaves free on a disk, unless it is told otherwise.
uint64_t usualReserve(uint64_t diskBytes);

}  // namespace heddle
