// The simulated network passes messages on as they are. A real one decodes them, which must let
// each through unchanged, and must refuse one that was cut short.
#include "actors/codec/decode.hpp"
#include "actors/model/error.hpp"
#include "tests/fault/checks/check.hpp"

namespace heddle::explorer {
namespace {

class FrameCheck final : public Check {
public:
  using Check::Check;

private:
  // The first of each kind, in the seeds that have the most kinds.
  void onManagerInput(Who /*peer*/, Received message) override {
    if (!run.plan.credentials || !kindsSeen_.insert(message.which()).second) {
      return;
    }
    const Message copy(message);
    const auto bytes = copy.bytes();
    expect(decode<wire::Message>(bytes).bytes() == bytes, "decoding changed a message");
    expect(isHostOnly(message) == (message.isOpened() || message.isClosed() || message.isHangUp()),
           "a peer could pass for its host, or is taken to");
    for (const size_t size : {size_t{0}, bytes.size() - 1, bytes.size() - sizeof(capnp::word)}) {
      expect(isRefused(bytes.substr(0, size)), "a message that was cut short was decoded");
    }
  }

  static bool isRefused(std::string_view bytes) {
    try {
      decode<wire::Message>(bytes);
      return false;
    } catch (const Error&) {
      return true;
    }
  }

  std::set<wire::Message::Which> kindsSeen_;
};

}  // namespace

std::unique_ptr<Check> checkFrames(Run& run) {
  return std::make_unique<FrameCheck>(run);
}

}  // namespace heddle::explorer
