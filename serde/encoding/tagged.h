#ifndef STRIDA_SERDE_ENCODING_TAGGED_H_
#define STRIDA_SERDE_ENCODING_TAGGED_H_

// What MessagePack and CBOR share: every value starts with a head that gives
// its type and one argument. A `Format` spells heads:
//
//   kName
//   kMaxLength              of a string, sequence or map
//   kInlineLimit            integers below this are their own head
//   kU8Follows              the first byte of a larger u8
//   kEmptyStruct            the head of a struct with no fields
//   char* Put(char*, Head)  writes at most 9 bytes
//   const char* Get(const char*, Head&)  reads at most 9; null if it is no head

#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <string_view>
#include <type_traits>

#include "absl/types/span.h"
#include "strida/serde/encoding/decoder.h"
#include "strida/serde/encoding/numbers.h"
#include "strida/serde/encoding/output_buffer.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/dtype.h"

namespace strida::internal {

struct Head {
  using Kind = serde::Decoder::Kind;

  Kind kind = Kind::kUnknown;
  // A bool, a length, an integer n >= 0, -1 - n for n < 0, or a float's bits.
  uint64_t argument = 0;
  bool is_f32 = false;
  bool is_unsized = false;  // A sequence or map that kEndMarker ends.

  static constexpr char kEndMarker = '\xff';
};

// A first byte and then the low `size` bytes of `bits`, big-endian.
inline char* PutBigEndian(char* to, int first, uint64_t bits, int size) {
  *to = static_cast<char>(first);
  StoreNumber(to + 1, ReverseBytes(bits << (64 - 8 * size)));
  return to + 1 + size;
}
inline const char* GetBigEndian(const char* first, int size, uint64_t& bits) {
  bits = ReverseBytes(LoadNumber<uint64_t>(first + 1)) >> (64 - 8 * size);
  return first + 1 + size;
}

// The log2 of the fewest bytes that hold `bits`.
inline int SizeClass(uint64_t bits) {
  return int{bits > UINT8_MAX} + int{bits > UINT16_MAX} +
         int{bits > UINT32_MAX};
}

template <typename Format>
class TaggedEncoder final : public NumberEncoder {
  using Kind = Head::Kind;

 public:
  // A struct is a map if `named`, and otherwise a sequence.
  TaggedEncoder(serde::OutputBuffer& output, bool named)
      : NumberEncoder(output), named_(named) {}

  bool self_describing() const override { return true; }
  void String(std::string_view text) override {
    if (!CheckUtf8(text)) return;
    Begin(Kind::kString, text.size());
    output_.Append(text);
  }
  void Bytes(absl::Span<const std::byte> bytes) override {
    Begin(Kind::kBytes, bytes.size());
    output_.Append(CharsOf(bytes));
  }
  void Elements(DType dtype, absl::Span<const std::byte> bytes) override {
    Dispatch(dtype, [&]<typename T>(T) {
      BeginSequence(bytes.size() / sizeof(T));
      PutEach<T>(bytes, sizeof(T) + 1,
                 [](char* to, T value) { return Put(to, value); });
    });
  }
  void None() override { Begin(Kind::kNull, 0); }
  void Some() override {}
  void UnitStruct() override { Begin(Format::kEmptyStruct, 0); }
  void BeginSequence(size_t size) override { Begin(Kind::kSequence, size); }
  void BeginMap(size_t size) override { Begin(Kind::kMap, size); }
  void BeginStruct(size_t size) override {
    Begin(named_ ? Kind::kMap : Kind::kSequence, size);
  }
  void Field(std::string_view name) override {
    if (named_) String(name);
  }

 private:
  template <typename T>
  static char* Put(char* to, T value) {
    if constexpr (std::is_same_v<T, bool>) {
      return Format::Put(to, {Kind::kBool, value});
    } else if constexpr (std::is_same_v<T, uint8_t>) {
      // Without a branch, which the bytes of floats would make unpredictable.
      const size_t is_long = value >= Format::kInlineLimit;
      to[0] = static_cast<char>(Format::kU8Follows);
      to[is_long] = static_cast<char>(value);
      return to + 1 + is_long;
    } else if constexpr (std::is_same_v<T, float>) {
      return Format::Put(to,
                         {Kind::kFloat, std::bit_cast<uint32_t>(value), true});
    } else if constexpr (std::is_same_v<T, double>) {
      return Format::Put(to, {Kind::kFloat, std::bit_cast<uint64_t>(value)});
    } else {
      const auto bits = static_cast<uint64_t>(value);
      if constexpr (std::is_signed_v<T>) {
        if (value < 0) return Format::Put(to, {Kind::kNegative, ~bits});
      }
      return Format::Put(to, {Kind::kUnsigned, bits});
    }
  }
  void PutNumber(DType dtype, const std::byte* value) override {
    Dispatch(dtype, [&]<typename T>(T) {
      output_.Commit(Put(output_.Room(kScribble), LoadNumber<T>(value)));
    });
  }
  void Begin(Kind kind, uint64_t length) {
    if (length > Format::kMaxLength) {
      return Fail(Invalid(Format::kName, " cannot hold a length of ", length,
                          "; its limit is ", Format::kMaxLength));
    }
    output_.Commit(Format::Put(output_.Room(kScribble), {kind, length}));
  }

