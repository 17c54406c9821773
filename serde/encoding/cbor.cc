// CBOR as ciborium writes it: definite lengths, no tags, and each float at the
// narrowest width that keeps its bits.

#include <bit>
#include <cstdint>
#include <string_view>

#include "absl/base/attributes.h"
#include "strida/serde/encoding/encoding.h"
#include "strida/serde/encoding/numbers.h"
#include "strida/serde/encoding/tagged.h"
#include "strida/tensor/core/narrow_float.h"

namespace strida::serde {
namespace {

using internal::GetBigEndian;
using internal::Head;
using internal::PutBigEndian;
using enum Head::Kind;

// By major type; 6 is a tag.
constexpr Head::Kind kMajorKinds[] = {kUnsigned, kNegative, kBytes,  kString,
                                      kSequence, kMap,      kUnknown};
constexpr int kFalse = 0xf4;
constexpr int kNullByte = 0xf6;
constexpr int kF16Follows = 0xf9;
constexpr int kF32Follows = 0xfa;
constexpr int kF64Follows = 0xfb;

uint32_t WidenHalf(uint64_t bits) {
  return std::bit_cast<uint32_t>(
      static_cast<float>(Half::FromBits(static_cast<uint16_t>(bits))));
}

// In both, the first test fails for nearly every value that cannot narrow.
inline char* PutF32(char* to, uint32_t bits) {
  if ((bits & 0x1fff) == 0) {
    const uint16_t half = Half(std::bit_cast<float>(bits)).bits();
    if (WidenHalf(half) == bits) return PutBigEndian(to, kF16Follows, half, 2);
  }
  return PutBigEndian(to, kF32Follows, bits, 4);
}
inline char* PutF64(char* to, uint64_t bits) {
  if ((bits & 0x1fffffff) == 0) {
    const auto narrow = static_cast<float>(std::bit_cast<double>(bits));
    if (std::bit_cast<uint64_t>(double{narrow}) == bits) {
      return PutF32(to, std::bit_cast<uint32_t>(narrow));
    }
  }
  return PutBigEndian(to, kF64Follows, bits, 8);
}

struct Cbor {
  static constexpr std::string_view kName = "CBOR";
  static constexpr uint64_t kMaxLength = UINT64_MAX;
  static constexpr uint8_t kInlineLimit = 24;
  static constexpr uint8_t kU8Follows = 24;
  static constexpr Head::Kind kEmptyStruct = kNull;

  ABSL_ATTRIBUTE_ALWAYS_INLINE static char* Put(char* to, Head head) {
    const uint64_t n = head.argument;
    if (head.kind == kFloat) {
      return head.is_f32 ? PutF32(to, static_cast<uint32_t>(n)) : PutF64(to, n);
    }
    int first = head.kind == kBool ? kFalse : kNullByte;
    for (int major = 0; major < 6; ++major) {
      if (head.kind == kMajorKinds[major]) first = major << 5;
    }
    if (n < kInlineLimit) {
      return internal::StoreNumber(to, static_cast<uint8_t>(first + n));
    }
    const int log2 = internal::SizeClass(n);
    return PutBigEndian(to, first + kU8Follows + log2, n, 1 << log2);
  }

  ABSL_ATTRIBUTE_ALWAYS_INLINE static const char* Get(const char* from,
                                                      Head& head) {
    const int first = internal::LoadNumber<uint8_t>(from);
    if (first >= kF16Follows && first <= kF64Follows) {
      head = {.kind = kFloat, .is_f32 = first != kF64Follows};
      if (first == kF32Follows) return GetBigEndian(from, 4, head.argument);
      if (first == kF64Follows) return GetBigEndian(from, 8, head.argument);
      from = GetBigEndian(from, 2, head.argument);
      head.argument = WidenHalf(head.argument);
      return from;
    }
    if (first >= 6 << 5) {
      if (first < kFalse || first > kNullByte) return nullptr;
      head = {first == kNullByte ? kNull : kBool, first == kFalse + 1};
      return from + 1;
    }
    const int low = first & 31;
    head = {kMajorKinds[first >> 5], static_cast<uint64_t>(low)};
    if (low < kInlineLimit) return from + 1;
    if (low <= kU8Follows + 3) {
      return GetBigEndian(from, 1 << (low - kU8Follows), head.argument);
    }
    if (low == 31 && (head.kind == kSequence || head.kind == kMap)) {
      head = {.kind = head.kind, .is_unsized = true};
      return from + 1;
    }
    head = {};
    return nullptr;
  }
};

}  // namespace

const Encoding kCbor = {
    "cbor", internal::WithEncoder<internal::TaggedEncoder<Cbor>, true>,
    internal::WithDecoder<internal::TaggedDecoder<Cbor>>};

}  // namespace strida::serde
