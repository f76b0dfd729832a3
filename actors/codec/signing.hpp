#pragma once

#include "actors/model/message.hpp"

namespace heddle {

// HMAC-SHA-256 over canonical Cap'n Proto. Each use has its own label, so a signature made for one
// purpose is worthless for another.

void signToken(std::string_view signingKey, wire::Identity::Reader who, wire::Token::Builder out);
bool verifyToken(std::string_view signingKey, wire::Token::Reader token);

std::string deriveNodeKey(std::string_view signingKey, std::string_view node);
// A short public id, from which `key` cannot be found.
std::string deriveSerial(std::string_view signingKey, std::string_view name, std::string_view key);

void signGrant(std::string_view nodeKey, wire::Container::Reader container,
               wire::Grant::Builder out);
bool verifyGrant(std::string_view nodeKey, wire::Grant::Reader grant);

// A secret that a master and one node share, with which the master proves itself to that node.
std::string derivePass(std::string_view nodeKey, std::string_view masterId);

// The environment variable that hands a master the pass for its own node.
constexpr const char* kPassVariable = "HEDDLE_NODE_PASS";

// The environment variable that hands a master or worker its Credential, in base64.
constexpr const char* kCredentialVariable = "HEDDLE_CREDENTIAL";

}  // namespace heddle
