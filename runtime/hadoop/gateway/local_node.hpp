#pragma once

#include "actors/codec/signing.hpp"
#include "runtime/auth/dial.hpp"
#include "runtime/client/connection/session.hpp"
#include "runtime/hadoop/rpc/records.hpp"

namespace heddle::hadoop {

// A node that this gateway serves, with that node's own credential.
struct LocalNode {
  LocalNode(EventLoop& loop, const NodeFolder& own)
      : folder(own),
        dial([&loop, own] {
          return dialRemote(
              loop, [own] { return readCredential(own.credential()); }, ConnectionKind::kControl);
        }),
        manager(loop, dial, Session::AtFirst::kWait) {}

  [[nodiscard]] std::string passOf(const ContainerId& master) const {
    return derivePass(view(readCredential(folder.credential())->getNodeKey()), master.text());
  }

  NodeFolder folder;
  Dial dial;
  Session manager;
};

using LocalNodes = std::map<std::string, LocalNode>;

}  // namespace heddle::hadoop
