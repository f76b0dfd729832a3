#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "actors/model/ids.hpp"
#include "actors/model/message.hpp"

namespace heddle {

using Note = Owned<wire::Note>;

Note dataNote(std::string_view bytes);

// One end of the channel between a master and a worker. The manager relays posts but may lose any,
// so each end keeps its notes until they are acknowledged, and takes the other's once and in order.
class Channel {
public:
  // `attempt` is a master's own, and zero for a worker, which learns it.
  Channel(ContainerId worker, uint32_t attempt)
      : worker_(worker), attempt_(attempt), isMaster_(attempt != 0) {}

  // Throws Error when too much is unacknowledged.
  void send(Note note);

  // Returns the notes that are new.
  std::vector<wire::Note::Reader> receive(wire::Post::Reader post);

  // Posts may have been lost both ways.
  void reconnected();
  void tick();

  // The next post to send, if there is anything to say.
  std::optional<Message> takePost();

  [[nodiscard]] bool drained() const { return kept_.empty(); }

private:
  ContainerId worker_;
  uint32_t attempt_;
  bool isMaster_;

  std::deque<Note> kept_;
  size_t keptBytes_ = 0;
  uint64_t oldest_ = 0;    // The number of kept_.front().
  size_t inFlight_ = 0;    // So many of kept_ are on their way.
  size_t everPosted_ = 0;  // So many may have arrived.
  int ticksWithoutProgress_ = 0;

  uint64_t expected_ = 0;
  bool owesAcknowledgement_ = false;
  bool wantsResend_ = true;
};

}  // namespace heddle
