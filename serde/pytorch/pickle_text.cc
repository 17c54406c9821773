#include "strida/serde/pytorch/pickle_text.h"

#include <bit>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <string_view>
#include <vector>

#include "absl/numeric/int128.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "strida/serde/bytes/little_endian.h"
#include "strida/serde/bytes/text.h"
#include "strida/serde/pytorch/numpy_pickle.h"
#include "strida/serde/pytorch/torch_call.h"
#include "strida/tensor/core/narrow_float.h"

namespace strida::internal {
namespace {

using Kind = PickleNode::Kind;

// For a key that is made of other values.
constexpr size_t kMaxKeySize = 256;
constexpr int kMaxKeyDepth = 4;

// With six digits, or as many as it takes to read back the same.
template <typename Float>
std::string FloatText(Float value) {
  std::string text = absl::StrCat(value);
  double again = 0;
  if (absl::SimpleAtod(text, &again) && static_cast<Float>(again) == value) {
    return text;
  }
  char digits[32];
  return {digits, std::to_chars(digits, std::end(digits), value).ptr};
}

// Of at most 16 little-endian bytes.
std::string IntegerText(std::string_view bytes, bool is_signed) {
  std::string wide(bytes);
  const bool is_negative =
      is_signed && !wide.empty() && (wide.back() & 0x80) != 0;
  wide.resize(16, is_negative ? '\xff' : '\0');
  return absl::StrCat(
      absl::MakeInt128(static_cast<int64_t>(ReadLittleEndian(wide.substr(8))),
                       ReadLittleEndian(wide.substr(0, 8))));
}

std::string BytesText(std::string_view bytes) {
  return IsUtf8(bytes) ? std::string(bytes) : Printable(bytes);
}

std::optional<std::string> ScalarText(const NumpyScalar& scalar) {
  if (!scalar.dtype) return BytesText(scalar.bytes);
  const DType dtype = *scalar.dtype;
  if (IsComplex(dtype)) return std::nullopt;
  if (IsInteger(dtype)) {
    return IntegerText(scalar.bytes, KindOf(dtype) == DTypeKind::kSigned);
  }
  const uint64_t bits = ReadLittleEndian(scalar.bytes);
  if (dtype == DType::kBool) return bits != 0 ? "True" : "False";
  if (dtype == DType::kF64) return FloatText(std::bit_cast<double>(bits));
  return FloatText(dtype == DType::kF32
                       ? std::bit_cast<float>(static_cast<uint32_t>(bits))
                       : static_cast<float>(Half::FromBits(bits)));
}

// Of a number of Python's, or a scalar of NumPy's.
std::optional<std::string> ScalarText(const PickleNode& node) {
  if (node.kind == Kind::kBool) return node.integer != 0 ? "True" : "False";
  if (node.kind == Kind::kInt) return absl::StrCat(node.integer);
  if (node.kind == Kind::kBigInt && node.text.size() <= 16) {
    return IntegerText(node.text, /*is_signed=*/true);
  }
  if (node.kind == Kind::kFloat) {
    return FloatText(std::bit_cast<double>(node.integer));
  }
  const std::optional<NumpyScalar> scalar = ParseNumpyScalar(node);
  return scalar ? ScalarText(*scalar) : std::nullopt;
}

// The value that a call stands for, as Color(1) or getattr(Color, "RED") does.
const PickleNode* WrappedValue(const PickleNode& node) {
  if (!node.IsObject() || node.state != nullptr || !node.items.empty()) {
    return nullptr;
  }
  const std::vector<const PickleNode*>& args = node.args->items;
  if (args.size() == 2 && node.IsCallOfBuiltin("getattr")) return args[1];
  return args.size() == 1 ? args[0] : nullptr;
}

bool AppendKey(const PickleNode& key, int depth, std::string& text) {
  if (depth > kMaxKeyDepth || text.size() > kMaxKeySize ||
      (depth > 0 && key.text.size() > kMaxKeySize)) {
    return false;
  }
  if (const std::optional<std::string> scalar = ScalarText(key)) {
    text += *scalar;
  } else if (key.kind == Kind::kString) {
    text += key.text;
  } else if (key.kind == Kind::kBytes) {
    text += BytesText(key.text);
  } else if (key.kind == Kind::kNone || key.kind == Kind::kGlobal) {
    text += DescribeValue(key);
  } else if (const PickleNode* value = WrappedValue(key)) {
    return AppendKey(*value, depth + 1, text);
  } else if (key.kind == Kind::kTuple) {
    text += '(';
    for (size_t i = 0; i < key.items.size(); ++i) {
      if (i > 0) text += ',';
      if (!AppendKey(*key.items[i], depth + 1, text)) return false;
    }
    text += ')';
  } else {
    return false;
  }
  return true;
}

}  // namespace

std::string GlobalName(const PickleNode& node) {
  if (node.kind != Kind::kGlobal) return "object";
  return Printable(absl::StrCat(node.text.substr(0, 100), ".",
                                node.first->text.substr(0, 100)));
}

std::string DescribeValue(const PickleNode& node) {
  const std::optional<std::string> scalar = ScalarText(node);
  const std::string value =
      scalar ? " " + Printable(scalar->substr(0, 200)) : "";
  switch (node.kind) {
    case Kind::kNone:
      return "None";
    case Kind::kBool:
      return "bool" + value;
    case Kind::kInt:
    case Kind::kBigInt:
      return "int" + value;
    case Kind::kFloat:
      return "float" + value;
    case Kind::kString:
      return "str " + Quoted(node.text);
    case Kind::kBytes:
      return absl::StrCat(node.text.size(), " bytes");
    case Kind::kTuple:
      return absl::StrCat("tuple of ", node.items.size());
    case Kind::kList:
      return absl::StrCat("list of ", node.items.size());
    case Kind::kSet:
      return absl::StrCat("set of ", node.items.size());
    case Kind::kDict:
      return absl::StrCat("dict of ", node.items.size() / 2);
    case Kind::kGlobal:
      return GlobalName(node);
    case Kind::kPersistent:
      return "storage";
    case Kind::kCall:
    case Kind::kNew:
      break;
  }
  return scalar ? "NumPy scalar" + value
                : GlobalName(*WithoutSource(node.first)) + "(...)";
}

std::optional<std::string> SpellKey(const PickleNode& key) {
  std::string text;
  return AppendKey(key, 0, text) ? std::optional(text) : std::nullopt;
}

}  // namespace strida::internal
