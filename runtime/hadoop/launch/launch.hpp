#pragma once

#include <map>
#include <string>
#include <vector>

#include "actors/model/owned.hpp"
#include "schema/master.capnp.h"

// YARN's description of a container's start, as a command and shipped files.
namespace heddle::yarn {

struct LocalResource {
  std::string name;  // In the container's folder. It may hold slashes.
  std::string url;
  bool archive = false;     // Unpacked, if the URL ends as an archive's name does.
  uint64_t modifiedAt = 0;  // Zero: unknown.
};

struct LaunchContext {
  std::vector<std::string> commands;  // Shell text.
  std::map<std::string, std::string> environment;
  std::vector<LocalResource> resources;
  std::string credentials;  // As Hadoop stores them in a file; see credentials.hpp. May be empty.
};

// Both set the command and the files, and throw Error if the context is unusable.
void describeMaster(const LaunchContext& context, const std::string& appId,
                    wire::AppSpec::Builder out);
void describeLaunch(const LaunchContext& context, wire::Launch::Builder out);

// What `heddle yarn-container` needs, on its way there through the environment.
struct Preparation {
  std::string script;
  std::string credentials;
  std::vector<std::string> names;  // Where each shipped file belongs.

  static std::string shippedName(size_t index);

  [[nodiscard]] std::vector<std::string> variables() const;
  // Also removes it from this process's environment.
  static Preparation take();
};

}  // namespace heddle::yarn
