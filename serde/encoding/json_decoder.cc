// A JSON reader that works in place and stops at the end of its value, so that
// a tensor's numbers go straight to where they are wanted. simdjson only
// unescapes strings here: it refuses 4 GiB of text, which the encoder can
// write, wants a padded copy and an index of the whole, and reaches an f32
// through a double, which rounds 7.038531e-26 wrongly.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <string>
#include <string_view>
#include <type_traits>

#include "absl/functional/function_ref.h"
#include "absl/strings/str_cat.h"
#include "simdjson.h"
#include "strida/serde/bytes/text.h"
#include "strida/serde/encoding/decoder.h"
#include "strida/serde/encoding/json.h"
#include "strida/serde/encoding/numbers.h"
#include "strida/serde/encoding/parse_number.h"
#include "strida/serde/encoding/powers_of_ten.h"
#include "strida/tensor/core/dtype.h"

namespace strida::internal {
namespace {

inline const char* AfterSpace(const char* at, const char* end) {
  while (at != end && static_cast<unsigned char>(*at) <= ' ' &&
         (*at == ' ' || *at == '\n' || *at == '\r' || *at == '\t')) {
    ++at;
  }
  return at;
}

inline const char* AfterWord(const char* at, const char* end,
                             std::string_view word) {
  const std::string_view text(at, static_cast<size_t>(end - at));
  return text.starts_with(word) ? at + word.size() : nullptr;
}

class JsonDecoder final : public NumberDecoder {
 public:
  explicit JsonDecoder(std::string_view input) : NumberDecoder(input) {
    if (input.starts_with("\xef\xbb\xbf")) Take(3);  // A byte order mark.
    if (input.starts_with("\xff\xfe") || input.starts_with("\xfe\xff")) {
      Fail("the text is UTF-16, and JSON must be saved as UTF-8");
    }
  }

  bool self_describing() const override { return true; }
  Kind Peek() override;
  std::string_view String() override;
  void Elements(DType dtype, Sink sink) override {
    Cursor cursor;
    Open(cursor);
    if (!ok() || Consume(']')) return;
    Dispatch(dtype, [&]<typename T>(T) { ParseEach<T>(dtype, sink); });
  }

 private:
  template <typename T>
  const char* Parse(const char* at, T& value) const {
    if constexpr (std::is_same_v<T, bool>) {
      value = at != end_ && *at == 't';
      return value ? AfterWord(at, end_, "true") : AfterWord(at, end_, "false");
    } else if constexpr (std::is_floating_point_v<T>) {
      return ParseFloat(at, end_, value, powers_);
    } else {
      return ParseInteger(at, end_, value);
    }
  }

  // Reads the items of a sequence that is not empty, and its end.
  template <typename T>
  void ParseEach(DType dtype, Sink sink) {
    T batch[kBatchBytes / sizeof(T)];
    const char* const end = end_;
    for (bool more = true; more;) {
      const char* at = next_;
      size_t size = 0;
      while (more && size < std::size(batch)) {
        at = AfterSpace(at, end);
        const char* after = Parse(at, batch[size++]);
        if (after == nullptr) {
          next_ = at;
          return RefuseNumber(dtype);
        }
        if (after == end || *after != ',') after = AfterSpace(after, end);
        more = after != end && *after == ',';
        at = more ? after + 1 : after;
      }
      next_ = at;
      sink({reinterpret_cast<const std::byte*>(batch), size * sizeof(T)}, 0);
    }
    if (!Consume(']')) Refuse("',' or ']'");
  }

  bool Consume(char c) {
    SkipSpace();
    if (next_ == end_ || *next_ != c) return false;
    ++next_;
    return true;
  }
  // As Expected(), but shows the text.
  void Refuse(std::string_view what, std::string_view advice = "") {
    if (next_ == end_) return FailTruncated();
    const std::string_view text = rest().substr(0, 32);
    Fail(absl::StrCat(
        "expected ", what, ", found ",
        Quoted(text.substr(0, text.find_first_of(",:]} \r\n", 1))), advice));
  }
  void RefuseNumber(DType dtype) {
    Refuse(DescribeNumber(dtype),
           IsFloat(dtype) && rest().starts_with("null")
               ? ", which is how Rust writes both NaN and infinity"
               : "");
  }

