#pragma once

#include <http_parser.h>

#include "apps/demandspike/http/socket.hpp"

namespace demandspike {

// Follows one HTTP/1.1 reply as its bytes come, and keeps none of them.
class Reply {
public:
  Reply() = default;
  Reply(bool toHead, uint64_t mostBytes);

  // Empty `bytes` are the end of the stream. True once the reply is whole. Throws Fault.
  bool take(std::string_view bytes);

  [[nodiscard]] uint64_t bytes() const { return bytes_; }

  // Of a whole reply.
  [[nodiscard]] unsigned status() const { return parser_.status_code; }
  [[nodiscard]] Outcome outcome() const;
  [[nodiscard]] bool allowsReuse() const { return reusable_; }

private:
  static int onHeaders(http_parser* parser);
  static int onComplete(http_parser* parser);

  http_parser parser_{};
  uint64_t mostBytes_ = 0;
  uint64_t bytes_ = 0;
  bool toHead_ = false;
  bool whole_ = false;
  bool reusable_ = false;
};

}  // namespace demandspike
