#include "apps/heddle/output/json.hpp"

#include "apps/common/terminal/table.hpp"

namespace heddle::cli {

void printJson(Terminal& terminal, const Json& value) {
  terminal.print(value.dump(2, ' ', true, Json::error_handler_t::replace) + "\n");
}

void printFacts(Terminal& terminal, const Json& facts, bool json) {
  if (json) {
    printJson(terminal, facts);
    return;
  }
  std::vector<std::vector<std::string>> rows;
  for (const auto& fact : facts.items()) {
    rows.push_back({fact.key(), fact.value().is_string() ? fact.value().get<std::string>()
                                                         : fact.value().dump()});
  }
  terminal.print(table(rows));
}

}  // namespace heddle::cli
