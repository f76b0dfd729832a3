// `heddle queues` and `heddle why`.
#include <cmath>

#include "actors/model/text.hpp"
#include "actors/policy/policy.hpp"
#include "apps/heddle/commands/commands.hpp"
#include "apps/heddle/output/json.hpp"

namespace heddle::cli {
namespace {

constexpr int kBarColumns = 24;

struct Percents {
  explicit Percents(wire::QueueReport::Reader queue)
      : used(percentOf(queue.getUsed(), queue.getCluster())),
        guarantee(percentOf(queue.getGuarantee(), queue.getCluster())),
        max(maxPercentOf(queue)) {}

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

std::string maxText(wire::QueueReport::Reader queue) {
  const Resources most = Resources::from(queue.getMax());
  const Resources cluster = Resources::from(queue.getCluster());
  const std::string percent = fmt::format("{:g}%", maxPercentOf(queue));
  return isEvenShare(most, cluster)
             ? percent
             : fmt::format("{} ({})", percent, amountsText(limitsIn(most, cluster)));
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
      maxText(queue),
      std::to_string(queue.getRunningApps()) +
          (queue.getWaitingApps() > 0 ? fmt::format(" + {} waiting", queue.getWaitingApps()) : ""),
      waiting == Resources() ? "" : waiting.text(),
      queue.getStopped() ? "stopped" : ""};
}

}  // namespace

std::string indentedName(std::string_view path) {
  return std::string(path.empty() ? 0 : 2 * (1 + std::ranges::count(path, '.')), ' ') +
         queueName(path.substr(path.rfind('.') + 1));
}

Rows queueRows(capnp::List<wire::QueueReport>::Reader queues) {
  Rows rows{{"QUEUE", "LABEL", "SHARE OF THE CLUSTER", "USED", "GUARANTEE", "MAX", "APPS",
             "ASKING FOR", "STATE"}};
  for (const auto queue : queues) {
    rows.push_back(rowOf(queue));
  }
  return rows;
}

int listQueues(Terminal& terminal, bool json) {
  const Message reply = WireClient().call([](Draft out) { out.setListQueues(); });
  if (json) {
    printJson(terminal, listToJson(reply->getQueues()));
  } else {
    terminal.print(table(queueRows(reply->getQueues())) +
                   "\n# used   + borrowed   - guaranteed   . up to the maximum\n");
  }
  return 0;
}

int why(Terminal& terminal, const AppId& app, bool json) {
  WireClient client;
  const auto reason = client.loop().wait(client.why(app));
  if (json) {
    printJson(terminal, toJson(*reason));
  } else {
    terminal.print(printable(view(reason->getText())) + "\n");
  }
  return 0;
}

}  // namespace heddle::cli
