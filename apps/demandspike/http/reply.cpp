#include "apps/demandspike/http/reply.hpp"

namespace demandspike {

Reply::Reply(bool toHead, uint64_t mostBytes) : mostBytes_(mostBytes), toHead_(toHead) {
  http_parser_init(&parser_, HTTP_RESPONSE);
}

bool Reply::take(std::string_view bytes) {
  static constexpr http_parser_settings kCallbacks{.on_headers_complete = onHeaders,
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
  if (parser->status_code >= 200) {  // After an interim reply, the real one follows.
    Reply& reply = *static_cast<Reply*>(parser->data);
    reply.whole_ = true;
    reply.reusable_ = http_should_keep_alive(parser) != 0;
    http_parser_pause(parser, 1);
  }
  return 0;
}

}  // namespace demandspike
