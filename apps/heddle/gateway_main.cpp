// heddle-gateway, which `heddle` starts with a plan as its one argument.
#include <absl/strings/escaping.h>

#include "actors/codec/decode.hpp"
#include "actors/model/error.hpp"
#include "runtime/client/terminal.hpp"
#include "runtime/hadoop/gateway/gateway.hpp"

int main(int argc, char** argv) {
  heddle::Terminal terminal("heddle");
  return terminal.guard([&] {
    std::string plan;
    if (argc != 2 || !absl::Base64Unescape(argv[1], &plan)) {
      throw heddle::Error("only heddle runs this program; see 'heddle gateway --help'");
    }
    return heddle::hadoop::runGateway(
        *heddle::decode<heddle::wire::GatewayPlan>(plan),
        [&](const heddle::Path& folder) { terminal.print(folder.string() + "\n"); });
  });
}
