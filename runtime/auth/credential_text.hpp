#pragma once

#include "runtime/auth/dial.hpp"

// Join tokens and users' credentials, as one word that people can copy.
namespace heddle {

std::string credentialText(const Credential& credential);

// The same for a token alone, as HTTP carries it. Text that is not one gives an empty credential.
std::string tokenText(wire::Token::Reader token);
Credential tokenFromText(std::string_view text);

// Throws Error unless it is a whole credential for this role. White space is ignored.
Credential credentialFromText(std::string_view text, wire::Role role);

// Takes any such word out of what `ps` shows, and returns the arguments as they were.
std::vector<std::string> hideSecretArguments(int argc, char** argv);

}  // namespace heddle
