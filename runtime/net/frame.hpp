#pragma once

#include <optional>
#include <vector>

#include "actors/model/message.hpp"

// A frame is Cap'n Proto's standard stream format with one segment: a zero and the number of words,
// as little-endian 32-bit integers, and then the words.
namespace heddle {

constexpr size_t kFrameHeaderBytes = 8;

void appendFrameHeader(std::string& buffer, const Message& message);
void appendFrame(std::string& buffer, const Message& message);

// Throws Error if the header is malformed or announces more than `limit`.
size_t frameBodyBytes(std::string_view header, size_t limit);

// Throws Error if it is malformed, or of a kind that no peer may send.
Message decodeFromPeer(std::string_view body);

// For a peer with no event loop. Both block; nothing, or false, means that the socket has closed.
std::optional<Message> readFrame(int fd);
[[nodiscard]] bool writeFrame(int fd, const Message& message);

// The messages in a batch, or else the message itself.
std::vector<Message> unbatch(const Message& message);

}  // namespace heddle
