#pragma once

#include <chrono>
#include <map>
#include <set>
#include <string>

#include "actors/policy/shared_limit.hpp"
#include "runtime/store/inputs.hpp"

namespace heddle {

// Shares the manager's room for shipped files and batches' lines between users. A file is *in use*
// while it arrives, or a submission or an application has it. Otherwise it is a *spare* copy, which
// is deleted before anyone is refused.
//
// The store's thread deletes inputs unseen, so the amounts here may be too high. They are counted
// again from the disk before they refuse anyone.
class UploadSpace {
public:
  // `copies` is the folder of files that are named for their digest and their user.
  UploadSpace(Path copies, const Inputs& inputs) : copies_(std::move(copies)), inputs_(inputs) {}

  // Zero: all of the disk but its reserve.
  void setLimit(uint64_t bytes) { setting_ = static_cast<int64_t>(bytes); }

  // Makes room for so many more bytes of this user's, or throws Error.
  void require(const std::string& user, uint64_t bytes);
  void add(const std::string& user, uint64_t bytes);
  // A file among the copies that is still arriving, and whose name does not say whose it is.
  void addDraft(const Path& draft, const std::string& user) { drafts_[draft] = user; }

  // Deletes spare copies that have not been used for a day, and any past the usual total.
  void trim();

private:
  struct Spare {
    Path path;
    int64_t bytes = 0;
  };

  void count();
  // Oldest first, of the user who has the most.
  void dropSparesPast(int64_t bytes);
  // For files in use, if all spare copies stayed.
  [[nodiscard]] int64_t limitBesideSpares() const;
  [[noreturn]] void refuse(const std::string& user, int64_t bytes, int64_t limit) const;

  Path copies_;
  const Inputs& inputs_;
  int64_t setting_ = 0;
  SharedLimit inUse_;
  SharedLimit spareBytes_;
  std::map<std::string, std::multimap<time_t, Spare>> spares_;  // By user and last use.
  std::map<Path, std::string> drafts_;
  bool counted_ = false;
  // Counting reads every file's size, so those whom it has just refused do not cause another.
  std::set<std::string> refused_;
  std::chrono::steady_clock::time_point refusalsStandUntil_;
};

}  // namespace heddle
