#pragma once

#include <string>

#include "runtime/auth/dial.hpp"
#include "runtime/client/connection/wire_client.hpp"

// How a node, or a user on another machine, comes by its credential.
namespace heddle::cli {

// The argument is the secret itself, a file that holds it, or "-" for stdin.
std::string secretFrom(const std::string& argument);

// Sends the request to whichever manager leads, and returns the credential in its answer.
Credential exchangeCredential(const Credential& held, const Message& request);

// Both get a node's credential, and save it in the node's folder. The first is for the manager's
// own machine. The second needs a join token, for which `source` is as for `secretFrom`.
void enrolNode(WireClient& client, const std::string& name);
void joinCluster(const Home& home, const std::string& name, const std::string& source,
                 bool mayHaveJoined);

// Writes the file only if it would change.
void saveCredential(const NodeFolder& folder, const Credential& credential);

// The name under which this machine joined, or else the host's.
std::string usualNodeName(const Home& home);

}  // namespace heddle::cli
