#include "apps/demandspike/cluster/messages.hpp"

namespace demandspike {
namespace {

// In the first byte of each piece.
constexpr int kFirstPiece = 1;
constexpr int kLastPiece = 2;

template <class Variant>
std::string encodeAny(const Variant& message) {
  return static_cast<char>(message.index()) +
         std::visit([](const auto& body) { return packed(body); }, message);
}

template <class Variant, size_t index = 0>
Variant decodeAny(std::string_view bytes) {
  if constexpr (index < std::variant_size_v<Variant>) {
    return bytes.starts_with(static_cast<char>(index))
               ? unpacked<std::variant_alternative_t<index, Variant>>(bytes.substr(1))
               : decodeAny<Variant, index + 1>(bytes);
  } else {
    throw Error("a message between the master and a worker is damaged");
  }
}

}  // namespace

std::string encode(const ToMaster& message) {
  return encodeAny(message);
}

std::string encode(const ToWorker& message) {
  return encodeAny(message);
}

ToMaster decodeToMaster(std::string_view bytes) {
  return decodeAny<ToMaster>(bytes);
}

ToWorker decodeToWorker(std::string_view bytes) {
  return decodeAny<ToWorker>(bytes);
}

std::vector<std::string> piecesOf(std::string_view message) {
  constexpr size_t kRoom = kPieceBytes - 1;
  std::vector<std::string> pieces;
  for (size_t at = 0; at < message.size(); at += kRoom) {
    const int marks = (at == 0 ? kFirstPiece : 0) | (at + kRoom >= message.size() ? kLastPiece : 0);
    pieces.push_back(static_cast<char>(marks) + std::string(message.substr(at, kRoom)));
  }
  return pieces;
}

std::optional<std::string> Reassembler::add(std::string_view piece) {
  const int marks = piece.empty() ? 0 : static_cast<uint8_t>(piece.front());
  if ((marks & kFirstPiece) != 0) {
    partial_.emplace();
  }
  if (partial_ && !piece.empty()) {
    *partial_ += piece.substr(1);
  }
  return (marks & kLastPiece) != 0 ? std::exchange(partial_, std::nullopt) : std::nullopt;
}

}  // namespace demandspike