  bool named_;
};

template <typename Format>
class TaggedDecoder final : public NumberDecoder {
 public:
  explicit TaggedDecoder(std::string_view input) : NumberDecoder(input) {}

  bool self_describing() const override { return true; }
  Kind Peek() override { return PeekHead().kind; }
  std::string_view String() override {
    return TakeUtf8(TakeHead(Kind::kString, "a string").argument);
  }
  void Elements(DType dtype, Sink sink) override {
    const Head next = PeekHead();
    if (next.kind == Kind::kBytes && dtype == DType::kU8) {
      return GetVerbatim(TakeHead(Kind::kBytes, "").argument, 1, sink);
    }
    if (next.is_unsized) {
      return Sequence([&] {
        std::byte value[sizeof(uint64_t)];
        GetNumber(dtype, value);
        if (ok()) sink({value, static_cast<size_t>(SizeOf(dtype))}, 0);
      });
    }
    const uint64_t count = TakeHead(Kind::kSequence, "a sequence").argument;
    Dispatch(dtype,
             [&]<typename T>(T) { GetEach<T>(dtype, count, sink, kGet); });
  }

 private:
  template <typename T>
  static bool ToFloat(const Head& head, T& value) {
    if (head.kind == Kind::kFloat && head.is_f32) {
      value = std::bit_cast<float>(static_cast<uint32_t>(head.argument));
    } else if (head.kind == Kind::kFloat) {
      const auto wide = std::bit_cast<double>(head.argument);
      value = static_cast<T>(wide);
      return !std::isinf(value) || std::isinf(wide);
    } else if (head.kind == Kind::kUnsigned) {
      value = static_cast<T>(head.argument);
    } else if (head.kind == Kind::kNegative && head.argument <= INT64_MAX) {
      value = static_cast<T>(static_cast<int64_t>(~head.argument));
    } else {
      return false;
    }
    return true;
  }

  static constexpr auto kGet = []<typename T>(const char* from,
                                              T& value) -> const char* {
    if constexpr (std::is_same_v<T, uint8_t>) {
      const auto first = LoadNumber<uint8_t>(from);
      const size_t is_long = first == Format::kU8Follows;
      value = LoadNumber<uint8_t>(from + is_long);
      // One test for both forms, so that the branch is predictable.
      if ((first & (is_long - 1)) < Format::kInlineLimit) {
        return from + 1 + is_long;
      }
    }
    Head head;
    from = Format::Get(from, head);
    if constexpr (std::is_same_v<T, bool>) {
      value = head.argument != 0;
      return head.kind == Kind::kBool ? from : nullptr;
    } else if constexpr (std::is_floating_point_v<T>) {
      return ToFloat(head, value) ? from : nullptr;
    } else {
      const bool negative = std::is_signed_v<T> && head.kind == Kind::kNegative;
      value = static_cast<T>(negative ? ~head.argument : head.argument);
      const bool fits =
          head.argument <= uint64_t{std::numeric_limits<T>::max()};
      return (negative || head.kind == Kind::kUnsigned) && fits ? from
                                                                : nullptr;
    }
  };

  Head PeekHead() {
    const char* const start = next_;
    Head head;
    if (!GetOne(head, Format::Get) || !ok()) return {};
    next_ = start;
    return head;
  }
  Head TakeHead(Kind kind, std::string_view what) {
    const char* const start = next_;
    Head head;
    const bool matches = GetOne(head, Format::Get) && head.kind == kind;
    if (!ok()) return {};
    if (matches) return head;
    next_ = start;
    Expected(what);
    return {};
  }
  void GetNumber(DType dtype, std::byte* to) override {
    Dispatch(dtype, [&]<typename T>(T value) {
      if (!GetOne(value, kGet)) Expected(DescribeNumber(dtype));
      if (ok()) StoreNumber(reinterpret_cast<char*>(to), value);
    });
  }
  void SkipLeaf() override {
    Head head;
    if (!GetOne(head, Format::Get)) return Expected("a value");
    if (head.kind == Kind::kString || head.kind == Kind::kBytes) {
      Take(head.argument);
    }
  }
  void Open(Cursor& cursor) override {
    const Head head = cursor.is_map ? TakeHead(Kind::kMap, "a map")
                                    : TakeHead(Kind::kSequence, "a sequence");
    cursor.counted = !head.is_unsized;
    cursor.size = head.argument;
    if (cursor.size > remaining()) FailTruncated();
  }
  bool HasNext(const Cursor& /*cursor*/) override {
    if (next_ != end_ && *next_ != Head::kEndMarker) return true;
    Take(1);
    return false;
  }
};

}  // namespace strida::internal

#endif  // STRIDA_SERDE_ENCODING_TAGGED_H_
