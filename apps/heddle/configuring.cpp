// `heddle config`.
#include <cmath>

#include "actors/policy/policy.hpp"
#include "actors/policy/shares.hpp"
#include "apps/heddle/commands.hpp"
#include "apps/heddle/json.hpp"
#include "runtime/config/config.hpp"

namespace heddle::cli {
namespace {

using Portions = capnp::List<wire::Portion>::Reader;

Config loadAndTell(Terminal& terminal, const std::vector<std::string>& files) {
  Config config = Config::load(files);
  for (const std::string& notice : config.notices) {
    terminal.notice(notice);
  }
  return config;
}

bool hasAmount(Portions portions) {
  for (const auto portion : portions) {
    if (portion.isAmount()) {
      return true;
    }
  }
  return false;
}

Resources amountsIn(Portions portions) {
  Resources amounts;
  for (const auto portion : portions) {
    amounts.set(view(portion.getResource()), portion.isAmount() ? portion.getAmount() : 0);
  }
  return amounts;
}

// Each queue's shares of a cluster of any size. Where they would depend on its size, there are
// none.
class ShareTable {
public:
  explicit ShareTable(const Policy& policy) : policy_(policy) {
    for (const auto& [path, queue] : policy.queues()) {
      if (!path.empty()) {
        children_[parentOf(path)].push_back(path);
      }
    }
    add("", whole_, whole_);
  }

  Json queues = Json::array();

private:
  using Known = std::optional<Resources>;

  [[nodiscard]] Json percent(const Known& share) const {
    return share ? Json(std::round(1e6 * static_cast<double>(share->memoryMib) /
                                   static_cast<double>(whole_.memoryMib)) /
                        1e4)
                 : Json();
  }

  static Json amounts(Portions portions) {
    return hasAmount(portions) ? toJson(*Owned<wire::Resources>::build(
                                     [&](auto out) { amountsIn(portions).write(out); }))
                               : Json();
  }

  void add(const std::string& path, const Known& guarantee, const Known& most) {
    const auto own = boundsFor(*policy_.queues().at(path), "");
    queues.push_back({{"path", fullPath(path)},
                      {"name", queueName(path)},
                      {"guarantee_percent", percent(guarantee)},
                      {"max_percent", percent(most)},
                      {"guarantee", amounts(own.getGuarantee())},
                      {"max", amounts(own.getMax())},
                      {"min_share", amounts(own.getMinShare())},
                      {"leaf", !policy_.queues().at(path)->getIsParent()},
                      {"state", policy_.queues().at(path)->getStopped() ? "stopped" : "running"}});
    std::vector<wire::Bounds::Reader> bounds;
    for (const std::string& child : children_[path]) {
      bounds.push_back(boundsFor(*policy_.queues().at(child), ""));
    }
    const bool known = guarantee && std::ranges::none_of(bounds, [](auto each) {
                         return hasAmount(each.getGuarantee());
                       });
    const auto guarantees = divideGuarantee(bounds, guarantee.value_or(whole_), whole_);
    for (size_t index = 0; index < bounds.size(); ++index) {
      add(children_[path][index], known ? Known(guarantees[index]) : Known(),
          most && !hasAmount(bounds[index].getMax())
              ? Known(maximumOf(bounds[index], *most, whole_))
              : Known());
    }
  }

  const Policy& policy_;
  const Resources whole_{1'000'000'000, 1'000'000'000};
  std::map<std::string, std::vector<std::string>> children_;
};

std::string shareText(const Json& queue, const std::string& kind) {
  if (const Json& amounts = queue[kind]; !amounts.is_null()) {
    return Resources{std::llround(1000 * amounts["cores"].get<double>()), amounts["memory_mib"]}
        .text();
  }
  const Json percent = queue.value(kind + "_percent", Json());
  return percent.is_null() ? (kind == "min_share" ? "" : "varies")
                           : fmt::format("{:g}%", percent.get<double>());
}

}  // namespace

int checkConfig(Terminal& terminal, const std::vector<std::string>& files, bool json) {
  const Config config = loadAndTell(terminal, files);
  const Policy policy(config.settings->getPolicy());
  const Json queues = ShareTable(policy).queues;
  if (json) {
    printJson(terminal, {{"queues", queues}, {"notices", config.notices}});
    return 0;
  }
  std::vector<std::vector<std::string>> rows{{"QUEUE", "GUARANTEE", "MAX", "MIN SHARE", "STATE"}};
  for (const Json& queue : queues) {
    rows.push_back({indentedName(queue["path"] == "root" ? "" : queue["name"].get<std::string>()),
                    shareText(queue, "guarantee"), shareText(queue, "max"),
                    shareText(queue, "min_share"), queue["state"] == "stopped" ? "stopped" : ""});
  }
  terminal.print(table(rows));
  return 0;
}

int importConfig(Terminal& terminal, const std::vector<std::string>& files) {
  terminal.print(loadAndTell(terminal, files).toml);
  return 0;
}

int reloadConfig(Terminal& terminal, const std::vector<std::string>& files) {
  const Config config = loadAndTell(terminal, files);
  Client().call([&](Draft out) { out.setReload(*config.settings); });
  terminal.notice("the configuration is in force");
  return 0;
}

}  // namespace heddle::cli
