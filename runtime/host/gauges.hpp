#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <string>

namespace heddle {

// The traffic through the mailboxes of one kind of actor. Any thread may read it, so it is right
// even for an actor that is stuck.
struct MailboxGauge {
  std::atomic<int64_t> instances = 0;
  std::atomic<int64_t> waiting = 0;
  std::atomic<uint64_t> handled = 0;
  std::atomic<uint64_t> busyNanos = 0;
};

// By the actor's name, up to any hyphen. No entry is added once the actors run.
using MailboxGauges = std::map<std::string, MailboxGauge, std::less<>>;

}  // namespace heddle
