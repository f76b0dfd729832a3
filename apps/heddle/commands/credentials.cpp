#include <unistd.h>

#include <fmt/format.h>

#include "actors/model/error.hpp"
#include "actors/model/text.hpp"
#include "apps/heddle/commands/commands.hpp"
#include "apps/heddle/output/json.hpp"
#include "runtime/auth/authority.hpp"
#include "runtime/auth/credential_text.hpp"
#include "runtime/config/units.hpp"
#include "runtime/os/accounts.hpp"
#include "runtime/os/logging.hpp"

namespace heddle::cli {
namespace {

using Listing = wire::CredentialListing::Reader;

std::string kindOf(Listing listing) {
  const auto role = listing.getHolder().getRole();
  if (const auto use = listing.getHolder().getUse(); use != wire::Identity::Use::PLAIN) {
    return use == wire::Identity::Use::BEARER ? "token" : nameOf(use);
  }
  return role == wire::Role::JOINER ? "join" : nameOf(role);
}

Json listingJson(Listing listing) {
  const auto holder = listing.getHolder();
  return {{"id", str(holder.getSerial())},         {"kind", kindOf(listing)},
          {"name", str(holder.getName())},         {"admin", holder.getAdmin()},
          {"groups", strings(holder.getGroups())}, {"issued_by", str(listing.getIssuedBy())},
          {"issued_ms", listing.getIssuedAt()},    {"expires_ms", holder.getExpiresAt()},
          {"renews", listing.getRenews()},         {"read_only", holder.getReadOnly()}};
}

void printIssued(Terminal& terminal, const Owned<wire::Identity>& holder,
                 std::chrono::milliseconds lifetime, const std::string& use) {
  const Credential credential(WireClient()
                                  .call([&](Draft out) {
                                    auto request = out.initIssueCredential();
                                    request.setHolder(*holder);
                                    request.setLifetimeMs(lifetime.count());
                                    request.setKey(randomHex(32));
                                  })
                                  ->getCredential());
  terminal.print(credentialText(credential) + "\n");
  terminal.notice(fmt::format(
      "keep it secret; its id is {}, and it is good {}; {}",
      view(credential->getToken().getIdentity().getSerial()),
      lifetime.count() > 0 ? "for " + durationText(lifetime) : "while it is in use", use));
  if (isLoopback(view(credential->getAddress()))) {
    terminal.notice("other machines cannot reach this manager; set manager.listen, and restart it");
  }
}

std::string secretFrom(const std::string& argument) {
  if (argument.empty() || argument == "-") {
    if (isatty(STDIN_FILENO) == 1) {
      std::ignore = writeAll(STDERR_FILENO, "Paste it, then press Enter and Ctrl-D: ");
    }
    return readAll(STDIN_FILENO, "the input", limits::kMib);
  }
  constexpr size_t kLongestLikelyPath = 100;  // A secret has several hundred letters.
  const bool isFile = argument.size() <= kLongestLikelyPath || access(argument.c_str(), F_OK) == 0;
  return isFile ? readFile(argument, limits::kMib) : argument;
}

// One question to whichever manager leads.
Credential exchangeCredential(const Credential& held, const Message& request) {
  EventLoop loop;
  Session manager(
      loop, [&] { return dialRemote(loop, held, ConnectionKind::kControl); },
      Session::AtFirst::kFailFast);
  return Credential(loop.wait(manager.call(request))->getCredential());
}

}  // namespace

int issueJoinToken(Terminal& terminal, std::chrono::milliseconds lifetime) {
  printIssued(terminal, identity(wire::Role::JOINER), lifetime,
              "give it to 'heddle node --join' on each new machine");
  return 0;
}

int issueCredential(Terminal& terminal, const IssueOptions& options) {
  const auto account = findAccount(options.user);
  const auto holder = identity(wire::Role::USER, options.user).with([&](auto out) {
    out.setAdmin(options.admin);
    copyInto(out.initGroups(options.groups.size()), options.groups);
  });
  if (!account) {
    terminal.notice(
        fmt::format("this machine has no account named {}; the nodes need one", options.user));
  }
  printIssued(terminal, holder, options.lifetime, options.user + " gives it to 'heddle login'");
  return 0;
}

int listCredentials(Terminal& terminal, bool ownTokens, bool json) {
  WireClient client;
  Json all = Json::array();
  std::vector<std::vector<std::string>> rows{
      {"ID", "KIND", "NAME", "GROUPS", "ISSUED BY", "ISSUED", "EXPIRES"}};
  for (size_t seen = SIZE_MAX; std::exchange(seen, all.size()) != all.size();) {
    const Message page = client.call([&](Draft out) {
      const std::string after = all.empty() ? "" : rows.back()[0];
      ownTokens ? out.setListTokens(after) : out.setListCredentials(after);
    });
    for (const Listing listing : page->getCredentials()) {
      const auto holder = listing.getHolder();
      all.push_back(listingJson(listing));
      rows.push_back(
          {str(holder.getSerial()),
           holder.getReadOnly()
               ? "read-only " + kindOf(listing)
               : (holder.getAdmin() && kindOf(listing) == "user" ? "admin" : kindOf(listing)),
           str(holder.getName()), fmt::format("{}", fmt::join(strings(holder.getGroups()), ",")),
           str(listing.getIssuedBy()), timeText(listing.getIssuedAt()),
           timeText(holder.getExpiresAt()) + (listing.getRenews() ? ", unless used" : "")});
    }
  }
  json ? printJson(terminal, all) : terminal.print(table(rows));
  return 0;
}

int revokeCredentials(Terminal& terminal, const RevokeOptions& options) {
  if (options.serial.empty() && options.user.empty() && options.node.empty()) {
    throw Error(
        "name a credential's id, or give --user or --node; 'heddle admin credentials' lists them");
  }
  const Message reply = WireClient().call([&](Draft out) {
    auto request = out.initRevoke();
    if (!options.user.empty()) {
      request.setUser(options.user);
    } else if (!options.node.empty()) {
      request.setNode(options.node);
    } else {
      request.setSerial(options.serial);
    }
  });
  for (const Listing listing : reply->getCredentials()) {
    terminal.notice(fmt::format(
        "revoked {}: {} {}", view(listing.getHolder().getSerial()), kindOf(listing),
        listing.getHolder().getName().size() > 0 ? view(listing.getHolder().getName()) : "token"));
  }
  return 0;
}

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

void joinCluster(const Home& home, const std::string& name, const std::string& source,
                 bool mayHaveJoined) {
  const Credential token = credentialFromText(secretFrom(source), wire::Role::JOINER);
  const NodeFolder folder = home.node(name);
  makeFolder(folder.root, kPrivateFolder);
  // Kept, so that joining again finds this node's own enrolment and does not clash with it.
  const Path keyFile = folder.root / "join-key";
  constexpr size_t kKeyDigits = 32;
  if (std::error_code absent; std::filesystem::file_size(keyFile, absent) != kKeyDigits) {
    replaceFile(keyFile, randomHex(kKeyDigits));
  }
  try {
    replaceFile(folder.credential(),
                exchangeCredential(token, Message::build([&](Draft out) {
                                     out.initJoinNode().setName(name);
                                     out.getJoinNode().setKey(readFile(keyFile, limits::kMib));
                                   }))
                    .bytes());
    replaceFile(home.joinedName(), name);
  } catch (const Error& error) {
    // The same command works at every start, even once the token has expired.
    if (!mayHaveJoined || !std::filesystem::exists(folder.credential())) {
      throw;
    }
    log(Level::kWarning, "heddle",
        fmt::format("going on with the earlier enrolment: {}", error.what()));
  }
}

}  // namespace heddle::cli
