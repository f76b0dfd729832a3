// `heddle ui` and `heddle token`: the two ways into the HTTP server.

#include <unistd.h>

#include "actors/model/text.hpp"
#include "apps/heddle/commands/admin/credentials.hpp"
#include "apps/heddle/commands/commands.hpp"
#include "runtime/auth/authority.hpp"
#include "runtime/auth/credential_text.hpp"
#include "runtime/client/connection/wire_client.hpp"
#include "runtime/config/units.hpp"

namespace heddle::cli {
namespace {

struct TokenOptions {
  bool readOnly = false;
  std::chrono::milliseconds lifetime = std::chrono::hours(24);
  std::string revoke;
  bool list = false;
  bool json = false;
};

Credential tokenFrom(WireClient& client, wire::Identity::Use use, const TokenOptions& options) {
  return Credential(client
                        .call([&](Draft out) {
                          auto request = out.initIssueToken();
                          request.setUse(use);
                          request.setReadOnly(options.readOnly);
                          request.setLifetimeMs(options.lifetime.count());
                          request.setKey(randomHex(32));
                        })
                        ->getCredential());
}

int printToken(Terminal& terminal, const TokenOptions& options) {
  WireClient client;
  const Credential token = tokenFrom(client, wire::Identity::Use::BEARER, options);
  terminal.print(tokenText(token->getToken()) + "\n");
  // In $(heddle token), a notice would come with every request.
  if (isatty(STDOUT_FILENO) == 1) {
    terminal.notice(fmt::format(
        "keep it secret; it is good for {}, or until 'heddle token --revoke {}'",
        durationText(options.lifetime), view(token->getToken().getIdentity().getSerial())));
  }
  return 0;
}

int printConsoleLink(Terminal& terminal, const TokenOptions& options) {
  WireClient client;
  const std::string url =
      str(client.call([](Draft out) { out.setGetInfo(); })->getInfo().getHttpUrl());
  if (url.empty()) {
    throw Error("the manager serves no console; set http.listen, and restart it");
  }
  const Credential link = tokenFrom(client, wire::Identity::Use::LINK, options);
  terminal.print(fmt::format("{}/login?code={}\n", url, tokenText(link->getToken())));
  terminal.notice("open it in a browser; it works once, within 5 minutes");
  if (isLoopback(url) && client.home().usesLogin()) {
    terminal.notice(
        "that address is on the manager's machine; forward its port with 'ssh -L', or "
        "have an admin set http.listen");
  }
  return 0;
}

}  // namespace

void addUiAndToken(Commands& commands) {
  constexpr const char* kReadOnly = "See what every user may, and change nothing";
  auto& options = commands.make<TokenOptions>();
  auto& ui = commands.add("ui", "Print a link that opens the console, logged in as you",
                          "heddle ui | xargs xdg-open",
                          [&] { return printConsoleLink(commands.terminal(), options); });
  ui.add_flag("--read-only", options.readOnly, kReadOnly);

  const auto act = [&] {
    if (!options.revoke.empty()) {
      return revokeCredentials(commands.terminal(), {.serial = options.revoke});
    }
    return options.list ? listCredentials(commands.terminal(), true, options.json)
                        : printToken(commands.terminal(), options);
  };
  auto& token = commands.add("token", "Print a bearer token for the HTTP APIs",
                             "heddle token --read-only --expires 365d > prometheus.token", act);
  auto* json = addJson(token, options.json);
  token.add_flag("--read-only", options.readOnly, kReadOnly);
  addParsed(token, "--expires", options.lifetime, parseDuration, "After this long (default 1d)")
      ->type_name("TIME");
  auto* list = token.add_flag("--list", options.list, "List your tokens and console sessions");
  token.add_option("--revoke", options.revoke, "End one of them")->type_name("ID")->excludes(list);
  json->needs(list);
}

}  // namespace heddle::cli
