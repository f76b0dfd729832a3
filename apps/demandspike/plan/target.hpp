#pragma once

#include <vector>

#include "apps/demandspike/basics.hpp"

namespace demandspike {

// A server. Targets on one origin share connections.
struct Origin {
  bool secure = false;
  std::string host{};  // An IPv6 address has no brackets here.
  uint16_t port = 0;

  [[nodiscard]] std::string authority() const;  // As the Host header has it.
  [[nodiscard]] std::string text() const;
  bool operator==(const Origin&) const = default;

  DEMANDSPIKE_FIELDS(Origin, secure, host, port)
};

struct Header {
  std::string name;
  std::string value;

  // "Name: value". Its errors never repeat the value, which may be a secret.
  static Header parse(std::string_view text);

  DEMANDSPIKE_FIELDS(Header, name, value)
};

// One kind of request. The path, the headers' values and the body are templates.
struct Target {
  Origin origin{};
  std::string path{};
  uint32_t weight = 1;
  std::string method{};
  std::vector<Header> headers{};
  std::string body{};
  std::vector<uint64_t> bodySizes{};  // In place of `body`: filler of each size in turn.

  // "[WEIGHT] [METHOD] URL". Throws Error.
  static Target parse(std::string_view text);

  [[nodiscard]] bool hasBody() const { return !body.empty() || !bodySizes.empty(); }
  [[nodiscard]] bool hasHeader(std::string_view name) const;

  // For reports, so without the query, which may hold a key.
  [[nodiscard]] std::string text() const;

  DEMANDSPIKE_FIELDS(Target, origin, path, weight, method, headers, body, bodySizes)
};

std::string parseMethod(std::string_view text);
uint32_t parseWeight(std::string_view text);

}  // namespace demandspike
