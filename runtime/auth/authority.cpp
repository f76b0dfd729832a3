#include "runtime/auth/authority.hpp"

#include <sys/random.h>

#include <absl/strings/escaping.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include "actors/model/error.hpp"
#include "runtime/os/files.hpp"

namespace heddle {
namespace {

using Key = std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)>;
using Certificate = std::unique_ptr<X509, decltype(&X509_free)>;
using Extensions = std::initializer_list<std::pair<int, std::string>>;

// In seconds since 1970.
struct Validity {
  time_t from;
  time_t until;
};

constexpr time_t kDay = 24L * 3600;
// Peers keep the CA's certificate, so it must not depend on the clock that made it. The end is
// RFC 5280's for "no expiry", 99991231235959Z.
constexpr Validity kAuthorityValidity{0, 253'402'300'799};
constexpr size_t kSigningKeyBytes = 32;

void require(bool succeeded) {
  if (!succeeded) {
    throw Error("OpenSSL could not create the cluster's certificates");
  }
}

std::string randomBytes(size_t count) {
  std::string bytes(count, '\0');
  check(getentropy(bytes.data(), count), "get random bytes");
  return bytes;
}

Key generateKey() {
  Key key(EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256"), EVP_PKEY_free);
  require(key != nullptr);
  return key;
}

// Self-signed if there is no issuer.
Certificate issue(const std::string& name, const Key& key, X509* issuer, const Key& issuerKey,
                  Validity validity, Extensions extensions) {
  Certificate certificate(X509_new(), X509_free);
  X509* raw = certificate.get();
  require(raw != nullptr);
  issuer = issuer == nullptr ? raw : issuer;
  X509_set_version(raw, X509_VERSION_3);
  ASN1_INTEGER_set(X509_get_serialNumber(raw), std::stol(randomHex(14), nullptr, 16) + 1);
  require(ASN1_TIME_set(X509_getm_notBefore(raw), validity.from) != nullptr &&
          ASN1_TIME_set(X509_getm_notAfter(raw), validity.until) != nullptr);
  X509_set_pubkey(raw, key.get());
  X509_NAME_add_entry_by_txt(X509_get_subject_name(raw), "CN", MBSTRING_ASC, asData(name).begin(),
                             -1, -1, 0);
  X509_set_issuer_name(raw, X509_get_subject_name(issuer));
  for (const auto& [id, value] : extensions) {
    const std::unique_ptr<X509_EXTENSION, decltype(&X509_EXTENSION_free)> extension(
        X509V3_EXT_conf_nid(nullptr, nullptr, id, value.c_str()), X509_EXTENSION_free);
    require(extension != nullptr && X509_add_ext(raw, extension.get(), -1) == 1);
  }
  require(X509_sign(raw, issuerKey.get(), EVP_sha256()) > 0);
  return certificate;
}

template <class Write>
std::string written(const Write& write) {
  const std::unique_ptr<BIO, decltype(&BIO_free)> buffer(BIO_new(BIO_s_mem()), BIO_free);
  require(buffer != nullptr && write(buffer.get()) == 1);
  char* text = nullptr;
  const long size = BIO_get_mem_data(buffer.get(), &text);
  return {text, static_cast<size_t>(size)};
}

std::string pemOf(const Key& key) {
  return written([&](BIO* out) {
    return PEM_write_bio_PrivateKey(out, key.get(), nullptr, nullptr, 0, nullptr, nullptr);
  });
}

std::string pemOf(const Certificate& certificate) {
  return written([&](BIO* out) { return PEM_write_bio_X509(out, certificate.get()); });
}

Key keyFromPem(std::string_view text) {
  const std::unique_ptr<BIO, decltype(&BIO_free)> buffer(
      BIO_new_mem_buf(text.data(), static_cast<int>(text.size())), BIO_free);
  Key key(PEM_read_bio_PrivateKey(buffer.get(), nullptr, nullptr, nullptr), EVP_PKEY_free);
  require(key != nullptr);
  return key;
}

Certificate selfSigned(const std::string& name, const Key& key) {
  return issue(name, key, nullptr, key, kAuthorityValidity,
               {{NID_basic_constraints, "critical,CA:TRUE,pathlen:0"},
                {NID_key_usage, "critical,keyCertSign"}});
}

}  // namespace

Owned<wire::Keys> createKeys() {
  return Owned<wire::Keys>::build([&](auto out) {
    out.setSigningKey(asData(randomBytes(kSigningKeyBytes)));
    out.setAuthorityKey(pemOf(generateKey()));
    out.setAuthorityName("Heddle cluster " + randomHex(8));
  });
}

std::string Authority::certificate() const {
  const Certificate own =
      selfSigned(str(keys_->getAuthorityName()), keyFromPem(view(keys_->getAuthorityKey())));
  return written([&](BIO* out) { return i2d_X509_bio(out, own.get()); });
}

Authority::Server Authority::issueServer(std::chrono::milliseconds lifetime,
                                         const std::set<std::string>& hosts) const {
  std::vector<std::string> names;
  for (const std::string& host : hosts) {
    const bool isAddress =
        host.find_first_not_of("0123456789.") == host.npos || host.find(':') != host.npos;
    names.push_back((isAddress ? "IP:" : "DNS:") + host);
  }
  const Key ownKey = keyFromPem(view(keys_->getAuthorityKey()));
  const Key key = generateKey();
  // It holds whether or not a jump of the clock was right, and for peers that are a day behind.
  const auto time = clock_.read();
  const Validity validity{static_cast<time_t>(time.earliest / 1000) - kDay,
                          static_cast<time_t>(time.latest / 1000) +
                              std::chrono::ceil<std::chrono::seconds>(lifetime).count()};
  return {pemOf(key),
          pemOf(issue("Heddle manager", key,
                      selfSigned(str(keys_->getAuthorityName()), ownKey).get(), ownKey, validity,
                      {{NID_subject_alt_name, fmt::format("{}", fmt::join(names, ","))},
                       {NID_ext_key_usage, "serverAuth"}}))};
}

std::string pemOfCertificate(std::string_view der) {
  return written([&](BIO* out) {
    return PEM_write_bio(out, PEM_STRING_X509, "", asData(der).begin(), std::ssize(der)) > 0 ? 1
                                                                                             : 0;
  });
}

std::string randomHex(size_t digits) {
  return absl::BytesToHexString(randomBytes(digits / 2));
}

}  // namespace heddle
