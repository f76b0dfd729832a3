#include "runtime/hadoop/rpc/digest_login.hpp"

#include <utility>

#include <gsasl.h>

#include <absl/strings/escaping.h>

#include "runtime/hadoop/rpc/exceptions.hpp"

namespace heddle::hadoop {

DigestLogin::DigestLogin(PasswordFor passwordFor)
    : passwordFor_(std::move(passwordFor)),
      library_(nullptr, gsasl_done),
      session_(nullptr, gsasl_finish) {
  Gsasl* library = nullptr;
  Gsasl_session* session = nullptr;
  if (gsasl_init(&library) == GSASL_OK) {
    library_.reset(library);
    gsasl_callback_hook_set(library, this);
    gsasl_callback_set(library, [](Gsasl* asking, Gsasl_session*, Gsasl_property wanted) -> int {
      return wanted == GSASL_PASSWORD
                 ? static_cast<DigestLogin*>(gsasl_callback_hook_get(asking))->supplyPassword()
                 : GSASL_NO_CALLBACK;
    });
    gsasl_server_start(library, kMechanism, &session);
  }
  session_.reset(session);
  if (!session_ || gsasl_property_set(session, GSASL_REALM, kRealm) != GSASL_OK) {
    throw Error("libgsasl cannot start {}", kMechanism);
  }
}

// Hadoop passes both halves of a token through base64.
int DigestLogin::supplyPassword() {
  const char* name = gsasl_property_fast(session_.get(), GSASL_AUTHID);
  try {
    return name != nullptr && absl::Base64Unescape(name, &identifier_)
               ? gsasl_property_set(session_.get(), GSASL_PASSWORD,
                                    absl::Base64Escape(passwordFor_(identifier_)).c_str())
               : GSASL_NO_CALLBACK;
  } catch (const Error&) {
    return GSASL_NO_CALLBACK;
  }
}

std::string DigestLogin::step(const std::string& input) {
  char* output = nullptr;
  size_t size = 0;
  const int result = gsasl_step(session_.get(), input.data(), input.size(), &output, &size);
  if (result != (std::exchange(challenged_, true) ? GSASL_OK : GSASL_NEEDS_MORE)) {
    throw JavaError(kAccessDenied, "the token is not valid here");
  }
  const std::unique_ptr<char, void (*)(void*)> owned(output, gsasl_free);
  return {output, size};
}

}  // namespace heddle::hadoop
