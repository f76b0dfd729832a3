#include "tests/dialogue/dialogue.hpp"

#include <algorithm>
#include <array>
#include <stdexcept>

#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include "actors/model/text.hpp"
#include "runtime/config/config.hpp"
#include "runtime/config/units.hpp"
#include "runtime/net/frame.hpp"
#include "runtime/sim/summary.hpp"

namespace heddle::dialogue {
namespace {

Parts partsOf(const std::string& command) {
  Parts parts;
  const std::vector<std::string> texts = absl::StrSplit(command, " | ");
  for (const std::string& text : texts) {
    const size_t space = std::min(text.find(' '), text.size());
    parts.push_back({text, text.substr(0, space), text.substr(std::min(space + 1, text.size()))});
  }
  return parts;
}

// Leaves out a report's version, whose value is no promise. Shows the letters of `$text(5000)` as
// "x*5000", and cuts what is still too long to read.
std::string abridged(std::string text) {
  constexpr size_t kLongestLine = 2500;
  constexpr size_t kKept = 100;
  if (const size_t at = text.find(" version="); at != std::string::npos) {
    text.erase(at, text.find(' ', at + 1) - at);
  }
  for (size_t at = 0; (at = text.find("xxxxxxxx", at)) != std::string::npos;) {
    const size_t count = std::min(text.find_first_not_of('x', at), text.size()) - at;
    text.replace(at, count, fmt::format("x*{}", count));
  }
  return text.size() > kLongestLine ? text.substr(0, kKept) + " ..." : text;
}

}  // namespace

Owned<wire::Config> configIn(const Parts& parts) {
  std::string toml;
  for (size_t index = 1; index < parts.size(); ++index) {
    toml += parts[index].text + "\n";
  }
  return Config::parse({"config", toml}).settings;
}

std::vector<std::string> Dialogue::run(const std::string& command) {
  commandAt_ = now_;
  try {
    const std::vector<std::string> together = absl::StrSplit(command, " & ");
    for (const std::string& each : together) {
      obey(each);
    }
    settle();
  } catch (const Error& error) {
    note(fmt::format("throws: {}", error.what()));
  }
  std::vector<std::string> lines;
  for (const auto& [text, at, times] : std::exchange(lines_, {})) {
    lines.push_back((at == 0 ? "" : durationText(std::chrono::milliseconds(at)) + " later, ") +
                    (times == 1 ? "" : fmt::format("{} times, ", times)) + text);
  }
  return lines;
}

void Dialogue::obey(const std::string& command) {
  const Parts parts = partsOf(command);
  const std::string& verb = parts.front().word;
  if (verb == "start") {
    startSubject(*this, parts);
  } else if (!actor) {
    throw std::logic_error("no actor has been started");
  } else if (verb.ends_with('>')) {
    say(verb.substr(0, verb.size() - 1), command.substr(verb.size() + 1));
  } else if (verb == "wait") {
    wait(parts);
  } else {
    onCall(parts);
  }
}

void Dialogue::begin(const ActorFactory& create) {
  ticks_.clear();
  actor = create(*this);
}

void Dialogue::say(const std::string& peer, const std::string& text) {
  const Message message =
      text.starts_with("reload | ")
          ? Message::build([&](Draft out) { out.setReload(*configIn(partsOf(text))); })
          : parse<wire::Message>("(" + text + (text.find('=') == text.npos ? " = void)" : ")"));
  if (message->isOpened()) {
    if (peers.contains(peer)) {
      peers["former-" + peer] = peers.at(peer);
    }
    peers[peer] = takeNext(nextConnection_);
  }
  actor->deliver(peers.at(peer), *withSignedGrant(message));
}

Message Dialogue::withSignedGrant(const Message& message) const {
  return message.with([&](Draft out) {
    const auto sign = [&](wire::Grant::Builder grant) {
      if (view(grant.asReader().getToken()) == "signed") {
        const Owned<wire::Container> container(grant.asReader().getContainer());
        signGrant(issuer.nodeKey(view(container->getNode())), *container, grant);
      }
    };
    if (out.isLaunch()) {
      sign(out.getLaunch().getGrant());
    } else if (out.isForMaster() && out.getForMaster().isLaunch()) {
      sign(out.getForMaster().getLaunch().getGrant());
    }
  });
}

// The peers that it names send a heartbeat before each tick.
void Dialogue::wait(const Parts& parts) {
  const uint64_t end = now_ + parseDuration(parts.front().rest).count();
  while (!ticks_.empty() && *ticks_.begin() <= end) {
    now_ = ticks_.extract(ticks_.begin()).value();
    for (size_t index = 1; index < parts.size(); ++index) {
      actor->deliver(peers.at(parts[index].word),
                     *Message::build([](Draft out) { out.setHeartbeat(); }));
    }
    actor->deliver(Address::kNobody, *Message::build([](Draft out) { out.setTick(); }));
    settle();
  }
  now_ = end;
}

void Dialogue::settle() {
  for (const auto& [address, who] : std::exchange(spawned_, {})) {
    actor->deliver(address, *openedBy(*who));
  }
  actor->settle();
  onSettled();
}

void Dialogue::note(const std::string& text) {
  const std::string line = abridged(text);
  if (const auto same = std::ranges::find(lines_, line, &Line::text); same != lines_.end()) {
    ++same->times;
  } else {
    lines_.push_back({line, now_ - commandAt_, 1});
  }
}

void Dialogue::transmit(Address to, Message message) {
  const auto peer =
      std::ranges::find_if(peers, [&](const auto& each) { return each.second == to; });
  for (const Message& part : unbatch(message)) {
    if (part->isCollectPastUse()) {
      continue;  // It comes every few seconds whatever happens, and would be in every wait.
    }
    note(fmt::format("{}< {}", peer == peers.end() ? "?" : peer->first, sim::summarise(*part)));
    onSend(to, part);
  }
}

Address Dialogue::spawn(std::string name, Owned<wire::Identity> who, ActorFactory /*create*/) {
  note("spawns " + name);
  return peers[name] = spawned_.emplace_back(takeNext(nextChild_), std::move(who)).first;
}

void Dialogue::log(Level level, const std::string& text) {
  constexpr std::array kLevels{"debug", "info", "warning", "error"};
  note(fmt::format("{}: {}", kLevels.at(static_cast<size_t>(level)), text));
}

void Dialogue::exit(int status) {
  note(fmt::format("exits with {}", status));
}

}  // namespace heddle::dialogue
