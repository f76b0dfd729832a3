// The commands of `heddle admin` that issue, list and revoke credentials.

#include "apps/heddle/commands/admin/credentials.hpp"

#include <fmt/format.h>

#include "actors/model/error.hpp"
#include "actors/model/text.hpp"
#include "apps/common/terminal/table.hpp"
#include "apps/heddle/commands/commands.hpp"
#include "apps/heddle/output/json.hpp"
#include "apps/heddle/output/rows.hpp"
#include "runtime/auth/authority.hpp"
#include "runtime/auth/credential_text.hpp"
#include "runtime/config/units.hpp"
#include "runtime/os/accounts.hpp"

namespace heddle::cli {
namespace {

using Listing = wire::CredentialListing::Reader;

struct IssueOptions {
  std::string user;
  std::vector<std::string> groups;
  bool admin = false;
  std::chrono::milliseconds lifetime{0};
};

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

int printCertificate(Terminal& terminal) {
  const Message reply = WireClient().call([](Draft out) { out.setGetInfo(); });
  terminal.print(pemOfCertificate(view(reply->getInfo().getAuthority())));
  return 0;
}

void addIssuing(Commands& commands, CLI::App& admin) {
  auto& joinTime = commands.make<std::chrono::milliseconds>();
  joinTime = std::chrono::hours(1);
  auto& joining =
      commands.add(admin, "join-token", "Print a secret with which machines can join as nodes",
                   "heddle admin join-token --expires 30m",
                   [&] { return issueJoinToken(commands.terminal(), joinTime); });
  addParsed(joining, "--expires", joinTime, parseDuration, "After this long (default 1h)")
      ->type_name("TIME");

  auto& options = commands.make<IssueOptions>();
  auto& issuing =
      commands.add(admin, "issue", "Print a credential with which a user can log in from anywhere",
                   "heddle admin issue \"$USER\" > my.credential",
                   [&] { return issueCredential(commands.terminal(), options); });
  issuing.add_option("USER", options.user, "Their account on the nodes")->required();
  addNames(issuing, "--group", options.groups, "Fixed groups (default: the manager looks them up)");
  issuing.add_flag("--admin", options.admin, "Make them an admin");
  addParsed(issuing, "--expires", options.lifetime, parseDuration,
            "After this long (default: it renews with use)")
      ->type_name("TIME");
}

void addRevoke(Commands& commands, CLI::App& admin) {
  auto& options = commands.make<RevokeOptions>();
  auto& command = commands.add(admin, "revoke", "End a credential, and close its connections",
                               "heddle admin revoke --node node-7",
                               [&] { return revokeCredentials(commands.terminal(), options); });
  auto* serial = command.add_option("ID", options.serial, "One credential or join token");
  auto* user = command.add_option("--user", options.user, "All of this user's")->excludes(serial);
  command.add_option("--node", options.node, "This node's; its tasks run elsewhere")
      ->excludes(serial, user);
}

}  // namespace

int listCredentials(Terminal& terminal, bool ownTokens, bool json) {
  WireClient client;
  Json all = Json::array();
  Rows rows{{"ID", "KIND", "NAME", "GROUPS", "ISSUED BY", "ISSUED", "EXPIRES"}};
  for (size_t seen = SIZE_MAX; std::exchange(seen, all.size()) != all.size();) {
    const Message page = client.call([&](Draft out) {
      const std::string after = all.empty() ? "" : rows.back()[0];
      if (ownTokens) {
        out.setListTokens(after);
      } else {
        out.setListCredentials(after);
      }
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
  if (json) {
    printJson(terminal, all);
  } else {
    terminal.print(table(rows));
  }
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

void addCredentialCommands(Commands& commands, CLI::App& admin) {
  addIssuing(commands, admin);
  bool& json = commands.make<bool>();
  auto& listing =
      commands.add(admin, "credentials", "List users' and nodes' credentials, and join tokens",
                   "heddle admin credentials",
                   [&] { return listCredentials(commands.terminal(), false, json); });
  addJson(listing, json);
  commands.add(admin, "certificate",
               "Print the cluster's CA certificate, for HTTPS clients to trust",
               "heddle admin certificate > heddle-ca.pem",
               [&] { return printCertificate(commands.terminal()); });
  addRevoke(commands, admin);
}

}  // namespace heddle::cli
