// Credentials and tokens: issued, used to make more, listed and revoked.
#include "tests/fault/workloads/workloads.hpp"

namespace heddle::explorer {
namespace {

// A wrong clock may rightly shorten a brief life by all of it.
uint64_t anyLifetimeMs(Run& run) {
  return !run.plan.clockFaults && run.dice.oneIn(3) ? 3000 : 86'400'000;
}

void describeIssue(Run& run, wire::IssueCredential::Builder out) {
  Dice& dice = run.dice;
  auto holder = out.initHolder();
  holder.setRole(dice.pick({wire::Role::USER, wire::Role::USER, wire::Role::JOINER}));
  holder.setName(dice.pick({"dave", "dave", "erin@corp", "../x"}));
  holder.setAdmin(dice.oneIn(2));
  holder.initGroups(1).set(0, "dev");
  out.setLifetimeMs(dice.oneIn(2) ? 0 : anyLifetimeMs(run));
  out.setKey(dice.pick({"1", "2", "3"}));
}

void describeRevocation(Run& run, wire::Revoke::Builder out) {
  if (!run.credentials.empty() && !run.dice.oneIn(3)) {
    out.setSerial(run.dice.among(run.credentials)->getSerial());
  } else if (run.dice.oneIn(2)) {
    out.setUser(run.dice.pick({"dave", "alice"}));
  } else {
    out.setNode("new-1");
  }
}

void describeRequest(Run& run, Who who, Draft out) {
  using Use = wire::Identity::Use;
  Dice& dice = run.dice;
  const char* node = dice.pick({"new-1", "new-1", "new-2", "../x"});
  if (who.getRole() == wire::Role::JOINER && !dice.oneIn(4)) {
    out.initJoinNode().setName(node);
    out.getJoinNode().setKey(dice.pick({"1", "2"}));
    return;
  }
  switch (who.getUse() == Use::LINK ? dice.between(3, 7) : dice.between(0, 11)) {
    case 0:
    case 1:
    case 2: describeIssue(run, out.initIssueCredential()); break;
    case 3:
    case 4:
    case 5: {
      auto request = out.initIssueToken();
      request.setUse(dice.pick({Use::BEARER, Use::LINK}));
      request.setReadOnly(dice.oneIn(3));
      request.setLifetimeMs(anyLifetimeMs(run));
      request.setKey(std::to_string(++run.connections));
      break;
    }
    case 6: out.setListTokens(""); break;
    case 7: out.setListCredentials(""); break;
    case 8: out.setEnrolNode(node); break;
    case 9: out.setRenewCredential(); break;
    default: describeRevocation(run, out.initRevoke());
  }
}

}  // namespace

void useCredentials(Run& run) {
  User user = User::named(run.dice.pick({"root", "root", "alice"}));
  if (!run.credentials.empty() && run.dice.oneIn(2)) {
    user = {fmt::format("client-{}", ++run.connections), run.dice.among(run.credentials)};
    // One that no longer stands is never answered.
    run.after(Duration(300), [&run, process = user.process] { run.clients.disconnect(process); });
  }
  run.clients.ask(
      user, [&](Draft out) { describeRequest(run, *user.identity, out); },
      [&run](Received answer) {
        if (answer.isCredential()) {
          if (const Who holder = answer.getCredential().getToken().getIdentity();
              holder.getRole() != wire::Role::NODE) {
            run.credentials.emplace_back(holder);
          }
        }
      });
}

}  // namespace heddle::explorer
