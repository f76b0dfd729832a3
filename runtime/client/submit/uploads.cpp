#include "runtime/client/submit/uploads.hpp"

#include <filesystem>

#include <sys/stat.h>
#include <unistd.h>

#include <kj/encoding.h>

#include "actors/model/error.hpp"
#include "actors/model/limits.hpp"
#include "actors/model/text.hpp"
#include "runtime/os/archive.hpp"
#include "runtime/os/digest.hpp"
#include "runtime/os/files.hpp"

namespace heddle {
namespace {

constexpr uint64_t kOfferedBytes = 16 * limits::kKib;
constexpr size_t kOffersAtOnce = 32;  // Half of the requests that a connection may have open.

bool existsHere(const std::string& path) {
  return access(path.c_str(), F_OK) == 0;
}

// "notes:old" names a file, whether or not there is one.
bool isUrl(const std::string& source) {
  const std::string scheme = schemeOf(source);
  return !scheme.empty() && source.substr(scheme.size()).starts_with(":/") && !existsHere(source);
}

struct LocalFile {
  explicit LocalFile(const std::string& path) : file(openFile(path, O_RDONLY | O_NONBLOCK)) {
    check(fstat(file, &status), "read " + path);
    if (S_ISDIR(status.st_mode)) {
      throw Error("{} is a folder; pack it with tar or zip, and use --archive", path);
    }
    if (!S_ISREG(status.st_mode)) {
      throw Error("{} is not a regular file; save it as one first", path);
    }
    if (size() > limits::kShippedBytes) {
      throw Error("{} is larger than the limit of {}; split it", path,
                  bytesText(limits::kShippedBytes));
    }
  }

  [[nodiscard]] uint64_t size() const { return status.st_size; }

  Fd file;
  struct stat status{};
};

// One local file on its way to the manager.
class FileUpload {
public:
  FileUpload(const Shipment& file, const std::string& key, std::string digest)
      : file_(file), key_(key), digest_(std::move(digest)), local_(file.source) {}

  // Asks how much of it the manager has. A small file travels with the question.
  [[nodiscard]] Message offer() const {
    const bool isWhole = !file_.unpack && local_.size() <= kOfferedBytes;
    return part(0, isWhole ? readAt(local_.file, 0, local_.size()) : "");
  }

  // Sends what the answer to the offer showed to be missing.
  void finish(uint64_t offset, const Submitter::Calls& bulk) const {
    if (file_.unpack && (offset < local_.size() || offset == 0)) {
      try {  // Each node checks too, but only once the work has waited its turn.
        checkArchive(local_.file, limits::kShippedBytes);
      } catch (const Error& error) {
        throw Error("cannot ship {}: {}", file_.source, error.what());
      }
    }
    while (offset < local_.size()) {
      const std::string bytes = readAt(local_.file, offset, limits::kPageBytes);
      if (bytes.empty()) {
        throw Error("{} changed while it was being uploaded; try again", file_.source);
      }
      offset = bulk({part(offset, bytes)}).front()->getUploaded();
    }
  }

private:
  [[nodiscard]] Message part(uint64_t offset, const std::string& bytes) const {
    return Message::build([&](Draft out) {
      auto upload = out.initUploadFile();
      upload.setKey(key_);
      upload.setDigest(digest_);
      upload.setSize(local_.size());
      upload.setSecret(file_.secret);
      upload.setOffset(offset);
      upload.setBytes(asData(bytes));
    });
  }

  const Shipment& file_;
  const std::string& key_;
  std::string digest_;
  LocalFile local_;
};

void uploadTogether(const std::vector<FileUpload>& uploads, const Submitter::Calls& bulk) {
  std::vector<Message> offers;
  offers.reserve(uploads.size());
  for (const FileUpload& upload : uploads) {
    offers.push_back(upload.offer());
  }
  const std::vector<Message> answers = bulk(offers);
  for (size_t index = 0; index < uploads.size(); ++index) {
    uploads[index].finish(answers[index]->getUploaded(), bulk);
  }
}

}  // namespace

Shipment parseShipment(const std::string& text, bool unpack) {
  const size_t hash = existsHere(text) ? std::string::npos : text.rfind('#');
  Shipment shipment{text.substr(0, hash), hash == std::string::npos ? "" : text.substr(hash + 1),
                    unpack};
  if (!isUrl(shipment.source)) {
    std::ignore = LocalFile(shipment.source);
  }
  return shipment;
}

Owned<wire::ShippedFile> describeShipment(const Shipment& file) {
  const std::string& source = file.source;
  const std::string& name = file.name;
  return Owned<wire::ShippedFile>::build([&](wire::ShippedFile::Builder out) {
    const bool remote = isUrl(source);
    const std::string path = source.substr(0, remote ? source.find('?') : source.size());
    const bool hasPath = !remote || path.rfind('/') != path.find("//") + 1;
    std::string ownName = hasPath ? path.substr(path.rfind('/') + 1) : "";
    ownName = remote ? kj::decodeUriComponent(kj::StringPtr(ownName.c_str())).cStr() : ownName;
    if (ownName.empty() && name.empty() && !file.unpack) {
      throw Error("{} ends in no file name; put one after it, like #data.bin", path);
    }
    out.setName(name.empty() && !file.unpack ? ownName : name);
    out.setLabel(ownName.empty() ? name : ownName);
    out.setUnpack(file.unpack);
    out.setSecret(file.secret);
    if (remote) {
      out.setUrl(source);
      out.setExecutable(true);  // A URL has no permissions to go by.
      return;
    }
    const LocalFile local(source);
    Digest digest;
    for (uint64_t offset = 0; offset < local.size(); offset += limits::kChunkBytes) {
      digest.add(readAt(local.file, offset, limits::kChunkBytes));
    }
    out.setDigest(digest.hex());
    out.setExecutable((local.status.st_mode & S_IXUSR) != 0);
    // A secret file's path, like that of a descriptor, may lead to something else next time.
    if (const std::string whole = std::filesystem::absolute(source);
        !file.secret && whole != "/dev/stdin" && !whole.starts_with("/dev/fd/") &&
        !whole.starts_with("/proc/")) {
      out.setSource(whole);
    }
  });
}

std::vector<Owned<wire::ShippedFile>> shipFiles(const std::vector<Shipment>& files,
                                                const std::string& key,
                                                const Submitter::Calls& bulk) {
  std::vector<Owned<wire::ShippedFile>> shipped;
  std::vector<FileUpload> uploads;
  for (const Shipment& file : files) {
    if (const auto& described = shipped.emplace_back(describeShipment(file));
        described->isDigest()) {
      uploads.emplace_back(file, key, str(described->getDigest()));
    }
    if (uploads.size() == kOffersAtOnce || shipped.size() == files.size()) {
      uploadTogether(std::exchange(uploads, {}), bulk);
    }
  }
  return shipped;
}

void uploadLines(const std::string& key, std::string_view lines,
                 const std::function<void(const Message&)>& send) {
  for (size_t offset = 0; offset < lines.size(); offset += limits::kPageBytes) {
    send(Message::build([&](Draft out) {
      auto part = out.initUpload();
      part.setKey(key);
      part.setOffset(offset);
      part.setBytes(asData(lines.substr(offset, limits::kPageBytes)));
    }));
  }
}

}  // namespace heddle
