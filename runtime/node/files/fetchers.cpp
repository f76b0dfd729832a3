#include "runtime/node/files/fetchers.hpp"

#include <algorithm>

#include <sys/mman.h>
#include <sys/stat.h>

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <kj/encoding.h>

#include "actors/model/error.hpp"
#include "actors/model/store_keys.hpp"
#include "actors/model/text.hpp"
#include "actors/policy/commands/inline_scripts.hpp"
#include "actors/policy/commands/task_command.hpp"

namespace heddle {
namespace {

// Prefixes, in upper or lower case, of the variables that `curl`, `cat` and `tar` are given.
constexpr auto kForBuiltIns = std::to_array<std::string_view>(
    {"HTTP_PROXY=", "HTTPS_PROXY=", "ALL_PROXY=", "NO_PROXY=", "CURL_CA_BUNDLE=", "SSL_CERT_FILE=",
     "SSL_CERT_DIR=", "HEDDLE_KEEPER="});

// Prefixes of the variables that would make a node's own fetch command load its user's code.
constexpr auto kLoadsCode = std::to_array<std::string_view>(
    {"LD_", "PYTHON", "VIRTUAL_ENV=", "CONDA_", "PYENV_", "PERL5", "PERLLIB=", "RUBY", "GEM_",
     "NODE_PATH=", "NODE_OPTIONS=", "CLASSPATH=", "BASH_ENV=", "ENV="});

bool startsWithAny(std::string_view entry, std::span<const std::string_view> starts) {
  return std::ranges::any_of(starts,
                             [&](std::string_view start) { return entry.starts_with(start); });
}

// A URL may hold a secret, and arguments are public. The file lasts as long as this process.
std::string curlConfig(const std::string& url) {
  const int file = check(memfd_create("url", 0), "pass the URL on");
  const std::string quoted =
      absl::StrReplaceAll(url, {{"\\", "\\\\"}, {"\"", "\\\""}, {"\n", "\\n"}, {"\r", "\\r"}});
  if (!writeAll(file, fmt::format("url = \"{}\"\n", quoted))) {
    throwSystemError("pass the URL on");
  }
  return fmt::format("/proc/self/fd/{}", file);
}

std::vector<std::string> builtInFetcher(const std::string& scheme, const std::string& url) {
  if (scheme == "http" || scheme == "https") {
    const char* redirects = scheme == "https" ? "=https" : "=http,https";
    // --disable keeps it from reading a .curlrc, but only as the first argument.
    return {"curl",       "--disable", "--silent",      "--show-error", "--fail",
            "--location", "--globoff", "--proto-redir", redirects,      "--speed-time",
            "60",         "--config",  curlConfig(url)};
  }
  if (scheme != "file") {
    throw Error("this node has no command for {0}: URLs; set node.fetch.{0}", scheme);
  }
  return {"cat", pathOfFileUrl(url)};
}

}  // namespace

std::string pathOfFileUrl(const std::string& url) {
  std::string path = url.substr(url.find(':') + 1);
  for (const std::string_view host : {"///", "//localhost/"}) {
    path.erase(0, path.starts_with(host) ? host.size() - 1 : 0);
  }
  if (!path.starts_with('/') || path.starts_with("//")) {
    throw Error("a file: URL names a full path on the node; write it like file:///data/input");
  }
  return kj::decodeUriComponent(kj::StringPtr(path.c_str())).cStr();
}

Fetcher::Fetcher(const Staging& staging, wire::ShippedFile::Reader file, bool isFolder)
    : staging_(staging), fromManager_(file.isDigest()) {
  if (fromManager_) {
    const std::string name =
        keys::shippedFile(view(staging.launch.getInput()), view(file.getDigest()));
    command_ = {{"/proc/self/exe", "download", staging.node.root},
                {fmt::format("{}={}", kDownloadVariable, name)},
                "/"};
    return;
  }
  const std::string url = str(file.getUrl());
  for (const auto configured : staging.settings.getFetchers()) {
    if (!isFolder && view(configured.getScheme()) == schemeOf(url)) {
      if (!InlineScripts(strings(configured.getCommand())).dangerIn(url).empty()) {
        throw Error(
            "this URL would become code in the script of node.fetch.{}; have an admin give "
            "{{}} to that script as an argument",
            schemeOf(url));
      }
      command_ = {withLine(strings(configured.getCommand()), url), configuredEnvironment(),
                  staging.destination};
      return;
    }
  }
  command_ = {isFolder ? std::vector<std::string>{"tar", "-chf", "-", "-C", pathOfFileUrl(url), "."}
                       : builtInFetcher(schemeOf(url), url),
              builtInEnvironment(), staging.destination};
}

ProcessSpec Fetcher::process() const {
  const ProcessSpec& container = staging_.container;
  if (fromManager_) {
    return {command_, ownAccount(), -1, container.err};
  }
  return {command_, container.user, -1, container.err, container.cgroup};
}

std::vector<std::string> Fetcher::builtInEnvironment() const {
  auto environment = basicEnvironment(staging_.container.user);
  for (const std::string& entry : staging_.container.command.environment) {
    if (startsWithAny(absl::AsciiStrToUpper(entry), kForBuiltIns)) {
      environment.push_back(entry);
    }
  }
  return environment;
}

// The task's other variables stay, since they may hold its credentials for the URL.
std::vector<std::string> Fetcher::configuredEnvironment() {
  auto environment = staging_.container.command.environment;
  std::erase_if(environment, [](const auto& entry) { return startsWithAny(entry, kLoadsCode); });

  // The node's programs come first, and then the task's.
  std::string tasksPath;
  for (const std::string& entry : environment) {
    if (entry.starts_with("PATH=")) {
      tasksPath = entry.substr(entry.find('=') + 1);
    }
  }
  if (const std::string path = environmentValue("PATH"); !path.empty()) {
    environment.push_back(fmt::format("PATH={}:{}", path, tasksPath));
  }
  if (const std::string java = environmentValue("JAVA_HOME"); !java.empty()) {
    environment.push_back("JAVA_HOME=" + java);
  }

  // Hadoop's scripts run ~/.hadooprc, wget reads ~/.wgetrc, and so on.
  if (std::ranges::none_of(strings(staging_.launch.getCommand().getEnvironment()),
                           [](const std::string& entry) { return entry.starts_with("HOME="); })) {
    const Path& home = emptyHome_.emplace(staging_.node.work(), staging_.container.user).path();
    // Without a .curlrc here, curl would read the one in the account's real home.
    openFile(home / ".curlrc", O_WRONLY | O_CREAT | O_EXCL, kPublicFile);
    environment.push_back("HOME=" + home.string());
  }
  return environment;
}

}  // namespace heddle
