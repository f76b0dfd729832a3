#pragma once

#include "runtime/client/connection/session.hpp"

namespace heddle {

// A file for each of an application's containers, which then start in private folders.
struct Shipment {
  std::string source;  // A path here, or a URL that each node fetches.
  // In the container. By default a file keeps its name, and an archive is unpacked in the folder
  // itself.
  std::string name{};
  bool unpack = false;
  bool secret = false;  // No cache keeps it, so each container fetches it anew.

  // SOURCE or SOURCE#NAME. Throws Error if a path names no file.
  static Shipment parse(const std::string& text, bool unpack);

  // Reads a local file through, for its digest.
  [[nodiscard]] Owned<wire::ShippedFile> describe() const;
  // Sends a local file, unless the manager has it already.
  void upload(EventLoop& loop, Session& bulk, const std::string& submitKey,
              std::string_view digest) const;
};

}  // namespace heddle
