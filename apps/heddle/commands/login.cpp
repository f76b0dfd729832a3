// `heddle login` and `heddle logout`.

#include <fmt/format.h>

#include "apps/heddle/commands/commands.hpp"
#include "apps/heddle/daemons/enrolment.hpp"
#include "runtime/auth/credential_text.hpp"

namespace heddle::cli {
namespace {

int logIn(Terminal& terminal, const std::string& source) {
  const Credential credential =
      exchangeCredential(credentialFromText(secretFrom(source), wire::Role::USER),
                         Message::build([](Draft out) { out.setRenewCredential(); }));
  const Home home = Home::own();
  makeFolder(home.root, kPrivateFolder);
  replaceFile(home.login(), credential.bytes());
  terminal.notice(fmt::format("logged in to {} as {}", view(credential->getAddress()),
                              view(credential->getToken().getIdentity().getName())));
  if (const Home chosen = Home::forClient(); !chosen.usesLogin()) {
    terminal.notice(
        fmt::format("the cluster in {} comes first for as long as it runs", chosen.root.string()));
  }
  return 0;
}

int logOut(Terminal& terminal) {
  terminal.notice(std::filesystem::remove(Home::own().login()) ? "logged out" : "not logged in");
  return 0;
}

}  // namespace

void addLoginAndLogout(Commands& commands) {
  auto& source = commands.make<std::string>();
  auto& login = commands.add("login", "Save a credential, to use a cluster from this machine",
                             "heddle login my.credential",
                             [&] { return logIn(commands.terminal(), source); });
  login.add_option("CREDENTIAL", source,
                   "The credential, or a file that holds it (default: stdin)");
  commands.add("logout", "Delete the saved credential", "heddle logout",
               [&] { return logOut(commands.terminal()); });
}

}  // namespace heddle::cli
