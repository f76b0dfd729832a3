#include "runtime/node/files/fetchers.hpp"

#include <algorithm>

#include <sys/mman.h>
#include <sys/stat.h>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>
#include <kj/encoding.h>

#include "actors/model/error.hpp"
#include "actors/model/store_keys.hpp"
#include "actors/model/text.hpp"
#include "actors/policy/commands/inline_scripts.hpp"
#include "actors/policy/commands/task_command.hpp"
#include "runtime/node/files/node_variables.hpp"
#include "runtime/node/files/scratch_counter.hpp"
#include "runtime/node/launch/subprocess.hpp"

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

// In a configured command: a path at which to make a copy, in place of writing to stdout.
constexpr const char* kCopyPlaceholder = "{to}";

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

std::vector<std::string> folderPacker(const Path& folder) {
  return {"tar", "-chf", "-", "-C", folder, "."};
}

void requireFetched(const Exit& exit, std::string_view fetcher) {
  if (!exit.succeeded()) {
    throw Error("{} {}; its stderr says why", fetcher, exit.text());
  }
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

void divideFetchers(capnp::List<wire::NodeSettings::Fetcher>::Reader configured,
                    wire::NodeSettings::Builder out) {
  std::vector<Owned<wire::NodeSettings::Fetcher>> fetchers;
  std::vector<Owned<wire::NodeSettings::Fetcher>> copiers;
  for (const auto each : configured) {
    const bool copies = std::ranges::any_of(strings(each.getCommand()), [](const auto& word) {
      return absl::StrContains(word, kCopyPlaceholder);
    });
    (copies ? copiers : fetchers).emplace_back(each);
  }
  copyInto(out.initFetchers(fetchers.size()), fetchers);
  copyInto(out.initCopiers(copiers.size()), copiers);
}

Fetcher::Shape Fetcher::fetch(const Take& take) {
  uint64_t bytes = 0;
  const Take counting = [&](std::string_view chunk) {
    bytes += chunk.size();
    checkSize_(bytes);
    take(chunk);
  };
  if (file_.isDigest()) {
    downloader_.download(
        keys::shippedFile(view(staging_.launch.getInput()), view(file_.getDigest())), counting);
    return Shape::kFile;
  }
  const std::string url = str(file_.getUrl());
  if (auto copier = commandAmong(staging_.settings.getCopiers()); !copier.empty()) {
    return fetchByCopy(std::move(copier), counting);
  }
  if (file_.getReadOnly() && schemeOf(url) == "file" && isFolderToUser(pathOfFileUrl(url))) {
    run(folderPacker(pathOfFileUrl(url)), builtInEnvironment(), counting);
    return Shape::kFolder;
  }
  if (const auto command = commandAmong(staging_.settings.getFetchers()); !command.empty()) {
    run(withLine(command, url), configuredEnvironment(), counting);
  } else {
    run(builtInFetcher(schemeOf(url), url), builtInEnvironment(), counting);
  }
  return Shape::kFile;
}

std::vector<std::string> Fetcher::commandAmong(Configured configured) const {
  const std::string url = str(file_.getUrl());
  for (const auto each : configured) {
    if (view(each.getScheme()) != schemeOf(url)) {
      continue;
    }
    if (!InlineScripts(strings(each.getCommand())).dangerIn(url).empty()) {
      throw Error(
          "this URL would become code in the script of node.fetch.{}; have an admin give "
          "{{}} to that script as an argument",
          schemeOf(url));
    }
    return strings(each.getCommand());
  }
  return {};
}

// The user's copy is then read as a file: URL is, so the cache holds nothing that the user made.
Fetcher::Shape Fetcher::fetchByCopy(std::vector<std::string> command, const Take& take) {
  const Account& user = staging_.container.user;
  const PrivateFolder folder(staging_.node.work(), user);
  const Path copy = folder.path() / "copy";
  for (std::string& word : command) {
    absl::StrReplaceAll({{kCopyPlaceholder, copy.string()}}, &word);
  }
  const auto printOnStderr = [this](std::string_view chunk) {
    std::ignore = writeAll(staging_.container.err, chunk);
  };
  const auto measure = [&] {
    ScratchCounter counter(folder.path(), user.uid, {});
    node::ScratchCount count;
    while (!(count = counter.step()).complete) {
    }
    checkSize_(count.use.bytes);
  };
  run(withLine(std::move(command), str(file_.getUrl())), configuredEnvironment(), printOnStderr,
      measure);
  const bool isFolder = isFolderToUser(copy);
  run(isFolder ? folderPacker(copy) : std::vector<std::string>{"cat", copy}, builtInEnvironment(),
      take);
  return isFolder ? Shape::kFolder : Shape::kFile;
}

void Fetcher::run(const std::vector<std::string>& arguments,
                  const std::vector<std::string>& environment, const Take& take,
                  const std::function<void()>& watch) const {
  const ProcessSpec& container = staging_.container;
  const Command command{arguments, environment, staging_.destination};
  requireFetched(
      runTool({command, container.user, -1, container.err, container.cgroup}, take, watch),
      arguments.front());
}

bool Fetcher::isFolderToUser(const Path& path) const {
  const Shared<bool> isFolder;
  runAs(staging_.container.user, [&] {
    std::error_code unknown;  // Reading it will then say what is wrong.
    *isFolder = std::filesystem::is_directory(path, unknown);
  });
  return *isFolder;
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
  Variables nodes = variablesForFetching(staging_.node);
  if (nodes.contains("PATH")) {
    environment.push_back(fmt::format("PATH={}:{}", nodes["PATH"], tasksPath));
  }

  // Of two with one name the later counts, so the rest of the node's only fill the task's gaps.
  if (nodes.contains("JAVA_HOME")) {
    environment.push_back("JAVA_HOME=" + nodes["JAVA_HOME"]);
  } else if (const std::string java = javaHomeOn(nodes["PATH"]); !java.empty()) {
    nodes["JAVA_HOME"] = java;
  }
  for (const auto& [name, value] : nodes) {
    environment.insert(environment.begin(), name + '=' + value);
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
