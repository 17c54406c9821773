#include "strida/serde/burn/param_id.h"

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "absl/strings/ascii.h"

namespace strida::internal {
namespace {

constexpr std::string_view kDigits = "0123456789abcdefghijklmnopqrstuv";
constexpr size_t kDigitBits = 5;

// Where the bit that comes `position`th in the text lies in the id.
size_t PlaceOf(size_t position) { return position ^ 7; }

bool IsUuid(std::string_view text) {
  constexpr std::string_view kForm = "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx";
  if (text.size() != kForm.size()) return false;
  for (size_t i = 0; i < kForm.size(); ++i) {
    const auto c = static_cast<unsigned char>(text[i]);
    if (kForm[i] == '-' ? c != '-' : !absl::ascii_isxdigit(c)) return false;
  }
  return true;
}

}  // namespace

std::string FormatParamId(uint64_t id) {
  std::string text;
  for (size_t start = 0; start < 64; start += kDigitBits) {
    size_t digit = 0;
    for (size_t i = start; i < start + kDigitBits; ++i) {
      digit = digit << 1 | (i < 64 ? id >> PlaceOf(i) & 1 : 0);
    }
    text += kDigits[digit];
  }
  return text;
}

std::optional<uint64_t> ParseParamId(std::string_view text) {
  if (text.size() != 13 && text.size() != 10) return std::nullopt;
  const size_t bits = text.size() * kDigitBits;
  uint64_t id = 0;
  for (size_t i = 0; i < bits; ++i) {
    const size_t digit = kDigits.find(text[i / kDigitBits]);
    if (digit == std::string_view::npos) return std::nullopt;
    if ((digit >> (kDigitBits - 1 - i % kDigitBits) & 1) == 0) continue;
    if (i >= bits / 8 * 8) return std::nullopt;  // Spare bits are zero.
    id |= uint64_t{1} << PlaceOf(i);
  }
  return id;
}

bool IsParamId(std::string_view text) {
  return IsUuid(text) || ParseParamId(text).has_value();
}

uint64_t ParamIdForName(std::string_view name) {
  // FNV-1a, since Abseil's hashes differ between runs.
  uint64_t hash = 0xcbf29ce484222325;
  for (const char c : name) {
    hash = (hash ^ static_cast<unsigned char>(c)) * 0x100000001b3;
  }
  return hash;
}

}  // namespace strida::internal
