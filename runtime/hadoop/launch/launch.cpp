#include "runtime/hadoop/launch/launch.hpp"

#include <set>

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/match.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>

#include "actors/model/command.hpp"
#include "actors/model/error.hpp"
#include "actors/model/limits.hpp"
#include "runtime/config/home.hpp"
#include "runtime/hadoop/launch/credentials.hpp"
#include "runtime/net/event_loop.hpp"

namespace heddle::yarn {
namespace {

using Environment = std::map<std::string, std::string>;

constexpr size_t kPartBytes = 100 * limits::kKib;  // Linux passes no variable over 128 KiB.

constexpr auto kSetByNode = std::to_array<std::string_view>(
    {"CONTAINER_ID", "NM_HOST", "NM_PORT", "NM_HTTP_PORT", "LOCAL_DIRS", "LOCAL_USER_DIRS",
     "LOG_DIRS", "USER", "LOGNAME", "PWD", "HADOOP_TOKEN_FILE_LOCATION"});

std::string partName(size_t index) {
  return fmt::format("HEDDLE_YARN_{}", index);
}

bool isNameCharacter(char character) {
  return absl::ascii_isalnum(character) || character == '_';
}

std::string expanded(const std::string& text) {
  if (text.find('\0') != std::string::npos) {
    throw Error("a command or variable holds a zero byte; remove it");
  }
  return absl::StrReplaceAll(text, {{"<LOG_DIR>", "${LOG_DIRS}"},
                                    {"<CPS>", ":"},
                                    {"{{", "$"},
                                    {"}}", ""},
                                    {"<ADD_OPENS>",
                                     "--add-opens=java.base/java.lang=ALL-UNNAMED "
                                     "--add-exports=java.base/sun.net.dns=ALL-UNNAMED "
                                     "--add-exports=java.base/sun.net.util=ALL-UNNAMED"}});
}

// The names after each "$" and "${".
std::vector<std::string> referencesIn(const std::string& value) {
  std::vector<std::string> names;
  for (size_t at = value.find('$'); at != std::string::npos; at = value.find('$', at + 1)) {
    const auto first = value.begin() + static_cast<ptrdiff_t>(at) + (value[at + 1] == '{' ? 2 : 1);
    names.emplace_back(first, std::find_if_not(first, value.end(), isNameCharacter));
  }
  return names;
}

// Each variable after those that it refers to. A circle is broken where it is entered.
std::string exports(const Environment& environment) {
  std::string lines;
  std::set<std::string> seen;
  std::vector<std::pair<std::string, bool>> pending;  // With whether its references are done.
  for (const auto& variable : environment) {
    pending.emplace_back(variable.first, false);
  }
  while (!pending.empty()) {
    const auto [name, ready] = std::move(pending.back());
    pending.pop_back();
    if (ready) {
      lines += fmt::format("export {}=\"{}\"\n", name, environment.at(name));
    } else if (environment.contains(name) && seen.insert(name).second) {
      pending.emplace_back(name, true);
      for (std::string& other : referencesIn(environment.at(name))) {
        pending.emplace_back(std::move(other), false);
      }
    }
  }
  return lines;
}

// Nothing is escaped, so the shell reads the command twice. Applications rely on that.
std::string scriptFor(const LaunchContext& context, const Environment& further) {
  if (context.commands.empty()) {
    throw Error("there is no command to run");
  }
  Environment environment = further;
  for (const auto& [name, value] : context.environment) {
    if (name.empty() || absl::ascii_isdigit(name[0]) ||
        !std::ranges::all_of(name, isNameCharacter)) {
      throw Error("'{}' cannot name a variable; use letters, digits and '_'", name);
    }
    if (std::ranges::count(kSetByNode, name) == 0) {
      environment.emplace(name, expanded(value));
    }
  }
  return fmt::format("set -e\nexport JVM_PID=$$\n{}exec /bin/bash -c \"{}\"\n",
                     exports(environment), expanded(absl::StrJoin(context.commands, " ")));
}

void requireStaysInside(const std::string& name) {
  const Path path = Path(name).lexically_normal();
  if (name.empty() || name.find('\0') != std::string::npos || path.is_absolute() ||
      *path.begin() == ".." || path == ".") {
    throw Error("'{}' cannot name a local resource; give a path inside the container's folder",
                name);
  }
}

bool endsAsArchive(const std::string& url) {
  return std::ranges::any_of(std::array{".jar", ".zip", ".tar", ".tar.gz", ".tgz"},
                             [&](const char* end) { return absl::EndsWithIgnoreCase(url, end); });
}

template <class Builder>
void describeStart(const LaunchContext& context, const Environment& further, Builder out) {
  if (context.resources.size() > limits::kShippedFiles) {
    throw Error("a container may have at most {} local resources; pack them into an archive",
                limits::kShippedFiles);
  }
  Preparation preparation{scriptFor(context, further), context.credentials};
  auto files = out.initFiles(context.resources.size());
  for (const LocalResource& resource : context.resources) {
    requireStaysInside(resource.name);
    auto file = files[preparation.names.size()];
    file.setName(Preparation::shippedName(preparation.names.size()));
    file.setLabel(resource.name);
    file.setUrl(resource.url);
    file.setUnpack(resource.archive && endsAsArchive(resource.url));
    file.setModifiedAt(resource.modifiedAt);
    file.setReadOnly(true);
    preparation.names.push_back(resource.name);
  }
  // Whatever starts a container on a node is `heddle` itself.
  Command{{"/proc/self/exe", "yarn-container"}, preparation.variables()}.write(out.initCommand());
}

}  // namespace

void describeMaster(const LaunchContext& context, const std::string& appId,
                    wire::AppSpec::Builder out) {
  std::ignore = withToken(context.credentials, "", {});  // Throws now what its node would.
  describeStart(context,
                {{"APPLICATION_WEB_PROXY_BASE", "/proxy/" + appId},
                 {"APP_SUBMIT_TIME_ENV", std::to_string(wallClockMs())}},
                out);
  out.getMaster().setManaged();
  out.setMasterSeconds(limits::kMasterSeconds);  // YARN's masters may register late.
}

void describeLaunch(const LaunchContext& context, wire::Launch::Builder out) {
  describeStart(context, {}, out);
}

std::string Preparation::shippedName(size_t index) {
  return fmt::format(".resource-{}", index);
}

std::vector<std::string> Preparation::variables() const {
  std::string text = absl::Base64Escape(script) + ',' + absl::Base64Escape(credentials);
  for (const std::string& name : names) {
    text += ',' + absl::Base64Escape(name);
  }
  std::vector<std::string> parts;
  for (size_t offset = 0; offset < text.size(); offset += kPartBytes) {
    parts.push_back(partName(parts.size()) + '=' + text.substr(offset, kPartBytes));
  }
  return parts;
}

Preparation Preparation::take() {
  std::string text;
  for (size_t index = 0; !environmentValue(partName(index).c_str()).empty(); ++index) {
    text += environmentValue(partName(index).c_str());
    unsetenv(partName(index).c_str());
  }
  std::vector<std::string> fields = absl::StrSplit(text, ',');
  if (fields.size() < 2) {
    throw Error("only a node runs this, to start a YARN container");
  }
  for (std::string& field : fields) {
    absl::Base64Unescape(std::string(field), &field);
  }
  return {fields[0], fields[1], {fields.begin() + 2, fields.end()}};
}

}  // namespace heddle::yarn
