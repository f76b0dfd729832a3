#pragma once

#include "runtime/client/connection/wire_client.hpp"
#include "runtime/client/terminal.hpp"
#include "runtime/http/json/report_json.hpp"

namespace heddle::cli {

void printJson(Terminal& terminal, const Json& value);
// A flat object, as JSON or as two columns.
void printFacts(Terminal& terminal, const Json& facts, bool json);

}  // namespace heddle::cli
