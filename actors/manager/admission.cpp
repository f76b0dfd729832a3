#include "actors/manager/admission.hpp"

#include <limits>

#include "actors/model/error.hpp"
#include "actors/model/store_keys.hpp"
#include "actors/model/text.hpp"
#include "actors/policy/amounts.hpp"
#include "actors/policy/task_command.hpp"

namespace heddle::manager {
namespace {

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

void checkConstraints(wire::AppSpec::Reader spec) {
  const auto constraints = spec.getConstraints();
  if (std::max({constraints.getHosts().size(), constraints.getRacks().size(),
                constraints.getAvoid().size(), spec.getAfter().size()}) > limits::kPlacesNamed ||
      constraints.getGroup().getName().size() > limits::kNameBytes) {
    throw Error("a list of hosts, racks or applications may have at most {} entries",
                limits::kPlacesNamed);
  }
  if (constraints.getGang() && spec.getMaster().isBatch() &&
      spec.getMaster().getBatch().getTasks() > limits::kGangSize) {
    throw Error("a gang may have at most {} tasks; use fewer and larger ones", limits::kGangSize);
  }
  if (spec.getMaster().isUnmanaged() && spec.getAfter().size() > 0) {
    throw Error(
        "an unmanaged master starts at once; wait for the other applications before submitting it");
  }
}

void checkFiles(capnp::List<wire::ShippedFile>::Reader files) {
  constexpr size_t kLongestFileName = 255;
  if (files.size() > limits::kShippedFiles) {
    throw Error("at most {} files can be shipped; pack them, and use --archive",
                limits::kShippedFiles);
  }
  std::set<std::string_view> names;
  for (const auto file : files) {
    const auto name = view(file.getName());
    if (file.isDigest() ? !keys::isDigest(view(file.getDigest()))
                        : !file.isUrl() || schemeOf(view(file.getUrl())).empty()) {
      throw Error("a shipped file needs a SHA-256 digest or a URL");
    }
    if (name.empty() && file.getUnpack()) {
      continue;
    }
    if (name.empty() || name == "." || name == ".." || name.find('/') != name.npos ||
        name.size() > kLongestFileName) {
      throw Error("'{}' cannot name a shipped file; put a plain name after it, like #data.bin",
                  name);
    }
    if (!names.insert(name).second) {
      throw Error("two shipped files are named '{}'; rename one by putting #NAME after it", name);
    }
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
  const auto tags = strings(spec.getTags());
  if (tags.size() > limits::kTags || spec.getType().size() > limits::kNameBytes ||
      std::ranges::any_of(tags, [](const auto& tag) { return tag.size() > limits::kNameBytes; })) {
    throw Error("an application has one type and at most {} tags, of up to {} bytes each",
                limits::kTags, limits::kNameBytes);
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
  checkConstraints(spec);
  checkFiles(spec.getFiles());
}

std::vector<const Node*> nodesFor(const Cluster& cluster, const std::string& user,
                                  std::string_view label) {
  std::vector<const Node*> nodes;
  std::string_view owner;
  std::set<std::string_view> labels;
  for (const auto& [name, node] : cluster.nodes().all()) {
    const auto spec = *node.spec;
    if (!node.gone() && *labels.insert(view(spec.getLabel())).first == label) {
      owner = view(spec.getOnlyUser());
      if (owner.empty() || owner == user) {
        nodes.push_back(&node);
      }
    }
  }
  if (labels.empty()) {
    throw Error("the cluster has no running node; start one with 'heddle up' or 'heddle node'");
  }
  if (!labels.contains(label)) {
    labels.erase("");
    throw Error("{}{}",
                label.empty() ? "every node has a label, so name one with --label"
                              : fmt::format("no node has the label '{}'", label),
                labels.empty() ? "; leave --label out" : choices({labels.begin(), labels.end()}));
  }
  if (nodes.empty()) {
    throw Error("no node can run work as {}; submit as {}, or run a node as root", user, owner);
  }
  return nodes;
}

Resources withDefaults(const Resources& size, const std::vector<const Node*>& nodes) {
  const auto on = [&](const Node* node) {
    return heddle::withDefaults(size, Resources::from(node->spec->getCapacity()));
  };
  return on(*std::ranges::min_element(nodes, {}, on));
}

// Leaves the nodes that the constraints allow.
void narrow(std::vector<const Node*>& nodes, wire::Constraints::Reader constraints) {
  const auto asSet = [](auto names) {
    const auto all = strings(names);
    return std::set<std::string, std::less<>>(all.begin(), all.end());
  };
  const auto hosts = asSet(constraints.getHosts());
  const auto racks = asSet(constraints.getRacks());
  const auto avoided = asSet(constraints.getAvoid());
  std::erase_if(nodes, [&](const Node* node) {
    const auto name = view(node->spec->getName());
    const auto rack = view(node->spec->getRack());
    return avoided.contains(name) || avoided.contains(rack) ||
           (constraints.getStrict() && !hosts.contains(name) && !racks.contains(rack));
  });
  if (nodes.empty()) {
    throw Error(
        "--host, --rack, --avoid and --label together leave no running node; see 'heddle nodes'");
  }
}

void requireKnownPlaces(const Cluster& cluster, wire::Constraints::Reader constraints) {
  if (constraints.getHosts().size() + constraints.getRacks().size() +
          constraints.getAvoid().size() ==
      0) {
    return;
  }
  std::set<std::string_view> hosts;
  std::set<std::string_view> racks;
  for (const auto& [name, node] : cluster.nodes().all()) {
    hosts.insert(name);
    racks.insert(view(node.spec->getRack()));
  }
  const auto require = [](auto names, const std::set<std::string_view>& known, const char* kind) {
    for (const auto name : names) {
      if (!known.contains(view(name))) {
        throw Error("there is no {} named '{}'{}", kind, view(name),
                    suggestion(view(name), {known.begin(), known.end()}));
      }
    }
  };
  require(constraints.getHosts(), hosts, "node");
  require(constraints.getRacks(), racks, "rack");
  hosts.merge(racks);
  require(constraints.getAvoid(), hosts, "node or rack");
}

// How many containers of this size could ever run at once on these nodes, as their group allows.
int64_t mostAtOnce(const std::vector<const Node*>& nodes, const Resources& size,
                   wire::Constraints::Reader constraints) {
  std::map<std::string_view, int64_t> byPlace;
  for (const Node* node : nodes) {
    const auto spec = *node->spec;
    byPlace[!constraints.hasGroup()
                ? ""
                : view(constraints.getGroup().getByRack() ? spec.getRack() : spec.getName())] +=
        size.timesIn(Resources::from(spec.getCapacity()));
  }
  int64_t most = 0;
  for (const auto& [place, count] : byPlace) {
    most = constraints.getGroup().getApart() ? most + std::min<int64_t>(count, 1)
                                             : std::max(most, count);
  }
  return most;
}

void requireFitsNodes(const Cluster& cluster, std::vector<const Node*> nodes,
                      wire::AppSpec::Reader spec) {
  const Resources size = Resources::from(spec.getSize());
  narrow(nodes, spec.getConstraints());
  const int64_t most = mostAtOnce(nodes, cluster.policy().counted(size), spec.getConstraints());
  if (most == 0) {
    const auto capacityOf = [](const Node* node) {
      return Resources::from(node->spec->getCapacity());
    };
    // A node that has the GPUs comes nearer than a larger one that has none.
    const auto nearness = [&](const Node* node) {
      const Resources capacity = capacityOf(node);
      return std::pair(
          std::ranges::count_if(size.named,
                                [&](const auto& each) { return capacity.get(each.first) > 0; }),
          capacity);
    };
    throw Error(
        "no node is large enough for {}: the largest has {}; ask for less, or add a larger node",
        size.text(), textBeside(capacityOf(*std::ranges::max_element(nodes, {}, nearness)), size));
  }
  if (const uint32_t tasks =
          spec.getMaster().isBatch() ? spec.getMaster().getBatch().getTasks() : 1;
      spec.getConstraints().getGang() && tasks > most) {
    throw Error(
        "a gang of {} tasks of {} can never start: the nodes hold {} at once; ask for fewer or "
        "smaller ones",
        tasks, size.text(), most);
  }
}

// Work that prefers some hosts prefers their racks next.
void addRacksOfHosts(const Cluster& cluster, wire::Constraints::Builder constraints) {
  const auto named = strings(constraints.asReader().getRacks());
  std::set<std::string> racks(named.begin(), named.end());
  for (const auto host : constraints.asReader().getHosts()) {
    racks.insert(str(cluster.nodes().all().find(view(host))->second.spec->getRack()));
  }
  copyInto(constraints.initRacks(racks.size()), racks);
}

}  // namespace

Owned<wire::AppSpec> admit(const Cluster& cluster, Who who, wire::AppSpec::Reader spec) {
  checkShape(spec);
  requireKnownPlaces(cluster, spec.getConstraints());
  const std::string user = str(who.getName());
  const std::string queue = routeSubmission(cluster.policy(), who, view(spec.getQueue()));
  requireOpenTo(cluster.policy(), who, queue);
  cluster.apps().unfinishedCounts().requireRoomInCluster(cluster.policy());
  cluster.apps().unfinishedCounts().requireRoomInQueue(cluster.policy(), queue, user);
  const QueueSettings settings = cluster.policy().queue(queue);
  const std::string label = Policy::labelFor(*settings, view(spec.getConstraints().getLabel()));

  auto admitted = Owned<wire::AppSpec>(spec).with([&](wire::AppSpec::Builder out) {
    out.setQueue(queue);
    out.setRemote(who.getRemote());
    out.getConstraints().setLabel(label);
    out.getCommand().setTimeLimitMs(
        std::min(spec.getCommand().getTimeLimitMs(), limits::kTimeLimitMs));
    out.setKeepContainers(spec.getKeepContainers() || spec.getMaster().isBatch());
    if (!spec.getConstraints().getStrict()) {
      addRacksOfHosts(cluster, out.getConstraints());
    }
    if (!spec.getMaster().isUnmanaged()) {
      const auto nodes = nodesFor(cluster, user, label);
      cluster.policy()
          .normalise(*settings, withDefaults(Resources::from(spec.getSize()), nodes))
          .write(out.initSize());
      requireFitsNodes(cluster, nodes, out.asReader());
    }
    if (spec.getName().size() == 0 && spec.getCommand().getArguments().size() > 0) {
      const auto program = view(spec.getCommand().getArguments()[0]);
      out.setName(
          std::string(program.substr(program.rfind('/') + 1).substr(0, limits::kNameBytes)));
    }
  });
  requireFitsQueue(cluster, *admitted, queue);
  return admitted;
}

void requireFitsQueue(const Cluster& cluster, wire::AppSpec::Reader spec,
                      const std::string& queue) {
  if (spec.getMaster().isUnmanaged()) {
    return;
  }
  const QueueSettings settings = cluster.policy().queue(queue);
  const auto label = view(spec.getConstraints().getLabel());
  std::ignore = Policy::labelFor(*settings, label);
  const Resources size = cluster.policy().normalise(*settings, Resources::from(spec.getSize()));
  Resources total;
  for (const auto& [name, node] : cluster.nodes().all()) {
    if (!node.gone() && view(node.spec->getLabel()) == label) {
      total += Resources::from(node.spec->getCapacity());
    }
  }
  const bool gang = spec.getConstraints().getGang() && spec.getMaster().isBatch();
  cluster.policy().requireWithinMax(
      queue, label, size.times(gang ? spec.getMaster().getBatch().getTasks() : 1), total);
}

void admitFiles(capnp::List<wire::ShippedFile>::Reader files) {
  checkFiles(files);
  for (const auto file : files) {
    if (!file.isUrl()) {
      throw Error("a container's own files must be URLs");
    }
  }
}

Owned<wire::Ask> admitAsk(const Cluster& cluster, const App& app, wire::Ask::Reader ask) {
  const QueueSettings queue = cluster.policy().queue(app.queue);
  const std::string label = Policy::labelFor(*queue, view(ask.getLabel()));
  const Resources size = cluster.policy().normalise(*queue, Resources::from(ask.getSize()));
  const auto& sizes = cluster.nodes().sizes();
  if (std::ranges::none_of(sizes, [&](const auto& node) {
        return node.first == label && cluster.policy().counted(size).fitsIn(node.second);
      })) {
    throw Error("no node{} is large enough for {}; ask for less",
                label.empty() ? "" : " labelled '" + clipped(label) + "'", size.text());
  }
  if (ask.getCount() > (ask.getGang() ? limits::kGangSize : limits::kTasks) ||
      ask.getGroup().getName().size() > limits::kNameBytes) {
    throw Error(
        "an ask is for at most {} containers, or {} in a gang, and a group's name has at most {} "
        "bytes",
        limits::kTasks, limits::kGangSize, limits::kNameBytes);
  }
  return Owned<wire::Ask>(ask).with([&](wire::Ask::Builder out) {
    out.setLabel(label);
    out.setForMaster(false);
    out.setTimeLimitMs(std::min(ask.getTimeLimitMs(), limits::kTimeLimitMs));
    size.write(out.initSize());
  });
}

void requireFittingPlace(const Cluster& cluster, const App& app, wire::PlaceCheck::Reader check) {
  const auto constraints = check.getConstraints();
  const QueueSettings queue = cluster.policy().queue(app.queue);
  const std::string label = Policy::labelFor(*queue, view(constraints.getLabel()));
  const Resources size = cluster.policy().normalise(*queue, Resources::from(check.getSize()));
  const auto fits = [&, need = cluster.policy().counted(size)](wire::NodeSpec::Reader node) {
    const auto owner = view(node.getOnlyUser());
    return view(node.getLabel()) == label && (owner.empty() || owner == app.user) &&
           need.fitsIn(Resources::from(node.getCapacity()));
  };
  for (const auto host : constraints.getHosts()) {
    if (const auto node = cluster.nodes().all().find(view(host));
        node != cluster.nodes().all().end() && fits(*node->second.spec)) {
      return;
    }
  }
  const auto named = strings(constraints.getRacks());
  const std::set<std::string, std::less<>> racks(named.begin(), named.end());
  if (!racks.empty() && std::ranges::any_of(cluster.nodes().all(), [&](const auto& node) {
        return racks.contains(view(node.second.spec->getRack())) && fits(*node.second.spec);
      })) {
    return;
  }
  requireKnownPlaces(cluster, constraints);
  throw Error("none of the nodes that it names can run {} as {} with {}; see 'heddle nodes'",
              size.text(), app.user, label.empty() ? "no label" : "the label '" + label + "'");
}

Owned<wire::Contact> admitContact(wire::Contact::Reader contact) {
  const auto link = view(contact.getLink());
  const std::string scheme = schemeOf(link);
  return Owned<wire::Contact>::build([&](auto out) {
    if (contact.getHost().size() <= limits::kLinkBytes) {
      out.setHost(contact.getHost());
      out.setPort(contact.getPort());
    }
    if ((scheme == "http" || scheme == "https") && link.size() <= limits::kLinkBytes) {
      out.setLink(contact.getLink());
    }
  });
}

}  // namespace heddle::manager
