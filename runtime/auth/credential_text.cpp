#include "runtime/auth/credential_text.hpp"

#include <cstring>
#include <span>

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/strip.h>

#include "actors/codec/decode.hpp"
#include "actors/model/error.hpp"

namespace heddle {
namespace {

constexpr const char* kJoinPrefix = "heddle-join-";
constexpr const char* kUserPrefix = "heddle-user-";
constexpr const char* kTokenPrefix = "heddle-token-";

const char* prefixFor(wire::Role role) {
  return role == wire::Role::JOINER ? kJoinPrefix : kUserPrefix;
}

}  // namespace

std::string credentialText(const Credential& credential) {
  return prefixFor(credential->getToken().getIdentity().getRole()) +
         absl::WebSafeBase64Escape(std::string(credential.bytes()));
}

std::string tokenText(wire::Token::Reader token) {
  const auto words = capnp::canonicalize(token);
  return kTokenPrefix +
         absl::WebSafeBase64Escape(std::string(view(capnp::Data::Reader(words.asBytes()))));
}

Credential tokenFromText(std::string_view text) {
  const std::string word(text);
  std::string bytes;
  absl::WebSafeBase64Unescape(absl::StripPrefix(absl::StripAsciiWhitespace(word), kTokenPrefix),
                              &bytes);
  try {
    return Credential::build([&](auto out) { out.setToken(*decode<wire::Token>(bytes)); });
  } catch (const Error&) {
    return {};
  }
}

Credential credentialFromText(std::string_view text, wire::Role role) {
  const bool joins = role == wire::Role::JOINER;
  const char* wanted = joins ? "a join token, as 'heddle admin join-token' prints"
                             : "a user's credential, as 'heddle admin issue' prints";
  std::string word(absl::StripPrefix(std::string(text), "\xEF\xBB\xBF"));
  std::erase_if(word, absl::ascii_isspace);
  if (!word.starts_with(prefixFor(role))) {
    throw Error("that is not {}; one begins with '{}'", wanted, prefixFor(role));
  }
  try {
    std::string bytes;
    absl::WebSafeBase64Unescape(word.substr(std::strlen(prefixFor(role))), &bytes);
    return decode<wire::Credential>(bytes);
  } catch (const Error&) {
    throw Error("that is only part of {}; copy all of it", wanted);
  }
}

std::vector<std::string> hideSecretArguments(int argc, char** argv) {
  std::vector<std::string> arguments(argv + 1, argv + argc);
  for (char* argument : std::span(argv, argc)) {
    for (const char* prefix : {kJoinPrefix, kUserPrefix}) {
      if (char* secret = std::strstr(argument, prefix)) {
        secret += std::strlen(prefix);
        std::memset(secret, 0, std::strlen(secret));
      }
    }
  }
  return arguments;
}

}  // namespace heddle
