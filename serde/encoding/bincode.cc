// bincode: fields back to back, with neither names nor types. Release 1 writes
// integers at full width, and release 2 as varints of its own design.

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>

#include "absl/types/span.h"
#include "strida/serde/encoding/encoding.h"
#include "strida/serde/encoding/numbers.h"
#include "strida/serde/encoding/output_buffer.h"
#include "strida/tensor/core/dtype.h"

namespace strida::serde {
namespace {

using internal::LoadNumber;
using internal::StoreNumber;

// A varint is one byte below these markers, or one of them and that integer.
constexpr uint8_t kU16Follows = 251;
constexpr uint8_t kU32Follows = 252;
constexpr uint8_t kU64Follows = 253;

template <bool kVarints, typename T>
constexpr bool kIsVarint = kVarints && std::is_integral_v<T> && sizeof(T) > 1;

template <bool kVarints, typename T>
constexpr bool kIsVerbatim =
    !kIsVarint<kVarints, T> && !std::is_same_v<T, bool>;

template <bool kVarints, typename T>
char* Put(char* to, T value) {
  if constexpr (kIsVarint<kVarints, T>) {
    auto bits = static_cast<uint64_t>(value);
    if (std::is_signed_v<T>)
      bits = (bits << 1) ^ (0 - (bits >> 63));  // Zigzag.
    if (bits < kU16Follows) return StoreNumber(to, static_cast<uint8_t>(bits));
    const int log2 = 1 + int{bits > UINT16_MAX} + int{bits > UINT32_MAX};
    *to = static_cast<char>(kU16Follows - 1 + log2);
    StoreNumber(to + 1, bits);
    return to + 1 + (1 << log2);
  } else {
    return StoreNumber(to, value);
  }
}

template <bool kVarints, typename T>
const char* Get(const char* from, T& value) {
  const auto first = LoadNumber<uint8_t>(from);
  if constexpr (kIsVarint<kVarints, T>) {
    uint64_t bits = first;
    size_t size = 0;
    if (first == kU16Follows) {
      bits = LoadNumber<uint16_t>(from + 1);
      size = 2;
    } else if (first == kU32Follows) {
      bits = LoadNumber<uint32_t>(from + 1);
      size = 4;
    } else if (first == kU64Follows) {
      bits = LoadNumber<uint64_t>(from + 1);
      size = 8;
    }
    if (first > kU64Follows || size > sizeof(T)) return nullptr;
    if (std::is_signed_v<T>) bits = (bits >> 1) ^ (0 - (bits & 1));
    value = static_cast<T>(bits);
    return from + 1 + size;
  } else {
    if (std::is_same_v<T, bool> && first > 1) return nullptr;
    value = LoadNumber<T>(from);
    return from + sizeof(T);
  }
}

template <bool kVarints>
class BincodeEncoder final : public internal::NumberEncoder {
 public:
  explicit BincodeEncoder(OutputBuffer& output) : NumberEncoder(output) {}

  bool self_describing() const override { return false; }
  void String(std::string_view text) override {
    if (CheckUtf8(text)) Bytes(internal::BytesOf(text));
  }
  void Bytes(absl::Span<const std::byte> bytes) override {
    BeginSequence(bytes.size());
    output_.Append(internal::CharsOf(bytes));
  }
  void Elements(DType dtype, absl::Span<const std::byte> bytes) override {
    Dispatch(dtype, [&]<typename T>(T) {
      BeginSequence(bytes.size() / sizeof(T));
      if constexpr (kIsVerbatim<kVarints, T>) {
        output_.Append(internal::CharsOf(bytes));
      } else {
        PutEach<T>(bytes, sizeof(T) + kIsVarint<kVarints, T>,
                   [](char* to, T value) { return Put<kVarints>(to, value); });
      }
    });
  }
  void None() override { Write(false); }
  void Some() override { Write(true); }
  void UnitStruct() override {}
  void BeginSequence(size_t size) override { Write(uint64_t{size}); }
  void BeginMap(size_t size) override { BeginSequence(size); }
  void BeginStruct(size_t /*size*/) override {}
  void Field(std::string_view /*name*/) override {}
  void Variant(uint32_t index, std::string_view /*name*/) override {
    Write(index);
  }
  void BeginVariant(uint32_t index, std::string_view /*name*/) override {
    Write(index);
  }

 private:
  template <typename T>
  void Write(T value) {
    output_.Commit(Put<kVarints>(output_.Room(kScribble), value));
  }
  void PutNumber(DType dtype, const std::byte* value) override {
    Dispatch(dtype, [&]<typename T>(T) { Write(LoadNumber<T>(value)); });
  }
};

template <bool kVarints>
class BincodeDecoder final : public internal::NumberDecoder {
 public:
  explicit BincodeDecoder(std::string_view input) : NumberDecoder(input) {}

  bool self_describing() const override { return false; }
  Kind Peek() override { return Kind::kUnknown; }
  std::string_view String() override { return TakeUtf8(Length()); }
  void Elements(DType dtype, Sink sink) override {
    const uint64_t count = Length();
    Dispatch(dtype, [&]<typename T>(T) {
      if constexpr (kIsVerbatim<kVarints, T>) {
        GetVerbatim(count, sizeof(T), sink);
      } else {
        GetEach<T>(dtype, count, sink, kGet);
      }
    });
  }
  bool Some() override { return Number<bool>(); }

 private:
  static constexpr auto kGet = [](const char* from, auto& value) {
    return Get<kVarints>(from, value);
  };

  uint64_t Length() {
    uint64_t length = 0;
    if (!GetOne(length, kGet)) Expected("a length");
    if (length > remaining()) FailTruncated();
    return ok() ? length : 0;
  }
  void GetNumber(DType dtype, std::byte* to) override {
    Dispatch(dtype, [&]<typename T>(T value) {
      if (!GetOne(value, kGet)) Expected(internal::DescribeNumber(dtype));
      if (ok()) StoreNumber(reinterpret_cast<char*>(to), value);
    });
  }
  void SkipLeaf() override { Fail("bincode cannot skip a value"); }
  void Open(Cursor& cursor) override {
    cursor.counted = true;
    cursor.size = Length();
  }
};

}  // namespace

const Encoding kBincode1 = {"bincode1",
                            internal::WithEncoder<BincodeEncoder<false>>,
                            internal::WithDecoder<BincodeDecoder<false>>};
const Encoding kBincode2 = {"bincode2",
                            internal::WithEncoder<BincodeEncoder<true>>,
                            internal::WithDecoder<BincodeDecoder<true>>};

}  // namespace strida::serde
