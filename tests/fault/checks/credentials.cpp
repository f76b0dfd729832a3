// A credential gives what was asked for and no more, to those who may ask, and only while it
// stands.
#include "tests/fault/checks/check.hpp"

namespace heddle::explorer {
namespace {

class CredentialCheck final : public Check {
public:
  using Check::Check;

private:
  using Kind = wire::Message;
  using Use = wire::Identity::Use;
  using Listing = wire::CredentialListing::Reader;
  using Serials = std::set<std::string>;

  static constexpr uint64_t kDayMs = 86'400'000;

  void onStored(wire::Change::Reader change) override {
    if (change.isPut() && change.getPut().isCredential()) {
      const Listing listing = change.getPut().getCredential();
      everStored_[str(listing.getHolder().getSerial())] = Owned<wire::CredentialListing>(listing);
    }
  }

  [[nodiscard]] Serials storedWhere(const std::function<bool(Listing)>& wanted) const {
    Serials serials;
    for (const Record& record : run.storedUnder(keys::credential(""))) {
      if (wanted(record->getCredential())) {
        serials.insert(str(record->getCredential().getHolder().getSerial()));
      }
    }
    return serials;
  }

  OnAnswer judge(Who user, Received request) override {
    if (user.hasSerial()) {
      const Record own = run.stored(keys::credential(view(user.getSerial())));
      if (!own || (!run.plan.clockFaults &&
                   own->getCredential().getHolder().getExpiresAt() <= run.wallClock())) {
        return [this](Received) { run.fail("a credential was honoured after its end"); };
      }
    }
    if (user.getRole() == wire::Role::JOINER) {
      return request.isJoinNode() ? judgeNode(request.getJoinNode().getName(), true)
                                  : refused("a join token can only enrol a node");
    }
    if (request.isIssueToken()) {
      return judgeToken(user, request.getIssueToken());
    }
    if (user.getUse() == Use::LINK) {
      return refused("a link can only log in", kForbidden);
    }
    const bool isAdmin = user.getAdmin() && !user.getReadOnly();
    const bool mayIssue = isAdmin && user.getUse() == Use::PLAIN;
    const OnAnswer forbidden = refused("its user may not do that", kForbidden);
    switch (request.which()) {
      case Kind::ISSUE_CREDENTIAL:
        return mayIssue ? judgeIssue(request.getIssueCredential()) : forbidden;
      case Kind::ENROL_NODE: return mayIssue ? judgeNode(request.getEnrolNode(), false) : forbidden;
      case Kind::LIST_CREDENTIALS:
        return isAdmin ? lists(storedWhere([](Listing) { return true; })) : forbidden;
      case Kind::LIST_TOKENS: return user.getReadOnly() ? forbidden : lists(tokensOf(user));
      case Kind::REVOKE:
        return isAdmin || mayEndOwn(user, request.getRevoke()) ? judgeRevoke(request.getRevoke())
                                                               : forbidden;
      case Kind::RENEW_CREDENTIAL:
        return user.hasSerial() && user.getUse() == Use::PLAIN
                   ? issues([this, serial = str(user.getSerial())](Listing listing) {
                       expectEqual("a renewed serial", view(listing.getHolder().getSerial()),
                                   serial);
                     })
                   : refused("it has nothing to renew");
      default: return {};
    }
  }

  [[nodiscard]] Serials tokensOf(Who user) const {
    return storedWhere([&](Listing each) {
      return each.getHolder().getUse() != Use::PLAIN &&
             each.getHolder().getName() == user.getName();
    });
  }

  [[nodiscard]] bool mayEndOwn(Who user, wire::Revoke::Reader request) const {
    return request.isSerial() && tokensOf(user).contains(str(request.getSerial())) &&
           (!user.getReadOnly() || request.getSerial() == user.getSerial());
  }

  [[nodiscard]] OnAnswer lists(const Serials& serials) const {
    return answered(Kind::CREDENTIALS, [this, serials](Received answer) {
      Serials given;
      for (const auto listing : answer.getCredentials()) {
        given.insert(str(listing.getHolder().getSerial()));
      }
      expectEqual("the credentials listed", given, serials);
    });
  }

  [[nodiscard]] OnAnswer issues(const std::function<void(Listing)>& test) const {
    return answered(Kind::CREDENTIAL, [this, test](Received answer) {
      const auto credential = answer.getCredential();
      const Who holder = credential.getToken().getIdentity();
      const auto found = everStored_.find(str(holder.getSerial()));
      if (found == everStored_.end()) {
        run.fail("a credential was handed out before it was stored");
        return;
      }
      expect(credential.getToken().getSignature().size() > 0 && credential.hasAddress() &&
                 credential.hasNodeKey() == (holder.getRole() == wire::Role::NODE) &&
                 (credential.getRenewAt() != 0) ==
                     (holder.getRole() == wire::Role::USER && found->second->getRenews()),
             "a credential lacks one of its parts, or has another's");
      test(*found->second);
    });
  }

  void expectLifetime(Listing listing, uint64_t lifetimeMs) const {
    if (!run.plan.clockFaults) {
      expectEqual("a credential's lifetime",
                  listing.getHolder().getExpiresAt() - listing.getIssuedAt(), lifetimeMs);
    }
  }

