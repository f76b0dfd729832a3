#include "apps/demandspike/plan/plan.hpp"

#include <cmath>
#include <set>

#include <sys/mman.h>
#include <sys/stat.h>

#include "apps/demandspike/plan/parsing.hpp"
#include "apps/demandspike/plan/template.hpp"

namespace demandspike {
namespace {

using Given = Settings::Given;

constexpr size_t kMostTargets = 32;
constexpr size_t kMostThresholds = 32;
constexpr uint64_t kMostConnections = 60'000;
constexpr uint64_t kMostRequests = 100'000'000'000;
constexpr double kMostContainersPerSecond = 10'000;
constexpr size_t kLargestBody = 16 * kMib;
constexpr size_t kAllBodies = 32 * kMib;
constexpr size_t kLargestTemplate = 64 * kKib;
constexpr uint32_t kUsualConcurrency = 10;

std::string plannedRateText(double perSecond) {
  return perSecond > 0 && perSecond < 1.0 / 60 ? fmt::format("{:.7g}/h", 3600 * perSecond)
                                               : fmt::format("{:.7g}/s", perSecond);
}

void readRate(const Settings& settings, Shape& shape) {
  Stage base;
  settings.read("rate", base, parseRamp, shape.duration);
  if (base.from != base.to && (shape.requests > 0 || settings.has("spike"))) {
    throw Error("a ramp does not go with --requests or --spike; describe the run with --stages");
  }
  shape.text =
      plannedRateText(base.from) + (base.from == base.to ? "" : " to " + plannedRateText(base.to));
  if (shape.requests > 0 && base.from > 0) {
    const double seconds = static_cast<double>(shape.requests) / base.from;
    base.length = Time(std::llround(std::min(seconds, 2 * inSeconds(kLongestRun)) * 1e9));
  }
  shape.stages = {base};
  Time period{};
  settings.read("every", period, parseTime, kLongestRun);
  settings.each("spike", [&](const Given& spike) {
    shape.stages = withSpikes(base, parseStage(spike.text), period);
    shape.text += fmt::format(" with a spike of {} every {}", spike.text, timeText(period));
  });
}

Shape readShape(const Settings& settings) {
  settings.forbidRivals();
  if (settings.has("spike") != settings.has("every")) {
    throw Error("--spike and --every go together, like --rate 100 --spike 2s:1000 --every 10s");
  }
  Shape shape{.duration = 10s};
  settings.read("duration", shape.duration, parseTime, kLongestRun);
  settings.read("requests", shape.requests, parseCount, kMostRequests);
  if (settings.has("rate")) {
    readRate(settings, shape);
  } else if (settings.has("stages")) {
    settings.read("stages", shape.stages, parseStages);
    shape.text = heddle::counted(shape.stages.size(), "stage");
  } else if (settings.has("concurrency") || settings.has("requests")) {
    shape.concurrency = kUsualConcurrency;
    settings.read("concurrency", shape.concurrency, parseCount, kMostConnections);
    shape.duration = shape.openEnded() ? kLongestRun : shape.duration;
    shape.text = fmt::format("{} at a time", shape.concurrency);
  } else {
    throw Error("say how much load to send, with --rate, --stages, --concurrency or --requests");
  }
  if (!shape.closed()) {
    shape.duration = 0s;
    for (const Stage& stage : shape.stages) {
      shape.duration += stage.length;
    }
    if (std::ranges::all_of(shape.stages, [](const Stage& s) { return s.from + s.to == 0; })) {
      throw Error("a rate of zero sends nothing; give one above zero");
    }
  }
  if (shape.duration > kLongestRun) {
    throw Error("a run may last at most {}; shorten it", timeText(kLongestRun));
  }
  shape.text += shape.requests > 0 ? " for " + heddle::counted(shape.requests, "request")
                                   : " for " + timeText(shape.duration);
  return shape;
}

// Fills in what `target` does not have yet.
void readRequest(const Settings& settings, Target& target) {
  settings.forbidRivals();
  if (target.method.empty()) {
    settings.read("method", target.method, parseMethod);
  }
  const Target own{.headers = target.headers};
  settings.each("header", [&](const Given& given) {
    if (Header header = Header::parse(given.text); !own.hasHeader(header.name)) {
      target.headers.push_back(std::move(header));
    }
  });
  if (target.hasBody()) {
    return;
  }
  settings.each("body", [&](const Given& given) { Template::check(target.body = given.text); });
  settings.each("body-file", [&](const Given& given) {
    target.body = heddle::readFile(given.path(), kLargestBody);
  });
  settings.each("body-size", [&](const Given& given) {
    for (const std::string_view size : splitAt(given.text, ",")) {
      target.bodySizes.push_back(parseBytes(size, kLargestBody));
    }
  });
}

// What each connection holds of a request. A fixed body is shared by all.
size_t ownBytes(const Target& target) {
  const Template body(target.body);
  size_t bytes = Template(target.path).longest() + (body.varies() ? body.longest() : 0);
  for (const auto& [name, value] : target.headers) {
    bytes += name.size() + Template(value).longest();
  }
  return bytes;
}

size_t bodyBytes(const std::vector<Target>& targets) {
  size_t bytes = 0;
  for (const Target& target : targets) {
    bytes += target.body.size();
  }
  return bytes;
}

std::vector<Target> readTargets(const Settings& settings) {
  std::vector<Target> targets;
  settings.each("target",
                [&](const Given& given) { targets.push_back(Target::parse(given.text)); });
  for (const Settings& table : settings.targets) {
    Target& target = targets.emplace_back();
    table.read("url", target, Target::parse);
    if ((table.has("weight") && target.weight != 1) ||
        (table.has("method") && !target.method.empty())) {
      table.each("url", [](const Given&) {
        throw Error("this has a weight or method that the target also has as a key; keep one");
      });
    }
    table.read("weight", target.weight, parseWeight);
    readRequest(table, target);
  }
  if (targets.empty() || targets.size() > kMostTargets) {
    throw Error("give 1 to {} targets, like --target http://127.0.0.1:8080/", kMostTargets);
  }
  for (Target& target : targets) {
    readRequest(settings, target);
    if (target.method.empty()) {
      target.method = target.hasBody() ? "POST" : "GET";
    }
    if (ownBytes(target) > kLargestTemplate) {
      throw Error(
          "a URL, its headers and a body with placeholders may come to {} KiB; shorten them",
          kLargestTemplate / kKib);
    }
    if (bodyBytes(targets) > kAllBodies) {
      throw Error("the targets' bodies may come to {} MiB; use --body-size", kAllBodies / kMib);
    }
  }
  return targets;
}

// With room to spare, since a container is killed at its limit.
int64_t workerMemoryMib(const Plan& plan) {
  size_t largest = 0;
  for (const Target& target : plan.targets) {
    largest = std::max(largest, ownBytes(target));
  }
  size_t bytes = (48 * kMib) + (4 * bodyBytes(plan.targets));
  for (const Origin& origin : plan.origins()) {
    bytes += plan.connections * ((2 * largest) + ((origin.secure ? 72 : 16) * kKib));
  }
  return static_cast<int64_t>(std::max<size_t>(128, bytes / kMib));
}

void readHttp(const Settings& settings, Plan& plan) {
  plan.targets = readTargets(settings);
  settings.read("workers", plan.workers, parseCount, kMostWorkers);
  if (plan.shape.closed()) {
    settings.forbidTogether("connections", "concurrency");
    plan.connections = plan.shape.concurrency;
    if (plan.workers > plan.shape.concurrency) {
      throw Error("{} workers cannot share a concurrency of {}; raise it, or use fewer",
                  plan.workers, plan.shape.concurrency);
    }
  }
  settings.read("connections", plan.connections, parseCount, kMostConnections);
  settings.read("max-reply", plan.maxReplyBytes, parseBytes, kMib * kMib);
  settings.forbidTogether("insecure", "cacert");
  settings.each("cacert", [&](const Given& given) {
    plan.authorities = heddle::readFile(given.path(), 4 * kMib);
    if (plan.authorities.find("-----BEGIN ") == std::string::npos) {
      throw Error("{} holds no certificate; give a PEM file", given.text);
    }
  });
  plan.keepAlive = !settings.has("no-keep-alive");
  plan.verifies = !settings.has("insecure");
  plan.allowsUnreachable = settings.has("allow-unreachable");
  settings.read("start-timeout", plan.startTimeout, parseTime, kLongestRun);
  settings.each("orphan-timeout", [&](const Given& given) {
    plan.orphanTimeout = parseTime(given.text, 10min);
    if (plan.orphanTimeout < 3s) {
      throw Error("a master speaks only once a second; give at least 3s");
    }
  });
  plan.memoryMib = workerMemoryMib(plan);
  settings.read("worker-cores", plan.milliCores, heddle::parseMilliCores);
  settings.read("worker-memory", plan.memoryMib, heddle::parseMemoryMib);
}

void readContainers(const Settings& settings, Plan& plan) {
  plan.timeout = 1min;
  plan.milliCores = 100;
  plan.memoryMib = 64;
  settings.read("cores", plan.milliCores, heddle::parseMilliCores);
  settings.read("memory", plan.memoryMib, heddle::parseMemoryMib);
  settings.read("hold", plan.hold, parseTime, 10min);
  for (const Stage& stage : plan.shape.stages) {
    if (std::max(stage.from, stage.to) > kMostContainersPerSecond) {
      throw Error("at most {} containers a second can be asked for; lower the rate",
                  kMostContainersPerSecond);
    }
  }
}

// One error or dropped request fails the run, except where a user's threshold allows some.
void implyNone(const char* text, Plan& plan) {
  Threshold none = Threshold::parse(text, plan.shape);
  none.implied = true;
  std::set<std::pair<int64_t, int64_t>> covered{{none.to, none.to}};
  for (const Threshold& given : plan.thresholds) {
    if (given.metric == none.metric) {
      covered.emplace(given.from, given.to);
    }
  }
  for (const auto& [from, to] : covered) {
    if (none.from < from && startOf(none.from) < plan.shape.duration) {
      plan.thresholds.emplace_back(none).to = from;
    }
    none.from = std::max(none.from, to);
  }
}

void readThresholds(const Settings& settings, Plan& plan) {
  for (const std::string_view name : {"threshold", "stop-unless"}) {
    settings.each(name, [&](const Given& given) {
      Threshold& added = plan.thresholds.emplace_back(Threshold::parse(given.text, plan.shape));
      added.stops = name == "stop-unless";
      if (added.ofGrants && plan.subject != Subject::kContainers) {
        throw Error("only 'demandspike containers' has grants; leave out 'grant.'");
      }
      if (plan.thresholds.size() > kMostThresholds) {
        throw Error("there may be at most {} thresholds; use 'every'", kMostThresholds);
      }
    });
  }
  implyNone("errors<=0%", plan);
  implyNone("dropped<=0%", plan);
}

}  // namespace

Plan Plan::from(const Settings& settings, Subject subject) {
  Plan plan{.subject = subject, .shape = readShape(settings)};
  subject == Subject::kHttp ? readHttp(settings, plan) : readContainers(settings, plan);
  readThresholds(settings, plan);
  settings.read("timeout", plan.timeout, parseTime, 10min);
  settings.read("max-lag", plan.maxLag, parseTime, 10min);
  settings.read("name", plan.name, heddle::clipped);
  return plan;
}

Plan Plan::load(const Path& file) {
  return unpacked<Plan>(heddle::readFile(file, 2 * kAllBodies));
}

PlanFile::PlanFile(const Plan& plan) : file_(memfd_create("plan", 0)) {
  if (file_.get() < 0 || fchmod(file_, heddle::kPrivateFile) < 0 ||
      !heddle::writeAll(file_, packed(plan))) {
    heddle::throwSystemError("store the plan");
  }
}

std::vector<Origin> Plan::origins() const {
  std::vector<Origin> all;
  for (const Target& target : targets) {
    if (std::ranges::count(all, target.origin) == 0) {
      all.push_back(target.origin);
    }
  }
  return all;
}

heddle::Resources Plan::masterSize() const {
  const size_t extraMib = (4 * bodyBytes(targets) / kMib) + (workers / 16 * 16);
  return {100, (subject == Subject::kHttp ? 128 : 256) + static_cast<int64_t>(extraMib)};
}

}  // namespace demandspike
