#include "actors/manager/state/container_table.hpp"

#include <utility>
#include <vector>

#include "actors/model/resizing.hpp"
#include "actors/model/text.hpp"

namespace heddle::manager {
namespace {

// As in ContainerReport.task. A task stays open until its container's end has been stored.
int64_t taskRunIn(const App* app, const ContainerId& id) {
  const auto task = app != nullptr ? app->tasks.ranIn(id) : std::nullopt;
  return task ? int64_t{*task} : -1;
}

}  // namespace

const ContainerRow* ContainerTable::find(const ContainerId& id) const {
  const auto found = rows_.find(id);
  return found == rows_.end() ? nullptr : &found->second;
}

Report ContainerTable::describe(const ContainerId& id) const {
  return rows_.at(id).report.unpacked().with(
      [&](auto out) { out.setTask(taskRunIn(apps_.find(id.app), id)); });
}

void ContainerTable::summarise(wire::Overview::Builder out) const {
  out.setContainers(rows_.size());
  out.setContainersEnded(ended_.all());
}

const ContainerRow& ContainerTable::add(ContainerState state, const Report& report) {
  index(*report);
  unlaunched_ += state == ContainerState::kGranted ? 1 : 0;
  return rows_.emplace(ContainerId::of(*report), ContainerRow{state, Packed(report)}).first->second;
}

Report ContainerTable::launch(const App& app, const ContainerId& id) {
  const auto found = id.app == app.id ? rows_.find(id) : rows_.end();
  if (found == rows_.end() ||
      !advance(kContainerTransitions, found->second.state, ContainerEvent::kLaunched)) {
    return {};
  }
  --unlaunched_;
  const Report granted = found->second.report.unpacked();
  Report started = startedReport(granted->getContainer(), clock_.bounds().latest);
  AppTable::containersOf(app).footprint.start(*started);
  usage_.running().add(app, *started);
  found->second.report = Packed(started);
  return started;
}

void ContainerTable::awaitNode(const ContainerRow& claimed) {
  advance(kContainerTransitions, own(claimed).state, ContainerEvent::kNotInHistory);
}

bool ContainerTable::adopt(wire::ContainerReport::Reader report) {
  const auto found = rows_.find(ContainerId::of(report));
  if (found == rows_.end()) {
    add(ContainerState::kLaunched, Report(report));
    return true;
  }
  ContainerRow& row = found->second;
  if (!advance(kContainerTransitions, row.state, ContainerEvent::kReported)) {
    return false;
  }
  unindex(*row.report.unpacked());
  index(report);
  row.report = Packed(Report(report));
  return true;
}

Address ContainerTable::remove(const ContainerId& id) {
  auto entry = rows_.extract(id);
  ContainerRow& row = entry.mapped();
  unlaunched_ -= row.state == ContainerState::kGranted ? 1 : 0;
  advance(kContainerTransitions, row.state, ContainerEvent::kEnded);
  unindex(*row.report.unpacked());
  return row.worker;
}

void ContainerTable::moveApp(const App& app, const std::string& queue) {
  std::vector<RunningUsage::Start> starts;
  starts.reserve(app.containers->ids.size());
  for (const ContainerId& id : app.containers->ids) {
    RunningUsage::addStartsOf(*rows_.at(id).report.unpacked(), starts);
  }
  usage_.running().remove(app, starts);
  apps_.move(app, queue);
  usage_.running().add(app, starts);
}

void ContainerTable::index(wire::ContainerReport::Reader report) {
  const auto container = report.getContainer();
  const ContainerId id = ContainerId::of(container);
  if (const Node* node = nodes_.find(view(container.getNode()))) {
    NodeTable::containersOf(*node).ids.insert(id);
    nodes_.addUse(*node, Resources::from(container.getSize()));
    nodes_.countGpus(*node, container, 1);
  }
  if (const App* app = apps_.find(id.app)) {
    AppContainers& ofApp = AppTable::containersOf(*app);
    ofApp.ids.insert(id);
    if (report.hasProgress()) {
      ofApp.awaitingImage.insert(id);
    }
    ofApp.footprint.add(report);
    usage_.running().add(*app, report);
    apps_.markChanged(*app);
  }
}

// A claim may name a node, and a node an application, that was unknown when the row was added.
void ContainerTable::unindex(wire::ContainerReport::Reader report) {
  const auto container = report.getContainer();
  const ContainerId id = ContainerId::of(container);
  if (const Node* node = nodes_.find(view(container.getNode()))) {
    if (NodeContainers& ofNode = NodeTable::containersOf(*node); ofNode.ids.erase(id) > 0) {
      nodes_.addUse(*node, Resources::from(container.getSize()).times(-1));
      nodes_.countGpus(*node, container, -1);
      ofNode.stuck.erase(id);
    }
  }
  if (const App* app = apps_.find(id.app)) {
    if (AppContainers& ofApp = AppTable::containersOf(*app); ofApp.ids.erase(id) > 0) {
      ofApp.footprint.remove(report);
      usage_.running().remove(*app, report);
      ofApp.stuck.erase(id);
      ofApp.awaitingReader.erase(id);
      ofApp.awaitingImage.erase(id);
      apps_.markChanged(*app);
    }
  }
}

void ContainerTable::setTimeLimit(const ContainerId& id, uint64_t timeLimitMs) {
  ContainerRow& row = rows_.at(id);
  if (const Report report = row.report.unpacked();
      report->getContainer().getTimeLimitMs() != timeLimitMs) {
    row.report =
        Packed(report.with([&](auto out) { out.getContainer().setTimeLimitMs(timeLimitMs); }));
  }
}

void ContainerTable::takePorts(wire::ContainerReport::Reader report) {
  if (!report.hasPorts()) {
    return;
  }
  const ContainerId id = ContainerId::of(report);
  ContainerRow& row = rows_.at(id);
  if (const Report before = row.report.unpacked(); !before->hasPorts()) {
    row.report = Packed(before.with([&](auto out) { out.setPorts(report.getPorts()); }));
    if (const App* app = apps_.find(id.app); app != nullptr && app->containers->ids.contains(id)) {
      apps_.markChanged(*app);
    }
  }
}

Report ContainerTable::takeGpus(const Node& node, wire::Container::Reader container) {
  ContainerRow& row = rows_.at(ContainerId::of(container));
  const Report before = row.report.unpacked();
  if (before->getContainer().getGpuMask() == container.getGpuMask()) {
    return {};
  }
  Report after =
      before.with([&](auto out) { out.getContainer().setGpuMask(container.getGpuMask()); });
  nodes_.countGpus(node, before->getContainer(), -1);
  nodes_.countGpus(node, after->getContainer(), 1);
  row.report = Packed(after);
  return after;
}

bool ContainerTable::takeSize(wire::ContainerReport::Reader report) {
  const ContainerId id = ContainerId::of(report);
  ContainerRow& row = rows_.at(id);
  const Report before = row.report.unpacked();
  if (report.getResizing().getAnswered() <= before->getResizing().getAnswered()) {
    return false;
  }
  const Report after = withSizeOf(report, before);
  row.report = Packed(after);
  if (const Node* node = nodes_.find(view(before->getContainer().getNode()));
      node != nullptr && node->containers.ids.contains(id)) {
    nodes_.addUse(*node, Resources::from(after->getContainer().getSize()) -
                             Resources::from(before->getContainer().getSize()));
  }
  if (const App* app = apps_.find(id.app); app != nullptr && app->containers->ids.contains(id)) {
    Footprint& footprint = AppTable::containersOf(*app).footprint;
    footprint.remove(*before);
    footprint.add(*after);
    usage_.running().remove(*app, *before);
    usage_.running().add(*app, *after);
    apps_.markChanged(*app);
  }
  return true;
}

void ContainerTable::setAwaitsReader(const ContainerId& id, bool awaits) {
  const App* app = apps_.find(id.app);
  if (app == nullptr || !app->containers->ids.contains(id)) {
    return;
  }
  auto& awaiting = AppTable::containersOf(*app).awaitingReader;
  if (awaits ? awaiting.insert(id).second : awaiting.erase(id) > 0) {
    apps_.markChanged(*app);
  }
}

void ContainerTable::setProgress(const ContainerId& id, std::string_view text) {
  ContainerRow& row = rows_.at(id);
  const Report report = row.report.unpacked();
  if (view(report->getProgress()) == text) {
    return;
  }
  row.report = Packed(report.with([&](auto out) {
    if (text.empty()) {
      out.disownProgress();
    } else {
      out.setProgress(clipped(text));
    }
  }));
  if (const App* app = apps_.find(id.app); app != nullptr && app->containers->ids.contains(id)) {
    auto& awaiting = AppTable::containersOf(*app).awaitingImage;
    if (text.empty() ? awaiting.erase(id) > 0 : awaiting.insert(id).second) {
      apps_.markChanged(*app);
    }
  }
}

std::string ContainerTable::markStuck(const Node& node, wire::ContainerReport::Reader report) {
  const ContainerId id = ContainerId::of(report);
  ContainerRow& row = rows_.at(id);
  row.report =
      Packed(row.report.unpacked().with([&](auto out) { out.setStuck(report.getStuck()); }));
  std::string warning = clipped(fmt::format("{} keeps its resources on {}: {}", id.text(),
                                            node.name(), view(report.getStuck())));
  NodeTable::containersOf(node).stuck[id] = warning;
  if (const App* app = apps_.find(id.app); app != nullptr && app->containers->ids.contains(id)) {
    AppTable::containersOf(*app).stuck[id] = warning;
    apps_.markChanged(*app);
  }
  return warning;
}

void ContainerTable::recordEnd(const App& app, wire::ContainerReport::Reader ended) {
  const ContainerId id = ContainerId::of(ended);
  journal_.put(keys::container(id), [&](auto out) {
    out.setContainer(ended);
    out.getContainer().setTask(taskRunIn(&app, id));
    out.setIsInUsage(true);
  });
  usage_.addEnd(app, ended);
  apps_.countEnd(app, ended);
  ended_.add(ended.getExit().getReason());
}

void ContainerTable::readEnd(const ContainerId& id, PageReader use) {
  const std::string key = keys::container(id);
  journal_.read(key, keys::after(key), std::move(use));
}

void ContainerTable::readEndsAfter(const ContainerId& id, PageReader use) {
  journal_.read(keys::after(keys::container(id)), keys::endOf(keys::containers(id.app.number)),
                std::move(use));
}

}  // namespace heddle::manager
