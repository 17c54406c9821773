#include "strida/serde/numpy/npy_strings.h"

#include <algorithm>
#include <bit>

#include "absl/strings/str_cat.h"
#include "strida/serde/bytes/little_endian.h"
#include "strida/serde/bytes/text.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/status_macros.h"

namespace strida::internal {
namespace {

absl::StatusOr<std::string> Utf32ToUtf8(std::string_view units) {
  std::string text;
  for (size_t i = 0; i < units.size(); i += 4) {
    const uint64_t code = ReadLittleEndian(units.substr(i, 4));
    if (code > 0x10FFFF || (code >= 0xD800 && code < 0xE000)) {
      return Invalid("U+", absl::Hex(code), " is not a character");
    }
    const int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    constexpr uint8_t kLead[] = {0, 0xC0, 0xE0, 0xF0};
    text += static_cast<char>(kLead[more] | code >> (6 * more));
    for (int shift = 6 * (more - 1); shift >= 0; shift -= 6) {
      text += static_cast<char>(0x80 | (code >> shift & 0x3F));
    }
  }
  return text;
}

// `text` is valid.
std::string Utf8ToUtf32(std::string_view text) {
  std::string units;
  for (size_t i = 0; i < text.size();) {
    const auto lead = static_cast<uint8_t>(text[i++]);
    const int size = std::countl_one(lead);
    uint32_t code = lead & (0x7F >> size);
    for (int k = 1; k < size; ++k) code = code << 6 | (text[i++] & 0x3F);
    units += LittleEndian(code, 4);
  }
  return units;
}

}  // namespace

absl::StatusOr<std::vector<std::string>> DecodeNpyStrings(std::string_view data,
                                                          int64_t item_size,
                                                          bool is_utf32) {
  std::vector<std::string> strings;
  for (; !data.empty(); data.remove_prefix(item_size)) {
    std::string& text = strings.emplace_back(data.substr(0, item_size));
    if (is_utf32) {
      STRIDA_ASSIGN_OR_RETURN(text, Utf32ToUtf8(text));
    }
    text.resize(text.find_last_not_of('\0') + 1);
  }
  return strings;
}

absl::StatusOr<NpyStrings> EncodeNpyStrings(std::vector<std::string> strings) {
  const bool is_text = std::ranges::all_of(strings, IsUtf8);
  const size_t unit = is_text ? 4 : 1;
  size_t item_size = unit;
  for (std::string& text : strings) {
    if (text.ends_with('\0')) {
      return Invalid("NumPy would drop the zero byte that ends ", Quoted(text));
    }
    if (is_text) text = Utf8ToUtf32(text);
    item_size = std::max(item_size, text.size());
  }
  // One long string among many short ones pads them all.
  constexpr size_t kMaxPaddedSize = size_t{4} << 30;
  if (strings.size() > kMaxPaddedSize / item_size) {
    return Invalid("padded to the longest, the strings would pass 4 GiB");
  }
  NpyStrings encoded = {absl::StrCat(is_text ? "<U" : "|S", item_size / unit)};
  encoded.data.reserve(strings.size() * item_size);
  for (const std::string& text : strings) {
    encoded.data.append(text).append(item_size - text.size(), '\0');
  }
  return encoded;
}

}  // namespace strida::internal
