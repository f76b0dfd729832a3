#pragma once

#include <array>

#include <kj/async-io.h>

namespace demandspike {

// Reads streams to their ends and keeps nothing, so one buffer serves any number at once.
class Discarder {
public:
  kj::Promise<void> drain(kj::AsyncInputStream& stream) {
    return stream.tryRead(buffer_.data(), 1, buffer_.size()).then([this, &stream](size_t count) {
      return count == 0 ? kj::Promise<void>(kj::READY_NOW) : drain(stream);
    });
  }

private:
  std::array<char, 16384> buffer_{};
};

}  // namespace demandspike
