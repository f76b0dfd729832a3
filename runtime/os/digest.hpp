#pragma once

#include <memory>
#include <string>

#include <absl/strings/escaping.h>
#include <openssl/evp.h>

namespace heddle {

// SHA-256, by which shipped files are named and checked.
class Digest {
public:
  Digest() { EVP_DigestInit(state_.get(), EVP_sha256()); }

  Digest& add(std::string_view bytes) {
    EVP_DigestUpdate(state_.get(), bytes.data(), bytes.size());
    return *this;
  }

  // Call once.
  std::string hex() {
    std::string sum(EVP_MD_CTX_get_size(state_.get()), '\0');
    EVP_DigestFinal(state_.get(), reinterpret_cast<unsigned char*>(sum.data()), nullptr);
    return absl::BytesToHexString(sum);
  }

private:
  std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> state_{EVP_MD_CTX_new(), EVP_MD_CTX_free};
};

}  // namespace heddle
