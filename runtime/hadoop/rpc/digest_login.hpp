#pragma once

#include <functional>
#include <memory>
#include <string>

struct Gsasl;
struct Gsasl_session;

namespace heddle::hadoop {

// The server's side of SASL's DIGEST-MD5, by which a client shows that it has a token's password
// without sending it.
class DigestLogin {
public:
  static constexpr const char* kMechanism = "DIGEST-MD5";
  static constexpr const char* kRealm = "default";

  // From a token's identifier. It throws Error for one that cannot be valid.
  using PasswordFor = std::function<std::string(const std::string& identifier)>;

  explicit DigestLogin(PasswordFor passwordFor);
  DigestLogin(const DigestLogin&) = delete;
  DigestLogin& operator=(const DigestLogin&) = delete;

  // The challenge for no input, and then the server's own proof for the client's response. Throws
  // Error if that is wrong.
  std::string step(const std::string& input);

  [[nodiscard]] const std::string& identifier() const { return identifier_; }

private:
  int supplyPassword();

  PasswordFor passwordFor_;
  std::string identifier_;
  bool challenged_ = false;
  std::unique_ptr<Gsasl, void (*)(Gsasl*)> library_;
  std::unique_ptr<Gsasl_session, void (*)(Gsasl_session*)> session_;
};

}  // namespace heddle::hadoop
