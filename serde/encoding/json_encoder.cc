// JSON as serde_json writes it.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>
#include <string>
#include <string_view>
#include <type_traits>

#include "absl/base/attributes.h"
#include "absl/types/span.h"
#include "strida/serde/bytes/text.h"
#include "strida/serde/encoding/decoder.h"
#include "strida/serde/encoding/encoding.h"
#include "strida/serde/encoding/json.h"
#include "strida/serde/encoding/numbers.h"
#include "strida/serde/encoding/output_buffer.h"
#include "strida/serde/encoding/powers_of_ten.h"
#include "strida/serde/encoding/print_number.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/dtype.h"

namespace strida::serde {
namespace {

using internal::LoadNumber;
using internal::PowersOfTen;

// Each byte's digits, and in the last place how many they are.
constexpr auto kByteTexts = [] {
  std::array<std::array<char, 4>, 256> texts{};
  for (int i = 0; i < 256; ++i) {
    const int size = i < 10 ? 1 : i < 100 ? 2 : 3;
    for (int place = size, rest = i; place-- > 0; rest /= 10) {
      texts[i][place] = static_cast<char>('0' + rest % 10);
    }
    texts[i][3] = static_cast<char>(size);
  }
  return texts;
}();

// A comma, a new line and the deepest indentation.
constexpr auto kSeparator = [] {
  std::array<char, 2 + 2 * kMaxNesting> text = {',', '\n'};
  std::fill(text.begin() + 2, text.end(), ' ');
  return text;
}();

// The longest text of a T.
template <typename T>
constexpr size_t kMaxText =
    std::is_same_v<T, bool>    ? 5
    : std::is_same_v<T, float> ? 17
    : std::is_same_v<T, double>
        ? 24
        : std::numeric_limits<T>::digits10 + 1 + std::is_signed_v<T>;

class JsonEncoder final : public internal::NumberEncoder {
 public:
  JsonEncoder(OutputBuffer& output, bool pretty)
      : NumberEncoder(output), pretty_(pretty) {}

  bool self_describing() const override { return true; }
  void String(std::string_view text) override;
  void Bytes(absl::Span<const std::byte> bytes) override {
    Elements(DType::kU8, bytes);
  }
  void Elements(DType dtype, absl::Span<const std::byte> bytes) override;
  void None() override { output_.Append("null"); }
  void Some() override {}
  void UnitStruct() override { None(); }
  void BeginSequence(size_t /*size*/) override { Open("["); }
  void Item() override {
    if (!is_empty_) output_.Append(",");
    NewLine();
    is_empty_ = false;
  }
  void EndSequence() override { Close("]"); }
  void BeginMap(size_t /*size*/) override { Open("{"); }
  void Key(std::string_view key) override {
    Item();
    String(key);
    output_.Append(":");
    if (pretty_) output_.Append(" ");
  }
  void EndMap() override { Close("}"); }

 private:
  void Open(std::string_view bracket) {
    if (++depth_ > kMaxNesting) {
      Fail(internal::Invalid("values nest more than ", kMaxNesting, " deep"));
    }
    output_.Append(bracket);
    is_empty_ = true;
  }
  void Close(std::string_view bracket) {
    --depth_;
    if (!is_empty_) NewLine();
    output_.Append(bracket);
    is_empty_ = false;
  }
  // What comes between two items.
  std::string_view Separator() const {
    const auto depth = static_cast<size_t>(std::clamp(depth_, 0, kMaxNesting));
    return {kSeparator.data(), pretty_ ? 2 + 2 * depth : 1};
  }
  void NewLine() {
    if (pretty_) output_.Append(Separator().substr(1));
  }

  template <typename T>
  ABSL_ATTRIBUTE_ALWAYS_INLINE char* Print(char* to, T value) {
    if constexpr (std::is_same_v<T, bool>) {
      static constexpr char kWords[2][8] = {"false", "true"};
      std::memcpy(to, kWords[value], 8);
      return to + 5 - value;
    } else if constexpr (std::is_same_v<T, uint8_t>) {
      std::memcpy(to, kByteTexts[value].data(), 4);
      return to + kByteTexts[value][3];
    } else if constexpr (std::is_floating_point_v<T>) {
      if (std::isfinite(value)) return internal::PrintFloat(to, value, powers_);
      RefuseNonFinite(value);
      return to;
    } else if constexpr (std::is_signed_v<T>) {
      return internal::PrintSigned(to, value);
    } else {
      return internal::PrintUnsigned(to, value);
    }
  }
  void RefuseNonFinite(double value);
  void PutNumber(DType dtype, const std::byte* value) override {
    Dispatch(dtype, [&]<typename T>(T) {
      output_.Commit(Print(output_.Room(2 * kScribble), LoadNumber<T>(value)));
    });
  }

  const PowersOfTen& powers_ = PowersOfTen::Get();
  bool pretty_;
  bool is_empty_ = true;  // The open sequence or map has no item yet.
  int depth_ = 0;

  std::string quoted_;
};

void JsonEncoder::RefuseNonFinite(double value) {
  if (!output_.ok()) return;
  Fail(internal::Invalid("JSON cannot hold ",
                         std::isnan(value) ? "NaN" : "infinity",
                         ": Rust writes null and cannot read that back"));
}

void JsonEncoder::String(std::string_view text) {
  if (internal::IsPlain(text)) {
    char* to = internal::StoreNumber(output_.Room(text.size() + 2), '"');
    to = std::copy(text.begin(), text.end(), to);
    return output_.Commit(internal::StoreNumber(to, '"'));
  }
  if (!CheckUtf8(text)) return;
  quoted_.clear();
  internal::AppendJsonString(text, quoted_);
  output_.Append(quoted_);
}

void JsonEncoder::Elements(DType dtype, absl::Span<const std::byte> bytes) {
  BeginSequence(0);
  Dispatch(dtype, [&]<typename T>(T) {
    if (bytes.size() < sizeof(T)) return;
    Item();
    PutNumber(dtype, bytes.data());
    // A copy of fixed size is quicker, and nearly always enough.
    constexpr size_t kBlock = 16;
    const size_t size = Separator().size();
    PutEach<T>(bytes.subspan(sizeof(T)), size + kMaxText<T>,
               [this, size](char* to, T value) {
                 std::memcpy(to, kSeparator.data(), kBlock);
                 if (size > kBlock) std::memcpy(to, kSeparator.data(), size);
                 return Print(to + size, value);
               });
  });
  EndSequence();
}

}  // namespace

const Encoding kJson = {"json", internal::WithEncoder<JsonEncoder, false>,
                        internal::WithJsonDecoder};
const Encoding kPrettyJson = {"pretty-json",
                              internal::WithEncoder<JsonEncoder, true>,
                              internal::WithJsonDecoder};

}  // namespace strida::serde
