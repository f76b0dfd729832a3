#pragma once

#include <optional>

#include <absl/container/flat_hash_set.h>

#include "actors/core/actor.hpp"
#include "actors/manager/snapshot.hpp"
#include "actors/model/durations.hpp"

namespace heddle::manager {

using PageReader = std::function<void(wire::Page::Reader)>;
using FailureListener = std::function<void(const std::string& error)>;

// Persist, then acknowledge. A table changes its rows at once and writes here; whatever the manager
// says to the outside is held until every earlier write has committed. One request is with the
// store at a time, and the next gathers meanwhile, which is the group commit.
class Journal {
public:
  Journal(Context& context, const Snapshot& snapshot)
      : context_(context),
        epoch_(snapshot.epoch),
        writeError_(snapshot.writeError),
        shortage_(snapshot.shortage) {}

  [[nodiscard]] uint32_t epoch() const { return epoch_; }
  // Why this manager can store nothing, if it cannot. It then only answers questions.
  [[nodiscard]] const std::string& writeError() const { return writeError_; }
  // Why the store lives on its reserve, if it does. That is kept for ending work.
  [[nodiscard]] const std::string& shortage() const { return shortage_; }

  template <class Fill>
  void put(const std::string& key, const Fill& fill) {
    change(key, [&](wire::Change::Builder out) { fill(out.initPut()); });
  }
  void erase(const std::string& key);
  void erasePrefix(const std::string& prefix);
  void keepInput(const std::string& name);
  void eraseInput(const std::string& name);

  // A read sees every earlier write.
  void read(const std::string& from, const std::string& until, PageReader use);
  void readLines(const std::string& input, uint32_t from, PageReader use);

  // Called, in place of sending what was held, if the writes so far cannot be stored.
  void ifCommitFails(FailureListener listener);

  // Called once the writes so far have been stored, which may be at once.
  void whenStored(std::function<void()> then);

  void transmit(Address to, Message message);
  // For what depends on no write. It waits only for earlier messages to the same peer.
  void transmitEarly(Address to, Message message);
  void submit();

  // Both throw once the store has failed or stalled: memory is then ahead of it, and must be
  // rebuilt.
  void onReply(wire::StoreReply::Reader reply);
  void tick();

  // How many changes have yet to be committed.
  [[nodiscard]] size_t unstored() const {
    return next_.changes.size() + (inFlight_ ? inFlight_->changes.size() : 0);
  }
  [[nodiscard]] const Durations& commits() const { return commits_; }

private:
  struct Group {
    std::vector<Owned<wire::Change>> changes;
    std::vector<Owned<wire::Read>> reads;
    std::vector<PageReader> readers;
    std::vector<FailureListener> failureListeners;
    std::vector<std::pair<Address, Message>> held;
    absl::flat_hash_set<Address> heldFor;
    std::vector<std::function<void()>> whenStored;
  };

  // The last that has changes, if any.
  Group* latestWrites();

  template <class Fill>
  void change(const std::string& key, const Fill& fill) {
    next_.changes.push_back(Owned<wire::Change>::build([&](auto out) {
      out.setKey(key);
      fill(out);
    }));
  }

  Context& context_;
  uint32_t epoch_;
  std::string writeError_;
  std::string shortage_;
  bool asksForRoom_ =
      false;  // A request is due, even an empty one, to learn if a shortage is over.
  Group next_;
  std::optional<Group> inFlight_;
  int ticksInFlight_ = 0;
  uint64_t submittedAt_ = 0;
  Durations commits_;
};

}  // namespace heddle::manager
