#include "strida/serde/typed_metadata.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <concepts>
#include <iterator>
#include <optional>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "strida/serde/bytes/little_endian.h"
#include "strida/serde/bytes/text.h"
#include "strida/tensor/core/annotate.h"

namespace strida {
namespace {

using Kind = MetadataValue::Kind;
using internal::Quoted;

// Calls `use` with a number of `value`, as a bool, a float, a double, an
// int64_t or a uint64_t.
template <typename Use>
auto WithNumber(const MetadataValue& value, int64_t index, Use use) {
  const int64_t size = SizeOf(value.dtype);
  const uint64_t bits = internal::ReadLittleEndian(
      std::string_view(value.numbers)
          .substr(index * size, std::min<int64_t>(size, 8)));
  if (value.dtype == DType::kBool) return use(bits != 0);
  if (value.dtype == DType::kF64) return use(std::bit_cast<double>(bits));
  if (value.dtype == DType::kF32) {
    return use(std::bit_cast<float>(static_cast<uint32_t>(bits)));
  }
  if (KindOf(value.dtype) != DTypeKind::kSigned) return use(bits);
  const int64_t spare = 64 - 8 * size;
  return use(static_cast<int64_t>(bits << spare) >> spare);
}

template <typename Number>
std::string NumberText(Number number) {
  if constexpr (std::same_as<Number, bool>) {
    return number ? "true" : "false";
  } else if constexpr (std::integral<Number>) {
    return absl::StrCat(number);
  } else {
    if (std::isnan(number)) return "NaN";
    if (std::isinf(number)) return number < 0 ? "-Infinity" : "Infinity";
    char digits[32];
    std::string text(digits,
                     std::to_chars(digits, std::end(digits), number).ptr);
    return text.find_first_of(".e") == std::string::npos ? text + ".0" : text;
  }
}

std::string AsUtf8(const std::string& text) {
  return internal::IsUtf8(text) ? text : internal::Printable(text);
}

void AppendJson(const MetadataValue& value, std::string& json) {
  if (value.is_array) json += '[';
  for (int64_t i = 0; i < value.size(); ++i) {
    if (i > 0) json += ", ";
    if (value.kind == Kind::kArrays) {
      AppendJson(value.arrays[i], json);
    } else if (value.kind == Kind::kStrings) {
      internal::AppendJsonString(AsUtf8(value.strings[i]), json);
    } else {
      json += WithNumber(value, i, [](auto x) { return NumberText(x); });
    }
  }
  if (value.is_array) json += ']';
}

// Nothing if that element is not a T.
template <typename T>
std::optional<T> ElementAs(const MetadataValue& value, int64_t index) {
  if constexpr (std::same_as<T, std::string>) {
    if (value.kind != Kind::kStrings) return std::nullopt;
    return value.strings[index];
  } else {
    if (value.kind != Kind::kNumbers) return std::nullopt;
    return WithNumber(value, index, []<typename N>(N x) -> std::optional<T> {
      if constexpr (std::same_as<T, bool> != std::same_as<N, bool> ||
                    (std::integral<T> && std::floating_point<N>)) {
        return std::nullopt;
      } else {
        if constexpr (std::same_as<T, int64_t>) {
          if (!std::in_range<T>(x)) return std::nullopt;
        }
        return static_cast<T>(x);
      }
    });
  }
}

// Reads `value` as a T, and names that type for messages.
template <typename T>
struct Reading {
  static std::string Name() {
    if constexpr (Element<T>) return std::string(DTypeName(kDTypeOf<T>));
    return "string";
  }
  static std::optional<T> From(const MetadataValue& value) {
    if (value.is_array || value.size() != 1) return std::nullopt;
    return ElementAs<T>(value, 0);
  }
};

template <typename T>
struct Reading<std::vector<T>> {
  static std::string Name() { return "an array of " + Reading<T>::Name(); }
  static std::optional<std::vector<T>> From(const MetadataValue& value) {
    if (!value.is_array) return std::nullopt;
    std::vector<T> all;
    all.reserve(value.size());
    for (int64_t i = 0; i < value.size(); ++i) {
      std::optional<T> element = ElementAs<T>(value, i);
      if (!element) return std::nullopt;
      all.push_back(*std::move(element));
    }
    return all;
  }
};

}  // namespace

MetadataValue MetadataValue::Of(std::string text) {
  return {.kind = Kind::kStrings, .strings = {std::move(text)}};
}

MetadataValue MetadataValue::Of(std::vector<std::string> texts) {
  return {
      .kind = Kind::kStrings, .is_array = true, .strings = std::move(texts)};
}

MetadataValue MetadataValue::Of(std::vector<MetadataValue> arrays) {
  return {.kind = Kind::kArrays, .is_array = true, .arrays = std::move(arrays)};
}

int64_t MetadataValue::size() const {
  if (kind == Kind::kNumbers) return std::ssize(numbers) / SizeOf(dtype);
  return kind == Kind::kStrings ? std::ssize(strings) : std::ssize(arrays);
}

std::string MetadataValue::TypeString() const {
  std::string name(DTypeName(dtype));
  if (kind != Kind::kNumbers)
    name = kind == Kind::kStrings ? "string" : "array";
  return is_array ? absl::StrCat(name, "[", size(), "]") : name;
}

std::string MetadataValue::ToText() const {
  if (const auto text = Reading<std::string>::From(*this)) return AsUtf8(*text);
  std::string json;
  AppendJson(*this, json);
  return json;
}

const MetadataValue* TypedMetadata::Find(std::string_view key) const {
  for (const auto& [name, value] : items) {
    if (name == key) return &value;
  }
  return nullptr;
}

template <typename T>
absl::StatusOr<T> TypedMetadata::Get(std::string_view key) const {
  const MetadataValue* value = Find(key);
  if (value == nullptr) {
    return absl::NotFoundError("the metadata has no " + Quoted(key));
  }
  if (std::optional<T> read = Reading<T>::From(*value)) return *std::move(read);
  return internal::Invalid("the metadata ", Quoted(key), " is ",
                           value->TypeString(), ", and cannot be read as ",
                           Reading<T>::Name());
}

#define STRIDA_INSTANTIATE_GET(T)                                              \
  template absl::StatusOr<T> TypedMetadata::Get(std::string_view) const;       \
  template absl::StatusOr<std::vector<T>> TypedMetadata::Get(std::string_view) \
      const
STRIDA_INSTANTIATE_GET(bool);
STRIDA_INSTANTIATE_GET(int64_t);
STRIDA_INSTANTIATE_GET(double);
STRIDA_INSTANTIATE_GET(std::string);
#undef STRIDA_INSTANTIATE_GET

void TypedMetadata::Set(std::string_view key, MetadataValue value) {
  for (auto& [name, old] : items) {
    if (name != key) continue;
    old = std::move(value);
    return;
  }
  items.emplace_back(key, std::move(value));
}

}  // namespace strida
