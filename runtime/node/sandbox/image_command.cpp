#include "runtime/node/sandbox/image_command.hpp"

#include <algorithm>
#include <array>
#include <set>

#include <archive.h>
#include <link.h>
#include <sys/auxv.h>
#include <unistd.h>

#include <absl/strings/str_split.h>
#include <openssl/crypto.h>

#include "actors/model/text.hpp"
#include "runtime/config/home.hpp"
#include "runtime/node/sandbox/private_namespaces.hpp"

namespace heddle {
namespace {

constexpr const char* kPathInImages =
    "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";
constexpr std::array kSetByNode{"PWD", "TMPDIR", "USER", "LOGNAME", "CUDA_VISIBLE_DEVICES"};

// NVIDIA's images look for the driver here.
constexpr const char* kDriverPrograms = "/usr/local/nvidia/bin";
constexpr const char* kDriverLibraries = "/usr/local/nvidia/lib64";
constexpr const char* kUsualLibraryFolders =
    "/usr/lib/x86_64-linux-gnu:/usr/lib/aarch64-linux-gnu:/usr/lib64:/usr/lib";
constexpr std::array kDriverLibraryNames{
    "libcuda.so",       "libcudadebugger.so",  "libnvcuvid.so",
    "libnvidia-cfg.so", "libnvidia-encode.so", "libnvidia-gpucomp.so",
    "libnvidia-ml.so",  "libnvidia-nvvm",      "libnvidia-ptxjitcompiler.so"};

std::string_view variableName(std::string_view entry) {
  return entry.substr(0, entry.find('='));
}

void appendToSearchPath(Command& command, const std::string& name, const char* folder) {
  const auto last = std::find_if(command.environment.rbegin(), command.environment.rend(),
                                 [&](const auto& entry) { return variableName(entry) == name; });
  const bool isSet = last != command.environment.rend() && last->size() > name.size() + 1;
  command.environment.push_back((isSet ? *last + ":" : name + "=") + folder);
}

// Those of the keeper's variable come first.
std::vector<std::string> foldersToSearch(const char* variable, const char* usual) {
  return absl::StrSplit(environmentValue(variable) + ":" + usual, ':', absl::SkipEmpty());
}

std::vector<Binding> driverLibrariesIn(const Path& folder) {
  std::vector<Binding> found;
  std::error_code unreadable;
  for (const auto& entry : std::filesystem::directory_iterator(folder, unreadable)) {
    const std::string name = entry.path().filename();
    if (std::ranges::any_of(kDriverLibraryNames,
                            [&](auto start) { return name.starts_with(start); }) &&
        entry.is_regular_file(unreadable)) {
      found.push_back({entry.path(), Path(kDriverLibraries) / name, Binding::Kind::kReadOnly});
    }
  }
  return found;
}

struct LoadedFiles {
  Path loader;
  std::vector<Path> libraries;
};

LoadedFiles loadedFiles() {
  // These load on first use, and the image may have no copies of them.
  std::ignore = archive_version_number();
  std::ignore = OpenSSL_version_num();
  LoadedFiles files;
  dl_iterate_phdr(
      [](dl_phdr_info* object, size_t /*size*/, void* found) {
        auto& into = *static_cast<LoadedFiles*>(found);
        if (object->dlpi_addr == getauxval(AT_BASE)) {
          into.loader = object->dlpi_name;
        } else if (*object->dlpi_name == '/') {
          into.libraries.emplace_back(object->dlpi_name);
        }
        return 0;
      },
      &files);
  return files;
}

}  // namespace

void adaptToImage(Command& command, wire::Command::Reader asLaunched, const UnpackedImage& image) {
  std::set<std::string_view> taken(kSetByNode.begin(), kSetByNode.end());
  for (const auto entry : asLaunched.getEnvironment()) {
    taken.insert(variableName(view(entry)));
  }
  if (!taken.contains("PATH")) {
    command.environment.emplace_back(kPathInImages);
  }
  for (const std::string& entry : image.environment) {
    if (!taken.contains(variableName(entry)) && !entry.starts_with("HEDDLE_")) {
      command.environment.push_back(entry);
    }
  }
  if (!command.arguments.empty()) {
    return;
  }
  command.arguments = image.entrypoint;
  command.arguments.insert(command.arguments.end(), image.command.begin(), image.command.end());
  if (command.arguments.empty()) {
    throw SandboxRefusal("the image has no command of its own; put one after '--'");
  }
  if (!image.workingFolder.empty()) {
    command.directory = Path("/") / image.workingFolder;
  }
}

std::vector<Binding> bindGpuDriver(Command& command) {
  std::vector<Binding> bindings;
  for (const Path folder : foldersToSearch("LD_LIBRARY_PATH", kUsualLibraryFolders)) {
    if (bindings.empty() && access((folder / "libcuda.so.1").c_str(), F_OK) == 0) {
      bindings = driverLibrariesIn(folder);
      appendToSearchPath(command, "LD_LIBRARY_PATH", kDriverLibraries);
    }
  }
  for (const Path folder : foldersToSearch("PATH", "/usr/bin")) {
    if (access((folder / "nvidia-smi").c_str(), X_OK) == 0) {
      bindings.push_back(
          {folder / "nvidia-smi", Path(kDriverPrograms) / "nvidia-smi", Binding::Kind::kReadOnly});
      appendToSearchPath(command, "PATH", kDriverPrograms);
      break;
    }
  }
  return bindings;
}

std::vector<Binding> bindOwnProgram(Command& command) {
  constexpr std::string_view kReplaced = " (deleted)";  // By an upgrade, since the keeper started.
  std::string program = ownProgram();
  if (program.ends_with(kReplaced)) {
    program.resize(program.size() - kReplaced.size());
  }
  const Path folder = kOwnProgramFolder;
  const LoadedFiles files = loadedFiles();
  std::vector<Binding> bindings{{files.loader, folder / "loader", Binding::Kind::kReadOnly},
                                {program, folder / "heddle", Binding::Kind::kReadOnly}};
  for (const Path& library : files.libraries) {
    bindings.push_back({library, folder / library.filename(), Binding::Kind::kReadOnly});
  }
  command.arguments.front() = folder / "heddle";
  command.arguments.insert(command.arguments.begin(),
                           {folder / "loader", "--library-path", folder});
  return bindings;
}

std::vector<Binding> bindPublicEntries(const Path& folder) {
  using std::filesystem::perms;
  std::vector<Binding> bindings;
  std::error_code absent;
  for (const auto& entry : std::filesystem::directory_iterator(folder, absent)) {
    const auto status = entry.status(absent);
    const perms needed = is_directory(status) ? perms::others_exec : perms::others_read;
    if (exists(status) && (status.permissions() & needed) != perms::none) {
      bindings.push_back({entry.path(), entry.path(), Binding::Kind::kReadOnly});
    }
  }
  return bindings;
}

}  // namespace heddle
