#include "actors/policy/policy.hpp"

#include <cmath>
#include <set>

#include <absl/strings/str_split.h>
#include <capnp/dynamic.h>

#include "actors/model/error.hpp"
#include "actors/model/text.hpp"
#include "actors/policy/amounts.hpp"
#include "actors/policy/shares.hpp"

namespace heddle {
namespace {

int64_t roundUp(int64_t amount, int64_t least, int64_t step) {
  amount = std::max(amount, least);
  return step > 1 ? (amount + step - 1) / step * step : amount;
}

bool hasSaneNumbers(const capnp::DynamicValue::Reader& value) {
  constexpr double kLargest = 1e12;
  if (value.getType() == capnp::DynamicValue::STRUCT) {
    const auto fields = value.as<capnp::DynamicStruct>();
    bool sane = true;
    for (const auto field : fields.getSchema().getFields()) {
      sane = sane && (!fields.has(field) || hasSaneNumbers(fields.get(field)));
    }
    return sane;
  }
  if (value.getType() == capnp::DynamicValue::LIST) {
    bool sane = true;
    for (const auto& item : value.as<capnp::DynamicList>()) {
      sane = sane && hasSaneNumbers(item);
    }
    return sane;
  }
  const auto type = value.getType();
  const bool isNumber = type == capnp::DynamicValue::FLOAT || type == capnp::DynamicValue::INT ||
                        type == capnp::DynamicValue::UINT;
  return !isNumber || std::abs(value.as<double>()) <= kLargest;
}

}  // namespace

std::string queueName(std::string_view path) {
  return path.empty() ? "root" : std::string(path);
}

std::string withoutRoot(std::string_view path) {
  return std::string(path == "root" ? "" : path.substr(path.starts_with("root.") ? 5 : 0));
}

std::string parentOf(std::string_view path) {
  const size_t dot = path.rfind('.');
  return std::string(path.substr(0, dot == std::string_view::npos ? 0 : dot));
}

std::string settingName(std::string_view path, std::string_view key) {
  const bool dotted = path.find('.') != std::string_view::npos;
  return fmt::format("queues.{0}{1}{0}.{2}", dotted ? "\"" : "", queueName(path), key);
}

bool isQueuePath(std::string_view path) {
  const std::vector<std::string> parts = absl::StrSplit(std::string(path), '.');
  return parts.size() <= limits::kQueueDepth && path.size() <= limits::kKib &&
         std::ranges::all_of(parts, [](const std::string& part) {
           return isPlainName("q" + part) && !part.empty();
         });
}

Policy::Policy(wire::Policy::Reader settings) : settings_(settings) {
  for (const auto queue : settings.getQueues()) {
    queues_.emplace(str(queue.getPath()), QueueSettings(queue));
  }
}

void Policy::requireSound() const {
  std::set<std::string> parents;
  for (const auto queue : settings().getQueues()) {
    const std::string path = str(queue.getPath());
    if (path.empty() != parents.empty() ||
        (!path.empty() && !(isQueuePath(path) && parents.contains(parentOf(path))))) {
      throw Error("the queue '{}' has no place in the tree", clipped(path));
    }
    if (queue.getIsParent()) {
      parents.insert(path);
    }
  }
  if (parents.empty() || queues_.size() > limits::kQueues || !hasSaneNumbers(settings())) {
    throw Error("the policy has no root, too many queues, or a number out of range");
  }
}

QueueSettings Policy::queue(const std::string& path) const {
  if (const auto found = queues_.find(path); found != queues_.end() || path.empty()) {
    return found == queues_.end() ? QueueSettings() : found->second;
  }
  const QueueSettings parent = queue(parentOf(path));
  return parent.with([&](wire::Queue::Builder out) {
    out.setPath(path);
    out.setIsParent(false);
    out.setPriority(0);
    out.setPerUser(false);
    out.setAutoCreate(false);
    out.setMaxRunningApps(parent->getChildMaxRunningApps());
    auto bounds = out.initBounds(1)[0];
    bounds.initGuarantee(1)[0].setWeight(1);
    bounds.setMax(parent->getChildMax());
  });
}

Resources Policy::normalise(wire::Queue::Reader queue, Resources size) const {
  const auto smallest = settings().getSmallest();
  const auto step = settings().getStep();
  Resources raised = size;
  raised.milliCores = size.milliCores == 0 ? smallest.getMilliCores() : size.milliCores;
  raised.memoryMib = size.memoryMib == 0 ? smallest.getMemoryMib() : size.memoryMib;
  if (!raised.isValidSize()) {
    throw Error("{} is not a size that a container can have", size.text());
  }
  raised.milliCores = roundUp(raised.milliCores, smallest.getMilliCores(), step.getMilliCores());
  raised.memoryMib = roundUp(raised.memoryMib, smallest.getMemoryMib(), step.getMemoryMib());
  Resources::from(queue.getLargest()).forEach([&](std::string_view resource, int64_t most) {
    if (most > 0 && size.get(resource) > most) {
      throw Error(
          "{} is over the largest container that queue '{}' allows, {}; ask for less, or raise {}",
          amountText(resource, size.get(resource)), view(queue.getPath()),
          amountText(resource, most), settingName(view(queue.getPath()), "largest"));
    }
    raised.set(resource, most > 0 ? std::min(most, raised.get(resource)) : raised.get(resource));
  });
  return raised;
}

std::string Policy::labelFor(wire::Queue::Reader queue, std::string_view asked) {
  std::string label(asked.empty() ? view(queue.getDefaultLabel()) : asked);
  const auto allowed = strings(queue.getLabels());
  if (!label.empty() && queue.hasLabels() && std::ranges::find(allowed, label) == allowed.end()) {
    throw Error("queue '{}' may not use nodes labelled '{}'; choose another queue, or change {}",
                view(queue.getPath()), label, settingName(view(queue.getPath()), "labels"));
  }
  return label;
}

Resources Policy::counted(Resources size) const {
  size.milliCores = settings().getMemoryOnly() ? 0 : size.milliCores;
  return size;
}

void Policy::requireWithinMax(const std::string& path, std::string_view label,
                              const Resources& wanted, const Resources& total) const {
  std::vector<std::string> fromRoot;
  for (std::string step = path; !step.empty(); step = parentOf(step)) {
    fromRoot.insert(fromRoot.begin(), step);
  }
  Resources most = total;
  for (const std::string& step : fromRoot) {
    most = maximumOf(boundsFor(*queue(step), label), most, total);
    if (!counted(wanted).fitsIn(most)) {
      throw Error(
          "queue '{}' may never use more than {}, and this needs {} at once; ask for less, or "
          "raise {}",
          step, textBeside(most, wanted), wanted.text(), settingName(step, "max"));
    }
  }
}

}  // namespace heddle
