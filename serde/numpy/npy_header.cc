#include "strida/serde/numpy/npy_header.h"

#include <charconv>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "strida/serde/bytes/little_endian.h"
#include "strida/serde/bytes/text.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/status_macros.h"

namespace strida::internal {
namespace {

constexpr uint64_t kMaxHeaderSize = uint64_t{1} << 20;

size_t DictionaryStart(std::string_view bytes) {
  return bytes[6] == 1 ? 10 : 12;
}

// Reads the few Python literals that a header holds.
class Scanner {
 public:
  explicit Scanner(std::string_view text) : rest_(text) {}

  bool Consume(std::string_view token) {
    rest_ = absl::StripLeadingAsciiWhitespace(rest_);
    return absl::ConsumePrefix(&rest_, token);
  }

  absl::Status Expected(std::string_view what) const {
    return Invalid("the .npy header is malformed: expected ", what, " at ",
                   Quoted(rest_.substr(0, 20)));
  }

  absl::StatusOr<std::string_view> String() {
    const char quote = Consume("'") ? '\'' : (Consume("\"") ? '"' : '\0');
    for (size_t i = 0; quote != '\0' && i < rest_.size(); ++i) {
      if (rest_[i] == quote) {
        return std::exchange(rest_, rest_.substr(i + 1)).substr(0, i);
      }
      if (rest_[i] == '\\') ++i;
    }
    return Expected("a string");
  }

  absl::StatusOr<std::string_view> Descr() {
    if (!Consume("[")) return String();
    for (int depth = 1; depth > 0;) {
      if (rest_.empty()) return Expected("']'");
      if (rest_[0] == '\'' || rest_[0] == '"') {
        STRIDA_RETURN_IF_ERROR(String().status());
        continue;
      }
      if (rest_[0] == '[') ++depth;
      if (rest_[0] == ']') --depth;
      rest_.remove_prefix(1);
    }
    return "structured";
  }

  absl::StatusOr<Order> FortranOrder() {
    if (Consume("True")) return Order::kColumnMajor;
    if (Consume("False")) return Order::kRowMajor;
    return Expected("True or False");
  }

  absl::StatusOr<Shape> Tuple() {
    if (!Consume("(")) return Expected("'('");
    Dims dims;
    while (!Consume(")")) {
      const auto [end, error] = std::from_chars(
          rest_.data(), rest_.data() + rest_.size(), dims.emplace_back());
      if (error != std::errc()) return Expected("a 64-bit integer");
      rest_.remove_prefix(end - rest_.data());
      Consume("L");  // Python 2's long.
      if (!Consume(",") && !rest_.starts_with(')')) return Expected("','");
    }
    return Shape(std::move(dims));
  }

  bool AtEnd() const { return absl::StripAsciiWhitespace(rest_).empty(); }

 private:
  std::string_view rest_;
};

}  // namespace

absl::StatusOr<uint64_t> NpyHeaderSize(std::string_view prefix) {
  if (!prefix.starts_with(kNpyMagic)) {
    return Invalid("does not start with the .npy magic string");
  }
  if (prefix.size() < kNpyPrefixSize) {
    return Invalid("the .npy header is truncated");
  }
  if (prefix[6] < 1 || prefix[6] > 3) {
    return Invalid(".npy version ", ReadLittleEndian(prefix.substr(6, 1)),
                   " is not supported, only 1 to 3");
  }
  const size_t start = DictionaryStart(prefix);
  const uint64_t size = start + ReadLittleEndian(prefix.substr(8, start - 8));
  if (size < kNpyPrefixSize || size > kMaxHeaderSize) {
    return Invalid("the .npy header has ", size,
                   " bytes, outside the limits of ", kNpyPrefixSize, " and ",
                   kMaxHeaderSize);
  }
  return size;
}

absl::StatusOr<NpyHeader> ParseNpyHeader(std::string_view bytes) {
  Scanner scanner(bytes.substr(DictionaryStart(bytes)));
  std::optional<std::string_view> descr;
  std::optional<Order> order;
  std::optional<Shape> shape;
  if (!scanner.Consume("{")) return scanner.Expected("'{'");
  while (!scanner.Consume("}")) {
    STRIDA_ASSIGN_OR_RETURN(const std::string_view key, scanner.String());
    if (!scanner.Consume(":")) return scanner.Expected("':'");
    if (key == "descr") {
      STRIDA_ASSIGN_OR_RETURN(descr, scanner.Descr());
    } else if (key == "fortran_order") {
      STRIDA_ASSIGN_OR_RETURN(order, scanner.FortranOrder());
    } else if (key == "shape") {
      STRIDA_ASSIGN_OR_RETURN(shape, scanner.Tuple());
    } else {
      return Invalid("the .npy header has the unknown key ", Quoted(key));
    }
    if (scanner.Consume("}")) break;
    if (!scanner.Consume(",")) return scanner.Expected("','");
  }
  if (!scanner.AtEnd()) return scanner.Expected("its end");
  if (!descr || !order || !shape) {
    return Invalid("the .npy header needs descr, fortran_order and shape");
  }
  return NpyHeader{std::string(*descr), *order, *std::move(shape)};
}

std::string FormatNpyHeader(std::string_view descr, const Shape& shape) {
  std::string text = absl::StrCat(
      "{'descr': '", descr, "', 'fortran_order': False, 'shape': (",
      absl::StrJoin(shape, ", "), shape.rank() == 1 ? "," : "", "), }");
  // NumPy leaves room for the first axis to grow, and aligns the data.
  if (shape.rank() > 0) text.append(21 - absl::StrCat(shape[0]).size(), ' ');
  text.append(64 - ((10 + text.size() + 1) % 64), ' ');
  text += '\n';
  return absl::StrCat(kNpyMagic, LittleEndian(1, 2),
                      LittleEndian(text.size(), 2), text);
}

std::optional<std::string> NpyTypeCode(DType dtype) {
  if (IsStorageOnly(dtype) || dtype == DType::kBF16) return std::nullopt;
  constexpr std::string_view kLetters = "buifc";  // By DTypeKind.
  return absl::StrCat(kLetters.substr(static_cast<int>(KindOf(dtype)), 1),
                      SizeOf(dtype));
}

}  // namespace strida::internal
