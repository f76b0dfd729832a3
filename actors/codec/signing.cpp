#include "actors/codec/signing.hpp"

#include <optional>

#include <absl/strings/escaping.h>
#include <capnp/any.h>
#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <openssl/sha.h>

#include "actors/model/error.hpp"

namespace heddle {
namespace {

using Mac = std::unique_ptr<EVP_MAC_CTX, decltype(&EVP_MAC_CTX_free)>;

Mac newHmac() {
  EVP_MAC* algorithm = EVP_MAC_fetch(nullptr, "HMAC", nullptr);
  Mac state(algorithm == nullptr ? nullptr : EVP_MAC_CTX_new(algorithm), EVP_MAC_CTX_free);
  EVP_MAC_free(algorithm);
  std::string digest = "SHA256";
  const std::array settings{OSSL_PARAM_construct_utf8_string("digest", digest.data(), 0),
                            OSSL_PARAM_construct_end()};
  if (!state || EVP_MAC_CTX_set_params(state.get(), settings.data()) != 1) {
    throw Error("OpenSSL has no HMAC with SHA-256");
  }
  return state;
}

bool matches(const std::string& expected, capnp::Data::Reader given) {
  return given.size() == expected.size() &&
         CRYPTO_memcmp(expected.data(), given.begin(), expected.size()) == 0;
}

// Finding the algorithm costs more than using it, and so does taking a key. A node always verifies
// with the same key, and a busy manager signs for one node several times in a row.
EVP_MAC_CTX* startHmac(std::string_view key) {
  thread_local const Mac kState = newHmac();
  thread_local std::optional<std::string> lastKey;
  if (lastKey && matches(*lastKey, asData(key))) {
    return EVP_MAC_init(kState.get(), nullptr, 0, nullptr) == 1 ? kState.get() : nullptr;
  }
  lastKey = key;  // Its bytes are never null, which OpenSSL would take to mean the last key.
  if (EVP_MAC_init(kState.get(), asData(*lastKey).begin(), key.size(), nullptr) != 1) {
    lastKey.reset();
    return nullptr;
  }
  return kState.get();
}

std::string hmac(std::string_view key, std::string_view label, std::string_view text) {
  EVP_MAC_CTX* state = startHmac(key);
  const auto add = [state](std::string_view part) {
    return EVP_MAC_update(state, asData(part).begin(), part.size()) == 1;
  };
  std::string mac(SHA256_DIGEST_LENGTH, '\0');
  size_t written = 0;
  if (state == nullptr || !add(label) || !add(":") || !add(text) ||
      EVP_MAC_final(state, reinterpret_cast<unsigned char*>(mac.data()), &written, mac.size()) !=
          1) {
    throw Error("OpenSSL could not compute an HMAC");
  }
  return mac;
}

template <class Reader>
std::string sign(std::string_view key, std::string_view label, Reader subject) {
  const auto canonical = capnp::canonicalize(subject);
  return hmac(key, label, view(capnp::Data::Reader(canonical.asBytes())));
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

std::string derivePass(std::string_view nodeKey, std::string_view masterId) {
  return absl::BytesToHexString(hmac(nodeKey, "pass", masterId));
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