  // A request with an earlier one's key is answered by that one's credential.
  [[nodiscard]] OnAnswer judgeIssue(wire::IssueCredential::Reader request) {
    const Owned<wire::IssueCredential> asked(request);
    const Who wanted = asked->getHolder();
    const bool forUser = wanted.getRole() == wire::Role::USER;
    if (forUser && mentions(view(wanted.getName()), "/")) {
      return refused("that cannot name a user");
    }
    const std::string key =
        fmt::format("{} {} {}", forUser, view(wanted.getName()), view(request.getKey()));
    const Serials before = storedWhere([](Listing) { return true; });
    return issues([=, this, earlier = serialsByKey_[key]](Listing listing) {
      const Who holder = listing.getHolder();
      const std::string serial = serialsByKey_[key] = str(holder.getSerial());
      expect(!before.contains(earlier) || serial == earlier,
             "a repeated request made a second credential");
      expect(holder.getName() == asked->getHolder().getName() && holder.getRemote() &&
                 holder.getRole() == asked->getHolder().getRole() && holder.getGroups().size() == 1,
             "a credential is not for the holder that was named");
      if (!before.contains(serial)) {
        const uint64_t lifetimeMs = asked->getLifetimeMs();
        expectEqual("a credential is an admin's", holder.getAdmin(),
                    forUser && asked->getHolder().getAdmin());
        expectEqual("a credential renews", listing.getRenews(), forUser && lifetimeMs == 0);
        expectLifetime(listing, lifetimeMs == 0 ? 90 * kDayMs : lifetimeMs);
      }
    });
  }

  [[nodiscard]] OnAnswer judgeToken(Who user, wire::IssueToken::Reader request) const {
    const bool logsIn = user.getUse() == Use::LINK;
    if (!logsIn && user.getUse() != Use::PLAIN) {
      return refused("a token cannot make another", kForbidden);
    }
    const Use use = logsIn ? Use::SESSION : request.getUse();
    const std::map<Use, uint64_t> lifetimesMs{
        {Use::BEARER, request.getLifetimeMs()}, {Use::LINK, 300'000}, {Use::SESSION, 7 * kDayMs}};
    const std::string own = str(user.getSerial());
    return issues([=, this, maker = Owned<wire::Identity>(user),
                   readOnly = user.getReadOnly() || request.getReadOnly()](Listing listing) {
      const Who holder = listing.getHolder();
      expect(holder.getName() == maker->getName() && holder.getAdmin() == maker->getAdmin() &&
                 holder.getRemote() == maker->getRemote() && holder.getReadOnly() == readOnly &&
                 holder.getGroups().size() == (maker->getRemote() ? maker->getGroups().size() : 0),
             "a token has other rights than its maker gave it");
      expectEqual("a token's use", holder.getUse(), use);
      expectEqual("a token's parent", str(listing.getParent()),
                  logsIn ? str(everStored_.at(own)->getParent()) : own);
      expectLifetime(listing, lifetimesMs.at(use));
      expect(!logsIn || !run.stored(keys::credential(own)), "a link outlived its use");
    });
  }

  [[nodiscard]] OnAnswer judgeNode(capnp::Text::Reader name, bool joins) const {
    if (mentions(view(name), "/")) {
      return refused("that cannot name a node");
    }
    const Serials earlier = storedWhere([&](Listing each) {
      return each.getHolder().getRole() == wire::Role::NODE && each.getHolder().getName() == name;
    });
    if (!earlier.empty() && everStored_.at(*earlier.begin())->getJoined() != joins) {
      return refused("another machine has that name");
    }
    const OnAnswer issued = issues([this, earlier, joins, node = str(name)](Listing listing) {
      const Who holder = listing.getHolder();
      expect(holder.getRole() == wire::Role::NODE && view(holder.getName()) == node &&
                 listing.getJoined() == joins &&
                 (earlier.empty() || earlier.contains(str(holder.getSerial()))),
             "{} was given the wrong credential", node);
    });
    // With another key than the first, a second join is refused.
    return [issued, mayRefuse = joins && !earlier.empty()](Received answer) {
      if (!mayRefuse || !answer.isRefused()) {
        issued(answer);
      }
    };
  }

  [[nodiscard]] OnAnswer judgeRevoke(wire::Revoke::Reader request) const {
    const Serials serials = storedWhere([&](Listing each) {
      const Who holder = each.getHolder();
      if (request.isSerial()) {
        return holder.getSerial() == request.getSerial() || each.getParent() == request.getSerial();
      }
      return holder.getRole() == (request.isUser() ? wire::Role::USER : wire::Role::NODE) &&
             holder.getName() == (request.isUser() ? request.getUser() : request.getNode());
    });
    if (serials.empty()) {
      return refused("there is no such credential");
    }
    return [this, serials](Received answer) {
      lists(serials)(answer);
      expect(storedWhere([&](Listing each) {
               return serials.contains(str(each.getHolder().getSerial()));
             }).empty(),
             "a revocation was answered before it was stored");
    };
  }

  std::map<std::string, Owned<wire::CredentialListing>> everStored_;  // By serial.
  std::map<std::string, std::string> serialsByKey_;
};

}  // namespace

std::unique_ptr<Check> checkCredentials(Run& run) {
  return std::make_unique<CredentialCheck>(run);
}

}  // namespace heddle::explorer
