#include "apps/demandspike/http/reply.hpp"

#include <absl/strings/match.h>

#include "apps/demandspike/plan/parsing.hpp"

namespace demandspike {

Reply::Reply(bool toHead, uint64_t mostBytes) : mostBytes_(mostBytes), toHead_(toHead) {
  http_parser_init(&parser_, HTTP_RESPONSE);
}

bool Reply::take(std::string_view bytes) {
  static constexpr http_parser_settings kCallbacks{.on_header_field = onName,
                                                   .on_header_value = onValue,
                                                   .on_headers_complete = onHeaders,
                                                   .on_message_complete = onComplete};
  bytes_ += bytes.size();
  if (bytes_ > mostBytes_) {
    throw Fault(Outcome::kOversized,
                fmt::format("a reply passed {} bytes; raise --max-reply to allow it", mostBytes_));
  }
  parser_.data = this;
  const size_t used = http_parser_execute(&parser_, &kCallbacks, bytes.data(), bytes.size());
  if (whole_) {
    reusable_ = reusable_ && used == bytes.size();  // What follows answers no request.
    return true;
  }
  if (bytes.empty()) {
    throw Fault(Outcome::kClosed, "the server closed the connection");
  }
  const auto error = HTTP_PARSER_ERRNO(&parser_);
  if (error == HPE_CB_headers_complete) {
    throw Fault(Outcome::kGarbled, fmt::format("status {} answers no such request", status()));
  }
  if (error != HPE_OK) {
    throw Fault(error == HPE_HEADER_OVERFLOW ? Outcome::kOversized : Outcome::kGarbled,
                fmt::format("not an HTTP/1.1 reply: {}", http_errno_description(error)));
  }
  return false;
}

Outcome Reply::outcome() const {
  constexpr std::array kByClass{Outcome::k2xx, Outcome::k3xx, Outcome::k4xx, Outcome::k5xx};
  return kByClass.at((status() / 100) - 2);
}

int Reply::onName(http_parser* parser, const char* piece, size_t size) {
  constexpr size_t kLongestKept = 18;
  Reply& reply = *static_cast<Reply*>(parser->data);
  if (std::exchange(reply.inValue_, false)) {
    reply.name_.clear();
  }
  reply.name_.append(piece, std::min(size, kLongestKept - reply.name_.size()));
  return 0;
}

int Reply::onValue(http_parser* parser, const char* piece, size_t size) {
  Reply& reply = *static_cast<Reply*>(parser->data);
  const bool begins = !std::exchange(reply.inValue_, true);
  if (absl::EqualsIgnoreCase(reply.name_, "connection")) {
    reply.options_.append(begins ? "," : "").append(piece, size);
  }
  reply.isEncoded_ = reply.isEncoded_ || absl::EqualsIgnoreCase(reply.name_, "transfer-encoding");
  return 0;
}

// RFC 9112, 9.3 and 6.1. The parser knows when a body ends with its connection, but overlooks
// "close" in HTTP/1.0, in an interim reply and before a tab, and heeds Proxy-Connection.
bool Reply::persists() const {
  const bool isOld = (parser_.http_major * 10) + parser_.http_minor < 11;
  return http_should_keep_alive(&parser_) != 0 && !listsToken(options_, "close") &&
         (!isOld || (listsToken(options_, "keep-alive") && !isEncoded_));
}

int Reply::onHeaders(http_parser* parser) {
  constexpr int kRefuse = -1;
  constexpr int kSkipBody = 1;
  const unsigned status = parser->status_code;
  if (status < 100 || status >= 600 || status == HTTP_STATUS_SWITCHING_PROTOCOLS) {
    return kRefuse;
  }
  const bool bodiless = static_cast<Reply*>(parser->data)->toHead_ || status < 200 ||
                        status == HTTP_STATUS_NO_CONTENT || status == HTTP_STATUS_NOT_MODIFIED;
  return bodiless ? kSkipBody : 0;
}

int Reply::onComplete(http_parser* parser) {
  Reply& reply = *static_cast<Reply*>(parser->data);
  if (parser->status_code < 200) {  // The real reply follows, and only a "close" holds for it too.
    reply.options_ = listsToken(reply.options_, "close") ? "close" : "";
  } else {
    reply.whole_ = true;
    reply.reusable_ = reply.persists();
    http_parser_pause(parser, 1);
  }
  return 0;
}

}  // namespace demandspike
