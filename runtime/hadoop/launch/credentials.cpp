#include "runtime/hadoop/launch/credentials.hpp"

#include "actors/model/error.hpp"

namespace heddle::yarn {
namespace {

constexpr std::string_view kHeader("HDTS\0", 5);

// Hadoop's own variable-length integer: one byte below 128, and otherwise this mark less the
// number of big-endian bytes that follow.
constexpr unsigned kLongMark = 0x90;

std::string variableInteger(size_t value) {
  if (value < 128) {
    return std::string(1, static_cast<char>(value));
  }
  std::string bytes;
  for (; value > 0; value >>= 8) {
    bytes.insert(bytes.begin(), static_cast<char>(value & 0xff));
  }
  return static_cast<char>(kLongMark - bytes.size()) + bytes;
}

std::string withLength(const std::string& bytes) {
  return variableInteger(bytes.size()) + bytes;
}

size_t takeTokenCount(std::string_view& file) {
  const bool known = file.starts_with(kHeader) && file.size() > kHeader.size();
  const unsigned first = known ? static_cast<uint8_t>(file[kHeader.size()]) : 0;
  const size_t further = first < 128 ? 0 : size_t{kLongMark} - first;
  if (!known || further > 2 || first == kLongMark || file.size() <= kHeader.size() + further) {
    throw Error("the credentials are not as Hadoop's writeTokenStorageToStream writes them");
  }
  size_t count = further == 0 ? first : 0;
  for (const char byte : file.substr(kHeader.size() + 1, further)) {
    count = (count << 8) | static_cast<uint8_t>(byte);
  }
  file.remove_prefix(kHeader.size() + 1 + further);
  return count;
}

}  // namespace

std::string Token::bytes() const {
  return withLength(identifier) + withLength(password) + withLength(kind) + withLength(service);
}

std::string credentialsFile(const std::map<std::string, std::string>& tokens,
                            const std::map<std::string, std::string>& secrets) {
  std::string file = std::string(kHeader) + variableInteger(tokens.size());
  for (const auto& [alias, token] : tokens) {
    file += withLength(alias) + token;
  }
  file += variableInteger(secrets.size());
  for (const auto& [alias, secret] : secrets) {
    file += withLength(alias) + withLength(secret);
  }
  return file;
}

std::string withToken(const std::string& file, const std::string& alias, const Token& token) {
  const std::string whole = file.empty() ? credentialsFile() : file;
  std::string_view rest = whole;
  const size_t count = takeTokenCount(rest);
  return std::string(kHeader) + variableInteger(count + 1) + withLength(alias) + token.bytes() +
         std::string(rest);
}

}  // namespace heddle::yarn
