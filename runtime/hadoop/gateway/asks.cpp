#include "runtime/hadoop/gateway/asks.hpp"

#include <ranges>
#include <utility>

#include "runtime/hadoop/rpc/exceptions.hpp"

namespace heddle::hadoop {
namespace {

constexpr const char* kAnywhere = "*";
constexpr size_t kLongestLocation = 255;

}  // namespace

void Asks::set(const pb::ResourceRequest& request) {
  if (request.count() < 0 || request.location().size() > kLongestLocation ||
      request.ByteSizeLong() > 2 * limits::kKib) {
    throw javaError(kBadAsk, "an ask has a negative count, or is far too long");
  }
  const Key key{request.priority().value(), request.request_id(), request.location()};
  if (requests_.size() >= limits::kAsksPerApp && !requests_.contains(key)) {
    throw javaError(kBadAsk, fmt::format("a master may have at most {} distinct asks; let like "
                                         "tasks share one",
                                         limits::kAsksPerApp));
  }
  requests_[key] = request;
  changed_.insert(key);
  if (request.count() == 0) {
    dropped_.insert(key);
  } else {
    dropped_.erase(key);
  }
}

void Asks::withdraw(int32_t priority, uint64_t requestId) {
  for (auto entry = requests_.lower_bound({priority, requestId, ""});
       entry != requests_.end() && std::get<0>(entry->first) == priority &&
       std::get<1>(entry->first) == requestId;) {
    changed_.erase(entry->first);
    dropped_.erase(entry->first);
    entry = requests_.erase(entry);
  }
}

std::array<Asks::Key, 3> Asks::keysFor(wire::Container::Reader granted,
                                       wire::NodeSpec::Reader node) {
  const auto at = [&](std::string location) {
    return Key{granted.getPriority(), granted.getRequestId(), std::move(location)};
  };
  return {at(kAnywhere), at("/" + str(node.getRack())), at(str(node.getGateway().getHost()))};
}

bool Asks::take(wire::Container::Reader granted, wire::NodeSpec::Reader node) {
  const auto keys = keysFor(granted, node);
  if (const auto total = requests_.find(keys[0]);
      total == requests_.end() || total->second.count() == 0) {
    return false;
  }
  for (const Key& key : keys) {
    if (const auto found = requests_.find(key); found != requests_.end()) {
      found->second.set_count(std::max(found->second.count() - 1, 0));
    }
  }
  return true;
}

void Asks::takeFromChanged(wire::Container::Reader granted, wire::NodeSpec::Reader node) {
  for (const Key& key : keysFor(granted, node)) {
    if (changed_.contains(key)) {
      requests_.at(key).set_count(std::max(requests_.at(key).count() - 1, 0));
    }
  }
}

void Asks::giveBack(wire::Container::Reader granted, wire::NodeSpec::Reader node) {
  for (const Key& key : keysFor(granted, node)) {
    if (const auto found = requests_.find(key);
        found != requests_.end() && !dropped_.contains(key)) {
      found->second.set_count(std::min(found->second.count(), INT32_MAX - 1) + 1);
      changed_.insert(key);
    }
  }
}

void Asks::markAllChanged() {
  for (const auto& entry : requests_) {
    changed_.insert(entry.first);
  }
}

std::vector<Owned<wire::Ask>> Asks::takeChanged(const Nodes& nodes) {
  std::vector<Owned<wire::Ask>> asks;
  if (changed_.empty()) {
    return asks;
  }
  const Places places(nodes);
  // "*" sorts first, and the scheduler should not see a total before its hosts and racks.
  for (const Key& key : std::views::reverse(changed_)) {
    const pb::ResourceRequest& request = requests_.at(key);
    for (const std::string& place : places.named(request.location())) {
      asks.push_back(Owned<wire::Ask>::build([&](wire::Ask::Builder out) {
        Resources size = fromYarn(request.size());
        size.milliCores = size.milliCores == 0 ? 1000 : size.milliCores;  // As YARN rounds it.
        size.write(out.initSize());
        out.setPriority(request.priority().value());
        out.setRequestId(request.request_id());
        out.setCount(request.count());
        out.setRelax(request.relax());
        out.setLabel(request.label());
        if (request.location().starts_with('/')) {
          out.getLocation().setRack(place);
        } else if (request.location() != kAnywhere) {
          out.getLocation().setHost(place);
        }
      }));
    }
  }
  changed_.clear();
  for (const Key& key : std::exchange(dropped_, {})) {
    requests_.erase(key);
  }
  return asks;
}

Places::Places(const Nodes& nodes) {
  for (const auto& [name, node] : nodes) {
    byHost_[str(node->getSpec().getGateway().getHost())].push_back(name);
  }
}

std::vector<std::string> Places::named(const std::string& location) const {
  const auto found = byHost_.find(location);
  return found != byHost_.end() ? found->second
                                : std::vector{location.substr(location.starts_with('/') ? 1 : 0)};
}

}  // namespace heddle::hadoop
