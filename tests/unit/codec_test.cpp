#include <string>
#include <tuple>
#include <vector>

#include <doctest/doctest.h>

#include "actors/codec/decode.hpp"
#include "actors/codec/patch.hpp"
#include "actors/core/blocks.hpp"
#include "actors/model/error.hpp"

namespace heddle::unit {

TEST_CASE("decoding refuses a zero byte in any text, wherever that is") {
  const std::string bad("a\0b", 3);
  const capnp::Text::Reader text(bad.data(), bad.size());
  for (const Message& message :
       {Message::build([&](Draft out) { out.setRefused(text); }),
        Message::build([&](Draft out) { out.initAvoid(2).set(1, text); }),
        Message::build([&](Draft out) { out.initNodes(2)[1].initSpec().setRack(text); }),
        Message::build([&](Draft out) { out.initAsk().getLocation().setHost(text); }),
        Message::build([&](Draft out) { out.initRevoke().setSerial(text); })}) {
    CHECK_THROWS_WITH_AS(decode<wire::Message>(message.bytes()),
                         "malformed message: a text holds a zero byte", Error);
  }
  const Message data = Message::build([&](Draft out) { out.setFileChunk(asData(bad)); });
  CHECK(view(decode<wire::Message>(data.bytes())->getFileChunk()) == bad);
}

TEST_CASE("decoding reads nothing beyond a short struct, a known union or its message") {
  // A root pointer gives its struct's words of data above bit 32, and its pointers above bit 48.
  const auto decodeWords = [](const std::vector<uint64_t>& words) {
    return decode<wire::Message>({reinterpret_cast<const char*>(words.data()), 8 * words.size()});
  };
  const auto withKind = [](size_t kind) {
    const Message message = Message::build([](Draft out) { out.setRefused(""); });
    return message.words()[1] / wire::Message::REFUSED * kind;
  };
  constexpr uint64_t kData = uint64_t{1} << 32U;
  constexpr uint64_t kPointer = uint64_t{1} << 48U;
  constexpr uint64_t kFarPointer = 2;  // To a segment that is not there.
  CHECK(decodeWords({kData, withKind(wire::Message::REFUSED), kFarPointer | kData})->isRefused());
  CHECK(decodeWords({kPointer, 0})->isDone());
  const size_t unknown = capnp::Schema::from<wire::Message>().getUnionFields().size();
  CHECK(kindOf(*decodeWords({kData | kPointer, withKind(unknown), 0})) == "unknown");
  // An empty struct, where a list of bytes should be.
  CHECK_THROWS_AS(decodeWords({kData | kPointer, withKind(wire::Message::FILE_CHUNK), kData, 0}),
                  Error);
}

TEST_CASE("decoding refuses pointers that overlap") {
  const Message message = Message::build([](Draft out) {
    auto places = out.initAvoid(2);
    places.set(0, std::string(100, 'a'));
  });
  // The list's two pointers follow the root's pointer and its struct. The second is made the same
  // as the first, but for being a word nearer.
  std::vector<uint64_t> words(message.words().begin(), message.words().end());
  const size_t first = 1 + capnp::sizeInWords<wire::Message>();
  words.at(first + 1) = words.at(first) - 4;
  CHECK_THROWS_WITH_AS(
      decode<wire::Message>({reinterpret_cast<const char*>(words.data()), 8 * words.size()}),
      "malformed message: its parts overlap", Error);
}

TEST_CASE("a peer cannot hide its host's messages in a batch") {
  const auto batchOf = [](const Message& inner) {
    return Message::build(
        [&](Draft out) { out.initBatch().initMessages(2).setWithCaveats(1, *inner); });
  };
  CHECK_FALSE(isHostOnly(*batchOf(nodeAway())));
  CHECK(isHostOnly(*batchOf(batchOf(nodeAway()))));
  CHECK(isHostOnly(*batchOf(closedBecause(""))));
  CHECK(isHostOnly(*Message::build([](Draft out) { out.setTick(); })));
  CHECK(isHostOnly(*Message::build([](Draft out) { out.setHangUp(); })));
}

TEST_CASE("a launch is expanded only while its blocks are kept") {
  const auto launch = Owned<wire::Launch>::build([](wire::Launch::Builder out) {
    out.initCommand().setArguments({"last"});
    out.initCommandPatch().setBlock(1);
    out.getCommandPatch().initSteps(1)[0].setSize(4);
  });
  for (const uint64_t dropped : {0, 1}) {
    KeptBlocks blocks;
    CHECK(blocks.obey(blockOf(1, "arun")));
    CHECK_FALSE(blocks.obey(nodeAway()));
    CHECK(blocks.obey(Message::build([](Draft out) { out.setDropBlock(2); })));
    CHECK(blocks.neededBy(*launch).size() == 1);
    const auto whole = blocks.expand(*launch);
    CHECK(strings(whole->getCommand().getArguments()) == std::vector<std::string>{"run", "last"});
    CHECK_FALSE(whole->hasCommandPatch());
    blocks.obey(Message::build([&](Draft out) { out.setDropBlock(dropped); }));
    CHECK(blocks.neededBy(*launch).empty());
    CHECK_THROWS_AS(std::ignore = blocks.expand(*launch), Error);
  }
}

TEST_CASE("only the last sixteen large values are remembered for patches") {
  for (const int others : {15, 16}) {
    PatchMaker maker;
    uint64_t lastBlock = 0;
    const auto describe = [&](int letter) {
      return maker.describe(std::string(PatchMaker::kSmallBytes, static_cast<char>(letter)),
                            lastBlock);
    };
    CHECK_FALSE(maker.describe(std::string(PatchMaker::kSmallBytes - 1, 'a'), lastBlock));
    for (int value = 0; value <= others; ++value) {
      CHECK_FALSE(describe('a' + value));
    }
    CHECK(lastBlock == 1 + static_cast<uint64_t>(others));
    CHECK(static_cast<bool>(describe('a')) == (others < 16));
  }
}

}  // namespace heddle::unit
