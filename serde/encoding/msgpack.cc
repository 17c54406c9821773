// MessagePack as rmp-serde writes it: the shortest form of every integer and
// length, and floats at their own width.

#include <cstdint>
#include <string_view>

#include "absl/base/attributes.h"
#include "strida/serde/encoding/encoding.h"
#include "strida/serde/encoding/numbers.h"
#include "strida/serde/encoding/tagged.h"

namespace strida::serde {
namespace {

using internal::GetBigEndian;
using internal::Head;
using internal::PutBigEndian;
using internal::SizeClass;
using enum Head::Kind;

struct Msgpack {
  static constexpr std::string_view kName = "MessagePack";
  static constexpr uint64_t kMaxLength = UINT32_MAX;
  static constexpr uint8_t kInlineLimit = 0x80;
  static constexpr uint8_t kU8Follows = 0xcc;
  static constexpr Head::Kind kEmptyStruct = kSequence;

  ABSL_ATTRIBUTE_ALWAYS_INLINE static char* Put(char* to, Head head) {
    const uint64_t n = head.argument;
    const auto byte = [&](uint64_t value) {
      return internal::StoreNumber(to, static_cast<uint8_t>(value));
    };
    // The markers of a family are consecutive, from `first` for one byte.
    const auto sized = [&](int first, int log2, uint64_t bits) {
      return PutBigEndian(to, first + log2, bits, 1 << log2);
    };
    switch (head.kind) {
      case kBool:
        return byte(0xc2 + n);
      case kUnsigned:
        return n < kInlineLimit ? byte(n) : sized(0xcc, SizeClass(n), n);
      case kNegative:
        return n < 32 ? byte(~n) : sized(0xd0, SizeClass(n << 1), ~n);
      case kFloat:
        return sized(0xc8, head.is_f32 ? 2 : 3, n);
      case kString:
        return n < 32 ? byte(0xa0 + n) : sized(0xd9, SizeClass(n), n);
      case kBytes:
        return sized(0xc4, SizeClass(n), n);
      case kSequence:
        return n < 16 ? byte(0x90 + n) : sized(0xdb, SizeClass(n | 256), n);
      case kMap:
        return n < 16 ? byte(0x80 + n) : sized(0xdd, SizeClass(n | 256), n);
      default:
        return byte(0xc0);
    }
  }

  ABSL_ATTRIBUTE_ALWAYS_INLINE static const char* Get(const char* from,
                                                      Head& head) {
    const int first = internal::LoadNumber<uint8_t>(from);
    const auto byte = [&](Head::Kind kind, int argument) {
      head = {kind, static_cast<uint64_t>(argument)};
      return from + 1;
    };
    const auto sized = [&](Head::Kind kind, int log2) {
      head.kind = kind;
      return GetBigEndian(from, 1 << log2, head.argument);
    };
    // Numbers come first, and with constant sizes, for speed.
    if (first == 0xca) {
      head.is_f32 = true;
      return sized(kFloat, 2);
    }
    if (first == 0xcb) return sized(kFloat, 3);
    if (first == 0xcd) return sized(kUnsigned, 1);
    if (first < 0x80) return byte(kUnsigned, first);
    if (first >= 0xe0) return byte(kNegative, 0xff - first);
    if (first >= 0xcc && first <= 0xcf) return sized(kUnsigned, first - 0xcc);
    if (first >= 0xd0 && first <= 0xd3) {
      const char* after = sized(kUnsigned, first - 0xd0);
      if (internal::LoadNumber<int8_t>(from + 1) < 0) {
        const int unused_bits = 64 - (8 << (first - 0xd0));
        head = {kNegative, ~head.argument << unused_bits >> unused_bits};
      }
      return after;
    }
    if (first == 0xc2 || first == 0xc3) return byte(kBool, first - 0xc2);
    if (first < 0x90) return byte(kMap, first - 0x80);
    if (first < 0xa0) return byte(kSequence, first - 0x90);
    if (first < 0xc0) return byte(kString, first - 0xa0);
    if (first == 0xc0) return byte(kNull, 0);
    if (first >= 0xc4 && first <= 0xc6) return sized(kBytes, first - 0xc4);
    if (first >= 0xde) return sized(kMap, first - 0xdd);
    if (first >= 0xdc) return sized(kSequence, first - 0xdb);
    if (first >= 0xd9) return sized(kString, first - 0xd9);
    return nullptr;  // An extension type.
  }
};

using MsgpackEncoder = internal::TaggedEncoder<Msgpack>;
using MsgpackDecoder = internal::TaggedDecoder<Msgpack>;

}  // namespace

const Encoding kMsgpack = {"msgpack",
                           internal::WithEncoder<MsgpackEncoder, false>,
                           internal::WithDecoder<MsgpackDecoder>};
const Encoding kMsgpackNamed = {"msgpack-named",
                                internal::WithEncoder<MsgpackEncoder, true>,
                                internal::WithDecoder<MsgpackDecoder>};

}  // namespace strida::serde
