#pragma once

#include <http_parser.h>

#include "apps/demandspike/http/socket.hpp"

namespace demandspike {

// Follows one HTTP/1.1 reply as its bytes come, and keeps none but its Connection options.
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
  static int onName(http_parser* parser, const char* piece, size_t size);
  static int onValue(http_parser* parser, const char* piece, size_t size);
  static int onHeaders(http_parser* parser);
  static int onComplete(http_parser* parser);

  [[nodiscard]] bool persists() const;

  http_parser parser_{};
  std::string name_;     // Enough of the present header's to tell it from those that matter.
  std::string options_;  // Of every Connection header, an interim reply's too.
  uint64_t mostBytes_ = 0;
  uint64_t bytes_ = 0;
  bool inValue_ = false;
  bool isEncoded_ = false;  // It has a Transfer-Encoding.
  bool toHead_ = false;
  bool whole_ = false;
  bool reusable_ = false;
};

}  // namespace demandspike
