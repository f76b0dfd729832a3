#pragma once

#include <future>
#include <optional>

#include "runtime/store/sqlite/store_file.hpp"

namespace heddle {

// Copies SQLite's log into the store's file on a thread of its own, so that no commit waits for
// that. The log can begin again only once all of it is copied, so the committing thread then adds
// the few pages that came meanwhile.
class Checkpointer {
public:
  explicit Checkpointer(const Sqlite& file);
  Checkpointer(const Checkpointer&) = delete;
  Checkpointer& operator=(const Checkpointer&) = delete;
  ~Checkpointer();

  // Call it between transactions, and only while the file's name still leads to that file.
  // True if it may have changed the file.
  bool afterCommit();
  // Whether the store's file may be changing.
  [[nodiscard]] bool isCopying() const { return copying_.valid(); }
  // Once for each copy that has ended: how that left the store's file.
  std::optional<FileState> takeOutcome();
  // Waits for the thread, so that the caller may make a checkpoint of its own.
  void finishCopy();

private:
  void beginCopy();

  const Sqlite& file_;
  int loggedPages_ = 0;
  int pagesAtCopy_ = 0;     // From the beginning of a copy until the rest has been added to it.
  int notBeforePages_ = 0;  // After a copy that a reader or a full disk has cut short.
  std::optional<Sqlite> second_;  // Only the thread uses it while that runs.
  std::future<FileState> copying_;
};

}  // namespace heddle
