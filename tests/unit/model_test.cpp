#include <algorithm>

#include <openssl/hmac.h>
#include <openssl/sha.h>

#include "actors/codec/decode.hpp"
#include "actors/codec/gather.hpp"
#include "actors/codec/packed.hpp"
#include "actors/codec/signing.hpp"
#include "actors/model/store_keys.hpp"
#include "actors/model/text.hpp"
#include "actors/node/agent.hpp"
#include "tests/unit/harness.hpp"

namespace heddle::unit {

TEST_CASE("ids print and parse as YARN's do") {
  const AppId app{1700000000123, 7};
  CHECK(app.text() == "application_1700000000123_0007");
  CHECK(AppId::parse(app.text()) == app);
  CHECK(AppId::parse("7") == AppId{0, 7});
  CHECK(ContainerId{app, 1, 5}.text() == "container_1700000000123_0007_01_000005");
  CHECK(ContainerId{app, 2, (uint64_t{17} << 40U) + 5}.text() ==
        "container_e17_1700000000123_0007_02_000005");
  for (const char* bad : {"", "-1", "x", "application_1", "4294967296", "a_1_2"}) {
    CHECK_THROWS_AS(AppId::parse(bad), Error);
  }
}

TEST_CASE("a packed struct unpacks to the same bytes") {
  CHECK_FALSE(Packed(Message()).unpacked());
  std::string bytes;
  for (unsigned length = 0; length < 3000; ++length) {
    const Message original = Message::build([&](Draft out) { out.setFileChunk(asData(bytes)); });
    REQUIRE(Packed(original).unpacked().bytes() == original.bytes());
    REQUIRE(Packed<wire::Message>(*original).unpacked().bytes() == Message(*original).bytes());
    bytes.push_back(static_cast<char>(length % 200 < 100 && length % 7 < 3 ? 0 : length | 1U));
  }
}

TEST_CASE("keys and signatures are those that released programs make") {
  CHECK(keys::openTask(7, UINT32_MAX) == "live/app/0000000007/task/4294967295");
  CHECK(keys::container({{0xabc, 7}, 2, UINT64_MAX}) ==
        "past/0000000007/container/0000000000000abc00000002ffffffffffffffff");
  for (const char* key :
       {"one", "one", "two", "", "", "one"}) {  // Each may reuse the last's state.
    std::array<unsigned char, SHA256_DIGEST_LENGTH> expected{};
    HMAC(EVP_sha256(), key, static_cast<int>(std::strlen(key)), asData("node:n1").begin(), 7,
         expected.data(), nullptr);
    CHECK(deriveNodeKey(key, "n1") == std::string(expected.begin(), expected.end()));
  }
}

TEST_CASE("exit reasons map onto YARN's statuses") {
  CHECK(Exit{wire::ExitReason::EXITED, 3}.yarnStatus() == 3);
  CHECK(Exit::imposed(wire::ExitReason::LOST, "").yarnStatus() == -100);
  CHECK(Exit::imposed(wire::ExitReason::RELEASED, "").yarnStatus() == -105);
  CHECK(Exit::imposed(wire::ExitReason::KILLED, "").yarnStatus() == -106);
}

TEST_CASE("users' text cannot steer a terminal") {
  CHECK(printable("caf\xc3\xa9 \x1b[2J\n\xc2\x9b") == "caf\xc3\xa9 \\x1b[2J\\x0a\\x9b");
  CHECK(printable("\x9b") == "\xef\xbf\xbd");
}

TEST_CASE("a damaged message is refused, or else reads without throwing") {
  const Message original = Message::build([](Draft out) {
    out.initSubmit().setKey("key");
    out.getSubmit().initSpec().initCommand().setArguments({"echo", "hello"});
  });
  CHECK(decode<wire::Message>(original.bytes()).bytes() == Message(*original).bytes());
  CHECK(rc::check([&] {
    std::string bytes(original.bytes());
    for (int64_t flips = pick(1, 3); flips > 0; --flips) {
      bytes.at(pick(0, std::ssize(bytes) - 1)) = static_cast<char>(pick(0, 255));
    }
    Message decoded;
    try {
      decoded = decode<wire::Message>(bytes);
    } catch (const Error&) {
      return;
    }
    RC_ASSERT(kj::str(*decoded).size() > 0U);
  }));
}

TEST_CASE("gathered messages read as they did apart") {
  const std::vector<Message> kinds{
      Message::build([](Draft out) { out.setHeartbeat(); }),
      Message::build([](Draft out) { out.setRefused(std::string(5000, 'x')); }),
      Message::build([](Draft out) { out.initInventory().initContainers(0); }),
      Message::build([](Draft out) {
        out.setCall(7);
        out.initLaunch().initCommand().setArguments({"echo", ""});
        out.getLaunch().initGrant().initContainer().initId().setNumber(9);
      }),
      // As a peer sends it that leaves off what is zero.
      decode<wire::Message>(view(capnp::Data::Reader(
          capnp::canonicalize(*Message::build([](Draft out) { out.setCall(3); })).asBytes())))};
  CHECK(rc::check([&] {
    std::vector<Message> parts(pick(0, 20));
    std::ranges::generate(parts, [&] { return kinds.at(pick(0, std::ssize(kinds) - 1)); });
    const Message whole = gather<wire::Message>(
        parts, 8, [&](Draft out) { return out.initBatch().initMessages(parts.size()); });
    const Message received = decode<wire::Message>(whole.bytes());
    for (unsigned index = 0; index < parts.size(); ++index) {
      RC_ASSERT(kj::str(received->getBatch().getMessages()[index]) == kj::str(*parts[index]));
    }
  }));
}

TEST_CASE("a token is worthless once changed, or under another key") {
  const auto token = Owned<wire::Token>::build(
      [](auto out) { signToken("key", *identity(wire::Role::NODE, "a"), out); });
  CHECK(verifyToken("key", *token));
  CHECK_FALSE(verifyToken("other key", *token));
  CHECK_FALSE(verifyToken("key", *token.with([](auto out) { out.getIdentity().setName("b"); })));
  CHECK_FALSE(verifyToken("key", wire::Token::Reader()));
}

TEST_CASE("a node starts a container once, and only with a token made for this node") {
  Recorder context;
  node::Agent agent(context, {}, deriveNodeKey("key", "a"));
  const Address manager{20};
  const Address keeper{21};
  agent.deliver(manager, *openedBy(*identity(wire::Role::MANAGER)));
  agent.deliver(keeper, *openedBy(*identity(wire::Role::KEEPER)));
  agent.deliver(keeper, *Message::build([](Draft out) { out.initInventory(); }));
  agent.deliver(manager, *Message::build([](Draft out) { out.setNodeRegistered(); }));
  const auto launch = [&](uint64_t number, const char* node) {
    const auto container =
        Owned<wire::Container>::build([&](auto out) { out.initId().setNumber(number); });
    agent.settle();
    context.sent.clear();
    agent.deliver(manager, *Message::build([&](Draft out) {
                    signGrant(deriveNodeKey("key", node), *container, out.initLaunch().initGrant());
                  }));
    agent.settle();
    return context.sent;
  };
  CHECK(launch(1, "a").at(0).first == keeper);
  CHECK(launch(1, "a").empty());
  const auto forged = launch(2, "b");
  REQUIRE(forged.size() == 1);
  CHECK(forged[0].second->getContainerEnded().getExit().getReason() ==
        wire::ExitReason::LAUNCH_FAILED);
}

}  // namespace heddle::unit
