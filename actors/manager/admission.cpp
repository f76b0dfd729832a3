#include "actors/manager/admission.hpp"

#include <limits>

#include "actors/appmaster/batch_command.hpp"
#include "actors/model/error.hpp"

namespace heddle::manager {
namespace {

constexpr int64_t kCore = 1000;
constexpr int64_t kDefaultMibPerCore = 1024;

void checkBatch(wire::BatchSpec::Reader batch, wire::Command::Reader command) {
  if (batch.getTasks() == 0 || batch.getTasks() > limits::kTasks) {
    throw Error("a batch has from 1 to {} tasks, not {}", limits::kTasks, batch.getTasks());
  }
  if (batch.getFirstTask() > std::numeric_limits<uint32_t>::max() - batch.getTasks()) {
    throw Error("task numbers must stay below {}", std::numeric_limits<uint32_t>::max());
  }
  if (batch.getRetries() > limits::kRetries) {
    throw Error("a task may have at most {} retries", limits::kRetries);
  }
  if (batch.getEachLine() && countPlaceholders(Command::from(command)) > limits::kPlaceholders) {
    throw Error("a command may hold '{{}}' at most {} times", limits::kPlaceholders);
  }
}

void checkShape(wire::AppSpec::Reader spec) {
  const auto master = spec.getMaster();
  if (sizeInBytes(spec) > limits::kSpecBytes) {
    throw Error(
        "the command and its environment exceed {} MiB; put long lists in a file and use "
        "--each-line",
        limits::kSpecBytes / limits::kMib);
  }
  if (spec.getName().size() > limits::kNameBytes) {
    throw Error("the name is longer than {} bytes; choose a shorter one", limits::kNameBytes);
  }
  if (spec.getMaxAttempts() == 0 || spec.getMaxAttempts() > limits::kAttempts) {
    throw Error("an application has from 1 to {} attempts", limits::kAttempts);
  }
  if (!master.isBatch() && !master.isManaged() && !master.isUnmanaged()) {
    throw Error("this manager does not know that kind of master; upgrade it");
  }
  if (!master.isUnmanaged() && spec.getCommand().getArguments().size() == 0) {
    throw Error("there is no command to run");
  }
  if (master.isBatch()) {
    checkBatch(master.getBatch(), spec.getCommand());
  }
  if (const auto queue = view(spec.getQueue()); !queue.empty() && queue != "default") {
    throw Error("there is no queue named '{}'; the only queue is 'default'", queue);
  }
}

// The capacities of the nodes that would take this user's work.
std::set<Resources> capacitiesFor(const Cluster& cluster, const std::string& user) {
  std::set<Resources> capacities;
  std::string_view owner;
  for (const auto& [name, node] : cluster.nodes) {
    if (!node.gone()) {
      owner = view(node.spec->getOnlyUser());
      if (owner.empty() || owner == user) {
        capacities.insert(Resources::from(node.spec->getCapacity()));
      }
    }
  }
  if (capacities.empty() && owner.empty()) {
    throw Error("the cluster has no running node; start one with 'heddle up' or 'heddle node'");
  }
  if (capacities.empty()) {
    throw Error("no node can run work as {}; submit as {}, or run a node as root", user, owner);
  }
  return capacities;
}

Resources settleSize(Resources size, const std::set<Resources>& capacities) {
  if (size.milliCores == 0) {
    size.milliCores = kCore;
  }
  if (size.memoryMib == 0 && Resources{size.milliCores, 1}.isValidSize()) {
    size.memoryMib = size.milliCores * kDefaultMibPerCore / kCore;
    for (const Resources& node : capacities) {
      size.memoryMib = std::min(size.memoryMib, size.milliCores * node.memoryMib / node.milliCores);
    }
    size.memoryMib = std::max<int64_t>(size.memoryMib, 1);
  }
  if (!size.isValidSize()) {
    throw Error("{} is not a size that a container can have", size.text());
  }
  if (std::ranges::none_of(capacities, [&](const Resources& node) { return size.fitsIn(node); })) {
    throw Error(
        "no node is large enough for {}: the largest has {}; ask for less with --cores and "
        "--memory",
        size.text(), capacities.rbegin()->text());
  }
  return size;
}

}  // namespace

Owned<wire::AppSpec> admit(const Cluster& cluster, const std::string& user,
                           wire::AppSpec::Reader spec) {
  checkShape(spec);
  const auto capacities = capacitiesFor(cluster, user);
  return Owned<wire::AppSpec>(spec).with([&](wire::AppSpec::Builder out) {
    out.setQueue("default");
    if (!spec.getMaster().isUnmanaged()) {
      settleSize(Resources::from(spec.getSize()), capacities).write(out.initSize());
    }
    if (spec.getMaster().isBatch()) {
      out.setKeepContainers(true);
    }
    if (spec.getName().size() == 0 && spec.getCommand().getArguments().size() > 0) {
      const auto program = view(spec.getCommand().getArguments()[0]);
      out.setName(
          std::string(program.substr(program.rfind('/') + 1).substr(0, limits::kNameBytes)));
    }
  });
}

}  // namespace heddle::manager
