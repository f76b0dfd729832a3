#include "actors/appmaster/sdk/channel.hpp"

#include "actors/model/limits.hpp"
#include "tests/unit/harness.hpp"

namespace heddle::unit {

TEST_CASE("notes arrive once and in order, however many posts are lost or repeated") {
  CHECK(rc::check([] {
    std::array ends{Channel({}, 1), Channel({}, 0)};
    std::array<int, 2> sent{};
    std::array<int, 2> received{};
    const auto carry = [&](size_t from, int64_t copies) {
      const auto post = ends.at(from).takePost();
      for (; post && copies > 0; --copies) {
        for (const auto note : ends.at(1 - from).receive((*post)->getPost())) {
          RC_ASSERT(view(note.getData()) == std::to_string(received.at(from)++));
        }
      }
    };
    for (int step = 0; step < 60; ++step) {
      const size_t side = pick(0, 1);
      if (pick(0, 1) == 0) {
        ends.at(side).send(dataNote(std::to_string(sent.at(side)++)));
      }
      ends.at(side).tick();
      carry(side, pick(0, 2));
    }
    for (size_t step = 0; step < 12; ++step) {
      ends.at(step % 2).tick();
      carry(step % 2, 1);
    }
    RC_ASSERT(received == sent);
    RC_ASSERT(ends[0].drained() && ends[1].drained());
  }));
}

TEST_CASE("a channel bounds each note and all that wait") {
  CHECK_THROWS_AS(dataNote(std::string(limits::kNoteBytes + 1, 'x')), Error);
  Channel channel({}, 0);
  const Note large = dataNote(std::string(limits::kNoteBytes, 'x'));
  for (int count = 0; count < 63; ++count) {
    channel.send(large);
  }
  CHECK_THROWS_AS(channel.send(large), Error);
}

}  // namespace heddle::unit
