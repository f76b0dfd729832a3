// `heddle queues` and `heddle why`.
#include <cmath>

#include "actors/model/text.hpp"
#include "actors/policy/policy.hpp"
#include "apps/heddle/commands.hpp"
#include "apps/heddle/json.hpp"

namespace heddle::cli {
namespace {

constexpr int kBarColumns = 24;

// The largest share of any resource.
double percentOf(wire::Resources::Reader amount, wire::Resources::Reader cluster) {
  double most = 0;
  Resources::from(cluster).forEach(
      [&, part = Resources::from(amount)](std::string_view resource, int64_t all) {
        most = std::max(most, static_cast<double>(part.get(resource)) /
                                  static_cast<double>(std::max<int64_t>(1, all)));
      });
  return std::round(most * 10'000) / 100;
}

struct Percents {
  explicit Percents(wire::QueueReport::Reader queue)
      : used(percentOf(queue.getUsed(), queue.getCluster())),
        guarantee(percentOf(queue.getGuarantee(), queue.getCluster())),
        max(percentOf(queue.getMax(), queue.getCluster())) {}

  double used;
  double guarantee;
  double max;
};

std::string barOf(const Percents& percents) {
  const auto columns = [](double percent) {
    return percent > 0 ? std::max(1L, std::lround(percent * kBarColumns / 100)) : 0;
  };
  std::string bar;
  for (int column = 0; column < kBarColumns; ++column) {
    const bool guaranteed = column < columns(percents.guarantee);
    bar += column < columns(percents.used)
               ? (guaranteed ? '#' : '+')
               : (guaranteed ? '-' : (column < columns(percents.max) ? '.' : ' '));
  }
  return "[" + bar + "]";
}

Json queueJson(wire::QueueReport::Reader queue) {
  const Percents percents(queue);
  const std::string path = str(queue.getPath());
  return {{"path", fullPath(path)},
          {"name", queueName(path)},
          {"label", str(queue.getLabel())},
          {"state", queue.getStopped() ? "stopped" : "running"},
          {"used_percent", percents.used},
          {"guarantee_percent", percents.guarantee},
          {"max_percent", percents.max},
          {"used", toJson(queue.getUsed())},
          {"reserved", toJson(queue.getReserved())},
          {"waiting", toJson(queue.getWaiting())},
          {"guarantee", toJson(queue.getGuarantee())},
          {"max", toJson(queue.getMax())},
          {"running_apps", queue.getRunningApps()},
          {"waiting_apps", queue.getWaitingApps()}};
}

std::vector<std::string> rowOf(wire::QueueReport::Reader queue) {
  const Percents percents(queue);
  const Resources waiting = Resources::from(queue.getWaiting());
  return {
      indentedName(view(queue.getPath())),
      str(queue.getLabel()),
      barOf(percents),
      fmt::format("{:g}%", percents.used),
      fmt::format("{:g}%", percents.guarantee),
      fmt::format("{:g}%", percents.max),
      std::to_string(queue.getRunningApps()) +
          (queue.getWaitingApps() > 0 ? fmt::format(" + {} waiting", queue.getWaitingApps()) : ""),
      waiting == Resources() ? "" : waiting.text(),
      queue.getStopped() ? "stopped" : ""};
}

}  // namespace

std::string fullPath(const std::string& path) {
  return path.empty() ? "root" : "root." + path;
}

std::string indentedName(std::string_view path) {
  return std::string(path.empty() ? 0 : 2 * (1 + std::ranges::count(path, '.')), ' ') +
         queueName(path.substr(path.rfind('.') + 1));
}

int listQueues(Terminal& terminal, bool json) {
  const Message reply = Client().call([](Draft out) { out.setListQueues(); });
  Json list = Json::array();
  std::vector<std::vector<std::string>> rows{{"QUEUE", "LABEL", "SHARE OF THE CLUSTER", "USED",
                                              "GUARANTEE", "MAX", "APPS", "ASKING FOR", "STATE"}};
  for (const auto queue : reply->getQueues()) {
    list.push_back(queueJson(queue));
    rows.push_back(rowOf(queue));
  }
  if (json) {
    printJson(terminal, list);
  } else {
    terminal.print(table(rows) + "\n# used   + borrowed   - guaranteed   . up to the maximum\n");
  }
  return 0;
}

int why(Terminal& terminal, const AppId& app, bool json) {
  Client client;
  const auto reason = client.loop().wait(client.why(app));
  if (json) {
    printJson(terminal, {{"cause", str(reason->getCause())}, {"text", str(reason->getText())}});
  } else {
    terminal.print(printable(view(reason->getText())) + "\n");
  }
  return 0;
}

}  // namespace heddle::cli
