#include "apps/demandspike/plan/target.hpp"

#include <absl/strings/ascii.h>
#include <arpa/inet.h>

#include "apps/demandspike/plan/parsing.hpp"
#include "apps/demandspike/plan/template.hpp"

namespace demandspike {
namespace {

constexpr uint32_t kHeaviest = 1000;

uint16_t usualPort(bool secure) {
  return secure ? 443 : 80;
}

bool isMadeOf(std::string_view text, std::string_view punctuation) {
  return !text.empty() && std::ranges::all_of(text, [&](char letter) {
    return absl::ascii_isalnum(letter) || punctuation.find(letter) != std::string_view::npos;
  });
}

Origin parseOrigin(bool secure, std::string_view authority) {
  if (authority.find('@') != std::string_view::npos) {
    throw Error("a URL may not hold a user or password; send an Authorization header instead");
  }
  const bool bracketed = authority.starts_with('[');
  const size_t colon = authority.find(':', bracketed ? authority.find(']') : 0);
  const std::string_view host = authority.substr(0, colon);
  Origin origin{secure, lowered(bracketed ? host.substr(1, host.size() - 2) : host),
                usualPort(secure)};
  in6_addr address{};
  if (bracketed ? !host.ends_with(']') || inet_pton(AF_INET6, origin.host.c_str(), &address) != 1
                : !isMadeOf(host, ".-_")) {
    throw Error("the URL's host '{}' is no name or address; write it like example.com or [::1]",
                host);
  }
  if (colon != std::string_view::npos) {
    try {
      origin.port = parseCount(authority.substr(colon + 1), UINT16_MAX);
    } catch (const Error& error) {
      throw Error("the URL's port {}", error.what());
    }
  }
  return origin;
}

std::string parsePath(std::string_view text) {
  Template::check(text);
  std::string path = text.starts_with('/') ? "" : "/";
  for (const char letter : text.substr(0, text.find('#'))) {
    if (absl::ascii_iscntrl(letter) || letter == ' ') {
      throw Error("a URL may not hold a space or a control character; write a space as %20");
    }
    path += absl::ascii_isascii(letter) ? std::string(1, letter)
                                        : fmt::format("%{:02X}", static_cast<uint8_t>(letter));
  }
  return path;
}

}  // namespace

std::string Origin::authority() const {
  return (host.find(':') == std::string::npos ? host : "[" + host + "]") +
         (port == usualPort(secure) ? "" : fmt::format(":{}", port));
}

std::string Origin::text() const {
  return (secure ? "https://" : "http://") + authority();
}

Header Header::parse(std::string_view text) {
  const size_t colon = text.find(':');
  const std::string_view name = trimmed(text.substr(0, colon));
  if (colon == std::string_view::npos || !isMadeOf(name, "!#$%&'*+-.^_`|~")) {
    throw Error("a header needs a name and a colon; write it like 'Accept: text/html'");
  }
  const std::string_view value = trimmed(text.substr(colon + 1));
  if (std::ranges::any_of(value, [](char c) { return absl::ascii_iscntrl(c) && c != '\t'; })) {
    throw Error("the value of {} holds a line break or a control character; remove it", name);
  }
  if (lowered(name) == "content-length" || lowered(name) == "transfer-encoding") {
    throw Error("{} follows from the body; leave it out", name);
  }
  Template::check(value);
  return {std::string(name), std::string(value)};
}

Target Target::parse(std::string_view text) {
  Target target;
  std::string_view url = trimmed(text);
  bool weighted = false;
  for (size_t space = 0; (space = url.find(' ')) < url.find_first_of(":/.");) {
    const std::string_view word = url.substr(0, space);
    const bool isWeight = absl::ascii_isdigit(word.front());
    if (isWeight ? std::exchange(weighted, true) : !target.method.empty()) {
      throw Error("a target has one weight and one method; give a target for each");
    }
    if (isWeight) {
      target.weight = parseWeight(word);
    } else {
      target.method = parseMethod(word);
    }
    url = trimmed(url.substr(space));
  }
  const size_t slashes = url.find("://");
  const std::string scheme = lowered(url.substr(0, slashes));
  if (slashes == std::string_view::npos || (scheme != "http" && scheme != "https")) {
    throw Error("a URL must begin with http:// or https://, like http://127.0.0.1:8080/path");
  }
  url.remove_prefix(slashes + 3);
  const size_t pathAt = std::min(url.size(), url.find_first_of("/?#"));
  target.origin = parseOrigin(scheme == "https", url.substr(0, pathAt));
  target.path = parsePath(url.substr(pathAt));
  return target;
}

bool Target::hasHeader(std::string_view name) const {
  return std::ranges::any_of(
      headers, [&](const Header& header) { return lowered(header.name) == lowered(name); });
}

std::string Target::text() const {
  const size_t query = path.find('?');
  return fmt::format("{} {}{}{}", method, origin.text(), path.substr(0, query),
                     query == std::string::npos ? "" : "?...");
}

std::string parseMethod(std::string_view text) {
  std::string method = absl::AsciiStrToUpper(std::string(trimmed(text)));
  if (!isMadeOf(method, "-_") || method == "CONNECT") {
    throw Error("'{}' is not a method that can be sent; use one like GET, POST or PUT", text);
  }
  return method;
}

uint32_t parseWeight(std::string_view text) {
  return parseCount(text, kHeaviest);
}

}  // namespace demandspike
