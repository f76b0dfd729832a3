#include "apps/heddle/daemons/enrolment.hpp"

#include <unistd.h>

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include "actors/model/error.hpp"
#include "actors/model/text.hpp"
#include "apps/heddle/daemons/machine.hpp"
#include "runtime/auth/authority.hpp"
#include "runtime/auth/credential_text.hpp"
#include "runtime/auth/dial.hpp"
#include "runtime/os/logging.hpp"

namespace heddle::cli {

std::string secretFrom(const std::string& argument) {
  if (argument.empty() || argument == "-") {
    if (isatty(STDIN_FILENO) == 1) {
      std::ignore = writeAll(STDERR_FILENO, "Paste it, then press Enter and Ctrl-D: ");
    }
    return readAll(STDIN_FILENO, "the input", limits::kMib);
  }
  constexpr size_t kLongestLikelyPath = 100;  // A secret has several hundred letters.
  const bool isFile = argument.size() <= kLongestLikelyPath || access(argument.c_str(), F_OK) == 0;
  return isFile ? readFile(argument, limits::kMib) : argument;
}

Credential exchangeCredential(const Credential& held, const Message& request) {
  EventLoop loop;
  Session manager(
      loop, [&] { return dialRemote(loop, held, ConnectionKind::kControl); },
      Session::AtFirst::kFailFast);
  return Credential(loop.wait(manager.call(request))->getCredential());
}

void enrolNode(WireClient& client, const std::string& name) {
  const Credential credential(
      client.call([&](Draft out) { out.setEnrolNode(name); })->getCredential());
  const NodeFolder folder = client.home().node(name);
  makeFolder(folder.root, kPrivateFolder);
  saveCredential(folder, credential);
}

void joinCluster(const Home& home, const std::string& name, const std::string& source,
                 bool mayHaveJoined) {
  const Credential token = credentialFromText(secretFrom(source), wire::Role::JOINER);
  const NodeFolder folder = home.node(name);
  makeFolder(folder.root, kPrivateFolder);
  // Kept, so that joining again finds this node's own enrolment and does not clash with it.
  const Path keyFile = folder.root / "join-key";
  constexpr size_t kKeyDigits = 32;
  if (std::error_code absent; std::filesystem::file_size(keyFile, absent) != kKeyDigits) {
    replaceFile(keyFile, randomHex(kKeyDigits));
  }
  try {
    replaceFile(folder.credential(),
                exchangeCredential(token, Message::build([&](Draft out) {
                                     out.initJoinNode().setName(name);
                                     out.getJoinNode().setKey(readFile(keyFile, limits::kMib));
                                   }))
                    .bytes());
    replaceFile(home.joinedName(), name);
  } catch (const Error& error) {
    // The same command works at every start, even once the token has expired.
    if (!mayHaveJoined || !std::filesystem::exists(folder.credential())) {
      throw;
    }
    log(Level::kWarning, "heddle",
        fmt::format("going on with the earlier enrolment: {}", error.what()));
  }
}

void saveCredential(const NodeFolder& folder, const Credential& credential) {
  if (!std::filesystem::exists(folder.credential()) ||
      readFile(folder.credential(), limits::kMib) != credential.bytes()) {
    replaceFile(folder.credential(), credential.bytes());
  }
}

std::string usualNodeName(const Home& home) {
  if (!std::filesystem::exists(home.joinedName())) {
    return hostName();
  }
  std::string name = readFile(home.joinedName(), limits::kMib);
  absl::StripAsciiWhitespace(&name);
  if (!isPlainName(name)) {
    throw Error("{} is damaged; write this node's name in it", home.joinedName().string());
  }
  return name;
}

}  // namespace heddle::cli
