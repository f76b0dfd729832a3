#include "runtime/sim/summary.hpp"

#include <vector>

#include <capnp/dynamic.h>
#include <fmt/format.h>

#include "actors/model/ids.hpp"
#include "actors/model/resources.hpp"

namespace heddle::sim {
namespace {

using capnp::DynamicValue;

std::string textOf(const DynamicValue::Reader& value);

std::vector<std::string> fieldsOf(capnp::DynamicStruct::Reader fields) {
  std::vector<std::string> parts;
  for (const auto field : fields.getSchema().getFields()) {
    const auto name = view(field.getProto().getName());
    const bool chosen = field.getProto().getDiscriminantValue() != UINT16_MAX;
    const bool always =
        chosen || (field.getType().isEnum() && name != "refusal" && name != "stdinSource");
    if (name == "token" || name == "policy" || name == "environment" ||
        !fields.has(field, always ? capnp::HasMode::NON_NULL : capnp::HasMode::NON_DEFAULT)) {
      continue;
    }
    if (field.getType().isVoid()) {
      parts.emplace_back(name);
    } else if (const std::string value = textOf(fields.get(field));
               chosen || (value != "\"\"" && value != "[]")) {
      parts.push_back(fmt::format("{}={}", name, value));
    }
  }
  return parts;
}

std::string textOf(const DynamicValue::Reader& value) {
  if (value.getType() == DynamicValue::LIST) {
    std::vector<std::string> items;
    for (const auto& item : value.as<capnp::DynamicList>()) {
      items.push_back(textOf(item));
    }
    return fmt::format("[{}]", fmt::join(items, " "));
  }
  if (value.getType() != DynamicValue::STRUCT) {
    return kj::str(value).cStr();
  }
  const auto schema = value.as<capnp::DynamicStruct>().getSchema();
  if (schema == capnp::Schema::from<wire::ContainerId>()) {
    const auto id = ContainerId::from(value.as<wire::ContainerId>());
    return fmt::format("app{}.{}/e{}.{}", id.app.number, id.attempt, id.epoch(),
                       static_cast<uint32_t>(id.number));
  }
  if (schema == capnp::Schema::from<wire::AppId>()) {
    return fmt::format("app{}", value.as<wire::AppId>().getNumber());
  }
  if (schema == capnp::Schema::from<wire::Resources>()) {
    return fmt::format("<{}>", Resources::from(value.as<wire::Resources>()).text());
  }
  return fmt::format("({})", fmt::join(fieldsOf(value.as<capnp::DynamicStruct>()), " "));
}

}  // namespace

std::string summarise(Received message) {
  if (message.isStoreRequest()) {
    std::vector<std::string> keys;
    for (const auto change : message.getStoreRequest().getChanges()) {
      keys.push_back((change.isPut() || change.isKeepInput() ? "+" : "-") + str(change.getKey()));
    }
    return fmt::format("commit [{}], then {} reads", fmt::join(keys, " "),
                       message.getStoreRequest().getReads().size());
  }
  return fmt::format("{}", fmt::join(fieldsOf(message), " "));
}

}  // namespace heddle::sim
