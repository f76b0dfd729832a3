#include "actors/codec/patch.hpp"

#include <algorithm>
#include <random>

#include "actors/core/blocks.hpp"
#include "tests/unit/harness.hpp"

namespace heddle::unit {
namespace {

std::string noise(size_t size, uint64_t seed) {
  std::mt19937_64 random(seed);
  std::string text(size, ' ');
  std::ranges::generate(text, [&] { return static_cast<char>('a' + (random() % 26)); });
  return text;
}

// What describing `value` puts on the wire, but for a block. It must come out the same.
size_t bytesFor(PatchMaker& maker, const std::string& value) {
  static uint64_t lastBlockId = 0;
  const Patched patched = maker.describe(value, lastBlockId);
  if (!patched) {
    return value.size();
  }
  REQUIRE((applyPatch(*patched.patch, view(patched.block->getKeepBlock().getBytes())) == value));
  return patched.patch.bytes().size();
}

}  // namespace

TEST_CASE("a patch makes its value, and is about as large as the edits") {
  CHECK(rc::check([] {
    std::string base;
    const int64_t kind = pick(0, 2);
    for (int part = 0; base.size() < 60'000; ++part) {
      base += kind == 0   ? noise(3000, part)
              : kind == 1 ? std::string(9000, 'x') + '\0'
                          : fmt::format("/a/long/folder/that/they/share/{}.dat", part);
    }
    std::string edited = base;
    size_t inserted = 0;
    const int64_t edits = pick(0, 6);
    for (int64_t edit = 0; edit < edits; ++edit) {
      const std::string text = noise(pick(0, 300), pick(100, 999));
      edited.replace(pick(0, std::ssize(edited)), pick(0, 1) * pick(0, 3000), text);
      inserted += text.size();
    }
    PatchMaker maker;
    RC_ASSERT(bytesFor(maker, base) == base.size());
    RC_ASSERT(bytesFor(maker, edited) <= (2 * inserted) + (edits * 1500) + 200);
  }));
}

TEST_CASE("commands that take turns each come to have a block") {
  PatchMaker maker;
  const std::string common = noise(50'000, 0);
  size_t bytes = 0;
  for (int launch = 0; launch < 300; ++launch) {
    bytes += bytesFor(maker, common + noise(20'000, 1 + (launch % 3)) + std::to_string(launch));
  }
  CHECK(bytes < 150'000);
}

TEST_CASE("a patch may neither leave its block nor make more than a command may hold") {
  const std::string block(limits::kMib, 'x');
  const auto patch = [](unsigned steps, uint32_t offset, uint32_t size) {
    return Patch::build([&](wire::Patch::Builder out) {
      for (auto step : out.initSteps(steps)) {
        step.setOffset(offset);
        step.setSize(size);
      }
    });
  };
  CHECK(isSound(*patch(8, 0, limits::kMib), block));
  CHECK_FALSE(isSound(*patch(9, 0, limits::kMib), block));
  CHECK_FALSE(isSound(*patch(1, 1, limits::kMib), block));
  CHECK_THROWS_AS(applyPatch(*patch(1, UINT32_MAX, 2), block), Error);
}

TEST_CASE("a flat command keeps empty arguments, and refuses a zero byte") {
  Command command{.arguments = {}, .environment = {"LAST=1"}};
  unflatten(flatten(Command{{"echo", "", "e=1"}, {"a=1", "B="}}), command);
  CHECK(command.arguments == std::vector<std::string>{"echo", "", "e=1"});
  CHECK(command.environment == std::vector<std::string>{"a=1", "B=", "LAST=1"});
  CHECK_THROWS_AS(flatten(Command{{std::string("a\0b", 3)}}), Error);
}

TEST_CASE("a peer keeps a bounded number of bytes in blocks, and none of an ended application's") {
  Exchange exchange;
  SentBlocks sent;
  std::set<uint64_t> kept;
  const auto deliver = [&] {
    exchange.flush([&](Address, const Message& frame) {
      for (const Message& order : unbatch(frame)) {
        CHECK((order->isKeepBlock() ? kept.insert(order->getKeepBlock().getId()).second
                                    : kept.erase(order->getDropBlock()) == 1));
      }
    });
  };
  const std::string bytes(7 * limits::kMib, 'x');
  for (const uint32_t id : {1, 2, 3, 4, 1, 5}) {
    sent.share(exchange, Address::kFirstConnection, blockOf(id, bytes), id % 2);
  }
  deliver();
  CHECK(kept == std::set<uint64_t>{1, 3, 4, 5});
  sent.withdraw(exchange, 1);
  deliver();
  CHECK(kept == std::set<uint64_t>{4});
}

}  // namespace heddle::unit
