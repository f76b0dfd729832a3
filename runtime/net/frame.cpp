#include "runtime/net/frame.hpp"

#include <endian.h>
#include <sys/socket.h>

#include "actors/codec/decode.hpp"
#include "actors/model/error.hpp"
#include "actors/model/limits.hpp"
#include "runtime/os/files.hpp"

namespace heddle {
namespace {

// The library's stream reader would allocate all that a header announces before any of it arrives.
struct Header {
  uint32_t extraSegments;
  uint32_t words;
};

std::optional<std::string> readExactly(int fd, size_t size) {
  std::string bytes(size, '\0');
  for (size_t filled = 0; filled < size;) {
    const ssize_t count = recv(fd, &bytes[filled], size - filled, MSG_WAITALL);
    if (count > 0) {
      filled += count;
    } else if (count == 0 || errno != EINTR) {
      return std::nullopt;
    }
  }
  return bytes;
}

}  // namespace

void appendFrameHeader(std::string& buffer, const Message& message) {
  const Header header{0, htole32(message.words().size())};
  buffer.append(reinterpret_cast<const char*>(&header), sizeof(header));
}

void appendFrame(std::string& buffer, const Message& message) {
  appendFrameHeader(buffer, message);
  buffer.append(message.bytes());
}

size_t frameBodyBytes(std::string_view header, size_t limit) {
  Header fields{};
  std::memcpy(&fields, header.data(), sizeof(fields));
  if (fields.extraSegments != 0) {
    throw Error("malformed frame: this is not Heddle's protocol");
  }
  const size_t bytes = size_t{le32toh(fields.words)} * sizeof(capnp::word);
  if (bytes > limit) {
    throw Error("oversized frame: {} bytes is over the limit of {}", bytes, limit);
  }
  return bytes;
}

Message decodeFromPeer(std::string_view body) {
  Message message = decode<wire::Message>(body);
  if (isHostOnly(*message)) {
    throw Error("malformed message: a peer may not send that kind");
  }
  return message;
}

std::optional<Message> readFrame(int fd) {
  const auto header = readExactly(fd, kFrameHeaderBytes);
  const auto body =
      header ? readExactly(fd, frameBodyBytes(*header, limits::kFrameBytes)) : std::nullopt;
  return body ? std::optional(decode<wire::Message>(*body)) : std::nullopt;
}

bool writeFrame(int fd, const Message& message) {
  std::string buffer;
  appendFrame(buffer, message);
  return writeAll(fd, buffer);
}

std::vector<Message> unbatch(const Message& message) {
  if (!message->isBatch()) {
    return {message};
  }
  std::vector<Message> messages;
  for (const auto inner : message->getBatch().getMessages()) {
    messages.emplace_back(inner);
  }
  return messages;
}

}  // namespace heddle
