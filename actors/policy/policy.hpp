#pragma once

#include <map>

#include "actors/model/owned.hpp"
#include "actors/model/resources.hpp"
#include "schema/config.capnp.h"

namespace heddle {

using QueueSettings = Owned<wire::Queue>;

// "root" for the root, whose path is empty.
std::string queueName(std::string_view path);
std::string withoutRoot(std::string_view path);
std::string parentOf(std::string_view path);

// How a key of this queue is written in the configuration.
std::string settingName(std::string_view path, std::string_view key);

bool isQueuePath(std::string_view path);

// The configured queues, and the rules that need no knowledge of what is running.
class Policy {
public:
  explicit Policy(wire::Policy::Reader settings);

  [[nodiscard]] wire::Policy::Reader settings() const { return *settings_; }
  [[nodiscard]] const std::map<std::string, QueueSettings>& queues() const { return queues_; }
  [[nodiscard]] bool isConfigured(const std::string& path) const { return queues_.contains(path); }

  // Throws Error unless the queues form a tree and every number is one that the scheduler can use.
  // The configuration reader says far more about a mistake; this guards against other senders.
  void requireSound() const;

  // A queue that is not configured was made on demand, and inherits its nearest ancestor's
  // settings.
  [[nodiscard]] QueueSettings queue(const std::string& path) const;

  // Raised to the smallest size, and rounded. Throws Error if that is not a size, or is too large.
  [[nodiscard]] Resources normalise(wire::Queue::Reader queue, Resources size) const;

  // The label that was asked for, or the queue's default. Throws Error if the queue may not use it.
  [[nodiscard]] static std::string labelFor(wire::Queue::Reader queue, std::string_view asked);

  // The size with no cores, if only memory is scheduled.
  [[nodiscard]] Resources counted(Resources size) const;

  // Throws Error if `wanted` is more than this queue, or one above it, may ever use of `total`.
  void requireWithinMax(const std::string& path, std::string_view label, const Resources& wanted,
                        const Resources& total) const;

private:
  Owned<wire::Policy> settings_;
  std::map<std::string, QueueSettings> queues_;
};

}  // namespace heddle
