#include "actors/manager/state/journal.hpp"

#include "actors/codec/gather.hpp"
#include "actors/model/error.hpp"
#include "actors/model/limits.hpp"

namespace heddle::manager {
namespace {

// Bounds what gathers behind a store that has stopped answering.
constexpr int kStallTicks = 60;

}  // namespace

void Journal::erase(const std::string& key) {
  change(key, [](auto out) { out.setErase(); });
}

void Journal::erasePrefix(const std::string& prefix) {
  change(prefix, [](auto out) { out.setErasePrefix(); });
}

void Journal::keepInput(const std::string& name) {
  change(name, [](auto out) { out.setKeepInput(); });
}

void Journal::eraseInput(const std::string& name) {
  change(name, [](auto out) { out.setEraseInput(); });
}

void Journal::read(const std::string& from, const std::string& until, PageReader use) {
  next_.reads.push_back(Owned<wire::Read>::build([&](auto out) {
    out.setKey(from);
    out.setUntil(until);
    out.setLimit(limits::kPageItems);
  }));
  next_.readers.push_back(std::move(use));
}

void Journal::readLines(const std::string& input, uint32_t from, PageReader use) {
  next_.reads.push_back(Owned<wire::Read>::build([&](auto out) {
    out.setKey(input);
    out.setLinesFrom(from);
    out.setLimit(limits::kPageItems);
  }));
  next_.readers.push_back(std::move(use));
}

void Journal::ifCommitFails(FailureListener listener) {
  next_.failureListeners.push_back(std::move(listener));
}

Journal::Group* Journal::latestWrites() {
  if (!next_.changes.empty()) {
    return &next_;
  }
  return inFlight_ && !inFlight_->changes.empty() ? &*inFlight_ : nullptr;
}

void Journal::whenStored(std::function<void()> then) {
  if (Group* group = latestWrites()) {
    group->whenStored.push_back(std::move(then));
  } else {
    then();
  }
}

void Journal::transmit(Address to, Message message) {
  if (Group* group = latestWrites()) {
    group->held.emplace_back(to, std::move(message));
    group->heldFor.insert(to);
  } else {
    context_.transmit(to, std::move(message));
  }
}

void Journal::transmitEarly(Address to, Message message) {
  if (next_.heldFor.contains(to)) {
    next_.held.emplace_back(to, std::move(message));
  } else if (inFlight_ && inFlight_->heldFor.contains(to)) {
    inFlight_->held.emplace_back(to, std::move(message));
  } else {
    context_.transmit(to, std::move(message));
  }
}

void Journal::submit() {
  if (inFlight_ || (next_.changes.empty() && next_.reads.empty() && !asksForRoom_)) {
    return;
  }
  asksForRoom_ = false;
  size_t extraWords = 16;
  for (const auto& read : next_.reads) {
    extraWords += read.words().size();
  }
  context_.transmit(Address::kStore,
                    gather<wire::Message>(next_.changes, extraWords, [&](Draft out) {
                      auto request = out.initStoreRequest();
                      request.setEpoch(epoch_);
                      copyInto(request.initReads(next_.reads.size()), next_.reads);
                      return request.initChanges(next_.changes.size());
                    }));
  inFlight_ = std::exchange(next_, {});
  ticksInFlight_ = 0;
  submittedAt_ = context_.now();
}

void Journal::onReply(wire::StoreReply::Reader reply) {
  if (!inFlight_) {
    return;
  }
  Group done = std::move(*inFlight_);
  inFlight_.reset();
  if (reply.hasError()) {
    for (const Group* group : {&done, &next_}) {
      for (const auto& listener : group->failureListeners) {
        listener(str(reply.getError()));
      }
    }
    throw Error(ErrorCode::kStoreFailed, "{}", view(reply.getError()));
  }
  shortage_ = view(reply.getShortage());
  if (!done.changes.empty()) {
    commits_.add(std::max(context_.now(), submittedAt_) - submittedAt_);
  }
  for (auto& [to, message] : done.held) {
    context_.transmit(to, std::move(message));
  }
  for (const auto& then : done.whenStored) {
    then();
  }
  for (unsigned index = 0; index < done.readers.size(); ++index) {
    done.readers[index](reply.getPages()[index]);
  }
}

void Journal::tick() {
  asksForRoom_ = !shortage_.empty();
  if (inFlight_ && ++ticksInFlight_ > kStallTicks) {
    throw Error(ErrorCode::kStoreFailed, "the store has not answered for {} seconds", kStallTicks);
  }
}

}  // namespace heddle::manager