  void GetNumber(DType dtype, std::byte* to) override {
    SkipSpace();
    Dispatch(dtype, [&]<typename T>(T value) {
      const char* const after = Parse(next_, value);
      if (after == nullptr) return RefuseNumber(dtype);
      next_ = after;
      StoreNumber(reinterpret_cast<char*>(to), value);
    });
  }
  void SkipLeaf() override;
  void Open(Cursor& cursor) override {
    if (!Consume(cursor.is_map ? '{' : '[')) {
      Refuse(cursor.is_map ? "'{'" : "'['");
    }
  }
  bool HasNext(const Cursor& cursor) override {
    if (Consume(cursor.is_map ? '}' : ']')) return false;
    if (cursor.index == 0 || Consume(',')) return true;
    Refuse(cursor.is_map ? "',' or '}'" : "',' or ']'");
    return false;
  }
  std::string_view Key() override {
    const std::string_view key = String();
    if (!Consume(':')) Refuse("':'");
    return key;
  }
  void SkipSpace() override { next_ = AfterSpace(next_, end_); }
  std::string Where() const override {
    const std::string_view before(begin_, static_cast<size_t>(next_ - begin_));
    return absl::StrCat("line ", 1 + std::count(begin_, next_, '\n'),
                        ", column ", before.size() - before.rfind('\n'));
  }

  const PowersOfTen& powers_ = PowersOfTen::Get();
  simdjson::dom::parser string_parser_;  // For strings with escapes.
};

JsonDecoder::Kind JsonDecoder::Peek() {
  SkipSpace();
  if (next_ == end_) return Kind::kUnknown;
  if (*next_ == '{') return Kind::kMap;
  if (*next_ == '[') return Kind::kSequence;
  if (*next_ == '"') return Kind::kString;
  if (*next_ == 'n') return Kind::kNull;
  if (*next_ == 't' || *next_ == 'f') return Kind::kBool;
  const bool negative = *next_ == '-';
  if (!IsDigitAt(next_ + negative, end_)) return Kind::kUnknown;
  uint64_t ignored = 0;
  if (ContinuesAsFloat(AppendDigits(next_ + negative, end_, ignored), end_)) {
    return Kind::kFloat;
  }
  return negative ? Kind::kNegative : Kind::kUnsigned;
}

std::string_view JsonDecoder::String() {
  if (!Consume('"')) {
    Refuse("a string");
    return {};
  }
  const std::string_view text = rest();
  size_t size = 0;
  bool is_plain = true;
  for (; size < text.size() && text[size] != '"'; ++size) {
    is_plain &= text[size] != '\\' && static_cast<uint8_t>(text[size]) >= ' ';
    if (text[size] == '\\') ++size;
  }
  if (size >= text.size()) {
    FailTruncated();
    return {};
  }
  if (is_plain) return TakeUtf8(size + 1).substr(0, size);
  std::string_view unescaped;
  if (string_parser_.parse(next_ - 1, size + 2).get(unescaped) !=
      simdjson::SUCCESS) {
    Fail("a string holds a control character, a bad escape or bad UTF-8");
    return {};
  }
  next_ += size + 1;
  return unescaped;
}

void JsonDecoder::SkipLeaf() {
  const Kind kind = Peek();
  if (kind == Kind::kString) {
    String();
    return;
  }
  bool flag = false;
  double number = 0;
  const char* const after = kind == Kind::kNull ? AfterWord(next_, end_, "null")
                            : kind == Kind::kBool ? Parse(next_, flag)
                                                  : Parse(next_, number);
  if (after == nullptr) return Refuse("a JSON value");
  next_ = after;
}

}  // namespace

void WithJsonDecoder(std::string_view input,
                     absl::FunctionRef<void(serde::Decoder&)> use) {
  WithDecoder<JsonDecoder>(input, use);
}

}  // namespace strida::internal
