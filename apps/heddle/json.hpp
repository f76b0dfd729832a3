#pragma once

#include <nlohmann/json.hpp>

#include "runtime/client/client.hpp"
#include "runtime/client/terminal.hpp"

// The JSON forms of reports. docs/reference.md describes them.
namespace heddle::cli {

using Json = nlohmann::ordered_json;

Json toJson(wire::Resources::Reader size);
Json toJson(wire::AppReport::Reader app);
Json toJson(wire::NodeReport::Reader node);
Json toJson(wire::ContainerReport::Reader report);

template <class Wire>
Json toJson(const std::vector<Owned<Wire>>& items) {
  Json list = Json::array();
  for (const auto& item : items) {
    list.push_back(toJson(*item));
  }
  return list;
}

void printJson(Terminal& terminal, const Json& value);

// A flat object, as JSON or as two columns.
void printFacts(Terminal& terminal, const Json& facts, bool json);

// "running", "granted" or "ended".
std::string stateOf(wire::ContainerReport::Reader report);

}  // namespace heddle::cli
