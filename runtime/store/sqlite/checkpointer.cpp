#include "runtime/store/sqlite/checkpointer.hpp"

#include <utility>

#include <fmt/core.h>

namespace heddle {
namespace {

constexpr int kPagesForCheckpoint = 1000;

}  // namespace

Checkpointer::Checkpointer(const Sqlite& file) : file_(file) {
  file_.countLoggedPagesIn(&loggedPages_);
}

Checkpointer::~Checkpointer() {
  file_.countLoggedPagesIn(nullptr);
}

// A copy begins only after a commit that added to the log, so no commit can restart the log while
// it begins. Until version 3.51.3, SQLite could lose pages in that race.
bool Checkpointer::afterCommit() {
  const int pages = std::exchange(loggedPages_, 0);
  if (isCopying() || pages == 0) {
    return false;
  }
  if (const int copied = std::exchange(pagesAtCopy_, 0); copied > 0) {
    const bool isDone = pages <= copied || file_.checkpoint();  // A shorter log has begun again.
    notBeforePages_ = isDone ? 0 : pages + (kPagesForCheckpoint / 4);
    return true;
  }
  if (pages < std::max(kPagesForCheckpoint, notBeforePages_)) {
    return false;
  }
  pagesAtCopy_ = pages;
  beginCopy();
  return true;
}

std::optional<FileState> Checkpointer::takeOutcome() {
  if (!isCopying() || copying_.wait_for(std::chrono::seconds(0)) != std::future_status::ready) {
    return std::nullopt;
  }
  return copying_.get();
}

void Checkpointer::finishCopy() {
  if (isCopying()) {
    copying_.get();
  }
  pagesAtCopy_ = 0;
  notBeforePages_ = 0;
}

void Checkpointer::beginCopy() {
  try {
    if (!second_) {
      Sqlite second(file_.file(), SQLITE_OPEN_READWRITE);
      // The first read opens the log.
      second.run(fmt::format("PRAGMA synchronous = {}; SELECT epoch FROM fence",
                             file_.integer("PRAGMA synchronous")));
      second_.emplace(std::move(second));
    }
    copying_ = std::async(std::launch::async, [this] {
      std::ignore = second_->checkpoint();
      return FileState::of(second_->file());
    });
  } catch (const std::runtime_error&) {  // There is no descriptor or no thread to spare.
    std::ignore = file_.checkpoint();
  }
}

}  // namespace heddle
