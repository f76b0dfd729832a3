#include "tests/yarn/scenario.hpp"

#include <absl/strings/str_split.h>

#include "actors/model/error.hpp"
#include "actors/model/message.hpp"
#include "runtime/hadoop/config/load.hpp"
#include "runtime/hadoop/config/xml.hpp"

namespace heddle::testing {
namespace {

using scheduler::kCoresAxis;
using scheduler::kMemoryAxis;

constexpr int64_t kEndlessCores = 100'000;

// A fair scheduler's queue, which `given` has by its path.
struct FairQueue {
  std::string attributes;
  std::string settings;
  std::map<std::string, FairQueue> children;

  [[nodiscard]] std::string content() const {
    std::string xml = settings;
    for (const auto& [name, child] : children) {
      xml += fmt::format(R"(<queue name="{}"{}>{}</queue>)", xmlEscaped(name), child.attributes,
                         child.content());
    }
    return xml;
  }
};

std::string allocationsOf(const Json& queues) {
  FairQueue top;
  for (const auto& entry : queues.items()) {
    FairQueue* queue = &top;
    for (const auto name : absl::StrSplit(entry.key(), '.', absl::SkipEmpty())) {
      queue = &queue->children[std::string(name)];
    }
    for (const auto& element : entry.value().items()) {
      const std::string value = xmlEscaped(element.value());
      if (element.key() == "type") {
        queue->attributes = fmt::format(R"( type="{}")", value);
      } else {
        queue->settings += fmt::format("<{0}>{1}</{0}>", element.key(), value);
      }
    }
  }
  return "<allocations>" + top.content() + "</allocations>";
}

// The files that an operator would have written.
std::vector<ConfigFile> filesOf(const Json& given) {
  const std::string kind = given["scheduler"];
  Json properties = given["conf"];
  properties["yarn.resourcemanager.scheduler.class"] =
      kind == "fair" ? "FairScheduler" : (kind == "fifo" ? "FifoScheduler" : "CapacityScheduler");
  std::string site;
  std::string capacity;
  for (const auto& entry : properties.items()) {
    (entry.key().starts_with("yarn.scheduler.capacity.") ? capacity : site) +=
        fmt::format("<property><name>{}</name><value>{}</value></property>\n",
                    xmlEscaped(entry.key()), xmlEscaped(entry.value()));
  }
  std::vector<ConfigFile> files{
      {"yarn-site.xml", "<configuration>" + site + "</configuration>"},
      {"capacity-scheduler.xml", "<configuration>" + capacity + "</configuration>"}};
  if (kind == "fair") {
    files.push_back({"fair-scheduler.xml", allocationsOf(given["fair_queues"])});
  }
  return files;
}

Resources sizeOf(const Json& item) {
  return {1000 * (item["vcores"].is_null() ? kEndlessCores : item["vcores"].get<int64_t>()),
          item["memory_mb"]};
}

std::string textOr(const Json& value) {
  return value.is_null() ? "" : value.get<std::string>();
}

}  // namespace

Scenario::Scenario(const Json& given) {
  try {
    engine_.emplace(parseConfig(filesOf(given)).settings->getPolicy(), 1, decisions_);
  } catch (const Error& error) {
    refusal = error.what();
    return;
  }
  addNodes(given["nodes"]);
  const std::string check = given["check"];
  for (const Json& app : check == "load" ? Json::array() : given["apps"]) {
    submit(app);
  }
  for (auto& [id, entrant] : entrants_) {
    if (check != "settle" || !entrant.master) {
      sendAsks(entrant);
    }
  }
  engine_->startApps();
  for (const Json& app : check == "load" ? Json::array() : given["apps"]) {
    reserveAsGiven(app);
  }
  if (check == "settle") {
    settle();
  } else if (check.starts_with("preempt")) {
    preempt(check == "preempt_kill");
  }
}

void Scenario::addNodes(const Json& nodes) {
  for (const Json& node : nodes) {
    for (int number = 1; number <= node["count"]; ++number) {
      const std::string name =
          node["name"].get<std::string>() + (node["count"] == 1 ? "" : std::to_string(number));
      engine_->offer(*nodeOffer(
          name, node["rack"], sizeOf(node), textOr(node["label"]),
          node["heartbeats"] == true ? wire::NodeState::RUNNING : wire::NodeState::SUSPECT));
    }
  }
}

void Scenario::submit(const Json& description) {
  Entrant& entrant = entrants_[description["id"]];
  const Policy& policy = engine_->policy();
  const std::string user = description["user"];
  const auto who = identity(wire::Role::USER, user);
  const Json& master = description["am"];
  std::string path;
  try {
    path = routeSubmission(policy, *who, textOr(description["queue"]));
    requireOpenTo(policy, *who, path);
    counts_.requireRoomInCluster(policy, user);
    counts_.requireRoomInQueue(policy, path, user);
    if (!master.is_null()) {
      entrant.master =
          askOf(policy.normalise(*policy.queue(path), sizeOf(master)), 1).with([&](auto out) {
            const auto* node = engine_->ledger().findNode(textOr(master["node"]));
            out.setForMaster(true);
            out.setLabel(node != nullptr ? node->partition->label
                                         : Policy::labelFor(*policy.queue(path), ""));
          });
    }
  } catch (const Error&) {
    return;
  }
  counts_.add(path, user, 1);
  const bool masterRuns = !master.is_null() && master["running"] == true;
  entrant.app = &engine_->admit(*attemptOf(entrants_.size(), user, path).with([&](auto out) {
    out.setStarted(masterRuns || !description["running"].empty());
    if (entrant.master) {
      out.setMaster(*entrant.master);
    }
  }));
  engine_->avoid(*entrant.app, description["blacklist"]);
  if (masterRuns) {
    install(*entrant.app, master, true);
    entrant.master = {};
  } else if (entrant.master) {
    engine_->ask(*entrant.app, *entrant.master);
  }
  for (const Json& running : description["running"]) {
    for (int count = 0; count < running["count"]; ++count) {
      install(*entrant.app, running, false);
    }
  }
  prepareAsks(entrant, description["asks"], *policy.queue(path));
}

void Scenario::install(const scheduler::App& app, const Json& container, bool isMaster) {
  const auto& nodes = engine_->ledger().nodes();
  const Resources size = sizeOf(container);
  const auto roomy = std::ranges::find_if(nodes, [&](const auto& node) {
    return node.partition->label.empty() && scheduler::Vector(size.milliCores, size.memoryMib)
                                                .fitsBeside(node.used, 1, node.capacity);
  });
  engine_->adopt(*Owned<wire::Container>::build([&](auto out) {
    ContainerId{app.id, 1, ++lastContainer_}.write(out.initId());
    out.setNode(container["node"].is_null() ? (roomy == nodes.end() ? nodes.front() : *roomy).name
                                            : textOr(container["node"]));
    size.write(out.initSize());
    out.setPriority(isMaster ? 0 : 1);
    out.setHoldsMaster(isMaster);
  }),
                 0);
}

void Scenario::prepareAsks(Entrant& entrant, const Json& asks, wire::Queue::Reader queue) {
  uint64_t requestId = 0;
  for (const Json& wanted : asks) {
    try {
      const Resources size = engine_->policy().normalise(queue, sizeOf(wanted));
      const std::string label = Policy::labelFor(queue, textOr(wanted["label"]));
      const auto ask = askOf(size, wanted["count"], ++requestId).with([&](auto out) {
        out.setPriority(1);
        out.setLabel(label);
      });
      entrant.firstAskMib = entrant.firstAskMib.value_or(size.memoryMib);
      for (const Json& host : wanted["hosts"]) {
        const auto* node = engine_->ledger().findNode(textOr(host));
        entrant.asks.push_back(onHost(ask, host));
        entrant.asks.push_back(inRack(ask, node == nullptr ? "/default-rack" : node->rack->name));
      }
      entrant.asks.push_back(ask);
    } catch (const Error&) {
      entrant.asksAccepted = false;
    }
  }
}

void Scenario::sendAsks(Entrant& entrant) {
  if (!std::exchange(entrant.asked, true)) {
    for (const auto& ask : entrant.asks) {
      engine_->ask(*entrant.app, *ask);
    }
  }
}

void Scenario::reserveAsGiven(const Json& description) {
  scheduler::App* app = entrants_.at(description["id"]).app;
  uint64_t requestId = 0;
  for (const Json& wanted : description["asks"]) {
    const scheduler::AskKey key{1, ++requestId};
    auto* node = engine_->ledger().findNode(textOr(wanted["reserved_on"]));
    if (node != nullptr && app != nullptr && app->asks.contains(key) &&
        !leafOf(*app->asks.at(key)).hasReserved) {
      auto& hold =
          scheduler::Ledger::beginHold(*app->asks.at(key), reservationKindFor(*app->asks.at(key)));
      scheduler::Ledger::addToHold(hold, *node, 1);
      engine_->ledger().confirm(hold);
    }
  }
}

// A second is one offer from every node. A master asks for the rest once it has its container.
void Scenario::settle() {
  constexpr int kQuietSeconds = 5;
  for (int quiet = 0; quiet < kQuietSeconds; ++quiet) {
    const size_t before = decisions_.placed.size();
    engine_->schedule();
    for (auto& [id, entrant] : entrants_) {
      if (entrant.app != nullptr && !entrant.app->allocations.empty()) {
        sendAsks(entrant);
      }
    }
    quiet = decisions_.placed.size() > before ? 0 : quiet;
    engine_->setTime(engine_->now() + 1000);
  }
}

void Scenario::preempt(bool kill) {
  engine_->preempt();
  selected_ = decisions_.warned;
  if (kill) {
    engine_->setTime(
        static_cast<scheduler::Millis>(engine_->policy().settings().getPreemption().getGraceMs()));
    engine_->killOverdue();
    selected_ = decisions_.preempted;
    for (const ContainerId& id : selected_) {
      engine_->free(id);
    }
  }
}

Json Scenario::measure(const std::string& metric, const std::string& of) {
  if (metric == "config_accepted") {
    return refusal.empty();
  }
  if (!engine_) {
    throw Error("the configuration was refused: {}", refusal);
  }
  if (metric.starts_with("app_") || metric.starts_with("ask_")) {
    return measureApp(metric, of);
  }
  if (metric == "node_free_mb" && engine_->ledger().findNode(of) != nullptr) {
    const auto& node = *engine_->ledger().findNode(of);
    return node.declared[kMemoryAxis] - node.used[kMemoryAxis];
  }
  if (metric == "user_percent_of_queue") {
    return 100 * static_cast<double>(userNamed(of).used[kMemoryAxis]) /
           static_cast<double>(userNamed(of).leaf->guarantee[kMemoryAxis]);
  }
  if (metric == "user_am_limit_mb" && findShare(of) == nullptr) {
    return masterLimit(userNamed(of));
  }
  if (metric == "queue_capacity_percent" && engine_->ledger().nodes().empty()) {
    engine_->offer(*nodeOffer("any", "any", {limits::kMilliCores, limits::kMemoryMib}));
    engine_->startApps();
  }
  if (findShare(of) == nullptr) {
    throw Error("there is no queue {}", of);
  }
  return measureQueue(metric, *findShare(of));
}

Json Scenario::measureApp(const std::string& metric, const std::string& of) {
  const size_t at = of.find('@');
  const Entrant& entrant = entrants_.at(of.substr(0, at));
  if (metric == "app_accepted" || metric == "ask_accepted") {
    return entrant.app != nullptr && (metric == "app_accepted" || entrant.asksAccepted);
  }
  if (metric == "ask_normalised_mb") {
    return entrant.firstAskMib.value();
  }
  if (entrant.app == nullptr) {
    return 0;
  }
  int64_t containers = 0;
  int64_t memory = 0;
  for (const auto* allocation : entrant.app->allocations) {
    containers += at == std::string::npos || allocation->node->name == of.substr(at + 1) ? 1 : 0;
    memory += allocation->request->need[kMemoryAxis];
  }
  const std::map<std::string, int64_t> values{
      {"app_containers", containers},
      {"app_containers_on_node", containers},
      {"app_memory_mb", memory},
      {"app_headroom_mb", engine_->headroomOf(*entrant.app).memoryMib},
      {"app_preempted_containers",
       std::ranges::count(selected_, entrant.app->id, &ContainerId::app)}};
  return values.at(metric);
}

Json Scenario::measureQueue(const std::string& metric, const scheduler::QueueShare& share) const {
  const auto percent = [](const scheduler::Vector& part, const scheduler::Vector& whole) {
    return 100 * static_cast<double>(part[kMemoryAxis]) /
           static_cast<double>(std::max<int64_t>(1, whole[kMemoryAxis]));
  };
  scheduler::UserShare newcomer;
  newcomer.leaf = const_cast<scheduler::QueueShare*>(&share);
  const std::map<std::string, Json> values{
      {"queue_active_apps", share.queue->runningApps},
      {"queue_pending_apps", share.queue->apps - share.queue->runningApps},
      {"queue_am_limit_mb", masterLimit(share)},
      {"user_am_limit_mb", masterLimit(newcomer)},
      {"queue_capacity_percent",
       std::round(1000 * percent(share.guarantee,
                                 (share.parent == nullptr ? share : *share.parent).guarantee)) /
           1000},
      {"queue_fair_share_mb", share.fairShare[kMemoryAxis]},
      {"queue_fair_share_percent", percent(share.fairShare, share.partition->total)},
      {"queue_guarantee_mb", share.guarantee[kMemoryAxis]},
      {"queue_guarantee_vcores", share.guarantee[kCoresAxis] / 1000},
      {"queue_reserved_mb", share.reserved[kMemoryAxis]},
      {"queue_used_mb", share.used[kMemoryAxis]}};
  return values.at(metric);
}

const scheduler::UserShare& Scenario::userNamed(const std::string& name) const {
  for (const auto& [path, queue] : engine_->queues().queues()) {
    if (queue.shares[0]->byUser.contains(name)) {
      return queue.shares[0]->byUser.at(name);
    }
  }
  throw Error("there is no user {}", name);
}

const scheduler::QueueShare* Scenario::findShare(const std::string& path) const {
  const auto& queues = engine_->queues().queues();
  const auto found =
      queues.find(path == "root" ? "" : path.substr(path.starts_with("root.") ? 5 : 0));
  return found == queues.end() ? nullptr : found->second.shares[0].get();
}

}  // namespace heddle::testing
