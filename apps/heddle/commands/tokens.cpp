// Ways into the HTTP server: `heddle token`, `heddle ui` and `heddle admin certificate`.

#include "actors/model/text.hpp"
#include "apps/heddle/commands/commands.hpp"
#include "runtime/auth/authority.hpp"
#include "runtime/auth/credential_text.hpp"
#include "runtime/config/units.hpp"

namespace heddle::cli {
namespace {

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

}  // namespace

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

int printCertificate(Terminal& terminal) {
  const Message reply = WireClient().call([](Draft out) { out.setGetInfo(); });
  terminal.print(pemOfCertificate(view(reply->getInfo().getAuthority())));
  return 0;
}

}  // namespace heddle::cli
