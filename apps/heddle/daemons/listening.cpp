#include "apps/heddle/daemons/listening.hpp"

#include "actors/model/limits.hpp"
#include "actors/model/text.hpp"
#include "apps/heddle/daemons/machine.hpp"
#include "runtime/net/sockets.hpp"

namespace heddle::cli {
namespace {

Listener listenOn(const std::string& address, const char* setting) {
  try {
    auto [socket, port] = listenOnAddress(address);
    const std::string host = address.substr(0, address.rfind(':'));
    const bool isEveryAddress = host == "0.0.0.0" || host == "[::]" || host == "*";
    return {std::move(socket), fmt::format("{}:{}", isEveryAddress ? hostName() : host, port)};
  } catch (const Error& error) {
    throw Error("{}; change {}", error.what(), setting);
  }
}

}  // namespace

// Running containers and open browsers know the last address, so it is kept if at all possible.
Listener listenAsSet(const std::string& chosen, const char* setting, const Path& memo,
                     const char* usual) {
  if (!chosen.empty()) {
    return listenOn(chosen, setting);
  }
  const std::string last = std::filesystem::exists(memo) ? readFile(memo, limits::kMib) : "";
  Listener listener;
  try {
    listener = listenOn(last.empty() ? usual : last, setting);
  } catch (const Error&) {
    listener = listenOn("127.0.0.1:0", setting);
  }
  if (listener.address != last) {
    replaceFile(memo, listener.address);
  }
  return listener;
}

}  // namespace heddle::cli
