#include "actors/model/signing.hpp"

#include <absl/strings/escaping.h>
#include <capnp/any.h>
#include <openssl/crypto.h>
#include <openssl/hmac.h>
#include <openssl/sha.h>

#include "actors/model/error.hpp"

namespace heddle {
namespace {

std::string hmac(std::string_view key, std::string_view label, std::string_view text) {
  const std::string labelled = fmt::format("{}:{}", label, text);
  std::string mac(SHA256_DIGEST_LENGTH, '\0');
  if (HMAC(EVP_sha256(), key.data(), static_cast<int>(key.size()), asData(labelled).begin(),
           labelled.size(), reinterpret_cast<unsigned char*>(mac.data()), nullptr) == nullptr) {
    throw Error("OpenSSL could not compute an HMAC");
  }
  return mac;
}

template <class Reader>
std::string sign(std::string_view key, std::string_view label, Reader subject) {
  const auto canonical = capnp::canonicalize(subject);
  return hmac(key, label, view(capnp::Data::Reader(canonical.asBytes())));
}

bool matches(const std::string& expected, capnp::Data::Reader given) {
  return given.size() == expected.size() &&
         CRYPTO_memcmp(expected.data(), given.begin(), expected.size()) == 0;
}

}  // namespace

void signToken(std::string_view signingKey, wire::Identity::Reader who, wire::Token::Builder out) {
  out.setIdentity(who);
  out.setSignature(asData(sign(signingKey, "token", who)));
}

bool verifyToken(std::string_view signingKey, wire::Token::Reader token) {
  return matches(sign(signingKey, "token", token.getIdentity()), token.getSignature());
}

std::string deriveNodeKey(std::string_view signingKey, std::string_view node) {
  return hmac(signingKey, "node", node);
}

std::string deriveSerial(std::string_view signingKey, std::string_view name, std::string_view key) {
  constexpr size_t kSerialBytes = 8;
  return absl::BytesToHexString(
      hmac(signingKey, "serial", fmt::format("{} {}", name, key)).substr(0, kSerialBytes));
}

void signGrant(std::string_view nodeKey, wire::Container::Reader container,
               wire::Grant::Builder out) {
  out.setContainer(container);
  out.setToken(asData(sign(nodeKey, "grant", container)));
}

bool verifyGrant(std::string_view nodeKey, wire::Grant::Reader grant) {
  return matches(sign(nodeKey, "grant", grant.getContainer()), grant.getToken());
}

}  // namespace heddle
