#pragma once

#include <string>

#include "actors/model/error.hpp"

// A Hadoop client throws whichever Java class a reply names.
namespace heddle::hadoop {

constexpr std::string_view kPackage = "org.apache.hadoop.";

constexpr const char* kYarnException = "yarn.exceptions.YarnException";
constexpr const char* kAppNotFound = "yarn.exceptions.ApplicationNotFoundException";
constexpr const char* kAttemptNotFound = "yarn.exceptions.ApplicationAttemptNotFoundException";
constexpr const char* kContainerNotFound = "yarn.exceptions.ContainerNotFoundException";
constexpr const char* kNotRegistered = "yarn.exceptions.ApplicationMasterNotRegisteredException";
constexpr const char* kBadMasterCall = "yarn.exceptions.InvalidApplicationMasterRequestException";
constexpr const char* kBadAsk = "yarn.exceptions.InvalidResourceRequestException";
constexpr const char* kNoSuchService = "yarn.exceptions.InvalidAuxServiceException";
constexpr const char* kAccessDenied = "security.AccessControlException";
constexpr const char* kNoSuchMethod = "ipc.RpcNoSuchMethodException";
constexpr const char* kNoSuchProtocol = "ipc.RpcNoSuchProtocolException";
constexpr const char* kBadCall = "ipc.RpcServerException";

// The class travels in the text, which is all that a promise keeps of an exception.
inline Error javaError(const char* name, std::string_view message) {
  return Error("{}{}: {}", kPackage, name, message);
}

struct JavaException {
  // Text that names no class is a YarnException.
  explicit JavaException(const std::string& text)
      : name(text.starts_with(kPackage) ? text.substr(0, text.find(": "))
                                        : std::string(kPackage) + kYarnException),
        message(text.substr(text.starts_with(kPackage) ? name.size() + 2 : 0)) {}

  [[nodiscard]] bool is(const char* other) const { return name.ends_with(other); }

  std::string name;
  std::string message;
};

// Throws unless the bytes are such a message.
template <class Proto>
Proto parsed(std::string_view bytes) {
  Proto message;
  if (!message.ParsePartialFromArray(bytes.data(), static_cast<int>(bytes.size())) ||
      !message.IsInitialized()) {
    throw javaError(kBadCall, "a message is malformed");
  }
  return message;
}

}  // namespace heddle::hadoop
