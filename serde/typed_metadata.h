#ifndef STRIDA_SERDE_TYPED_METADATA_H_
#define STRIDA_SERDE_TYPED_METADATA_H_

// Metadata whose values are numbers, strings and arrays, as GGUF's are.

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "strida/tensor/core/dtype.h"

namespace strida {

// A number, a bool or a string; or an array of one of them, or of arrays.
struct MetadataValue {
  enum class Kind : uint8_t { kNumbers, kStrings, kArrays };

  // Of(uint32_t{7}), Of("llama"), Of(std::vector<float>{1, 2}).
  template <Element T>
  static MetadataValue Of(T number) {
    return {.dtype = kDTypeOf<T>,
            .numbers = {reinterpret_cast<const char*>(&number), sizeof(T)}};
  }
  template <Element T>
  static MetadataValue Of(const std::vector<T>& numbers) {
    MetadataValue value = {.is_array = true, .dtype = kDTypeOf<T>};
    for (const T number : numbers) value.numbers += Of(number).numbers;
    return value;
  }
  static MetadataValue Of(std::string text);
  static MetadataValue Of(std::vector<std::string> texts);
  static MetadataValue Of(std::vector<MetadataValue> arrays);

  // The number of elements, which is 1 unless it is an array.
  int64_t size() const;
  // "u32", "string", "f32[3]" or "array[2]".
  std::string TypeString() const;
  // A string is itself, and anything else is JSON as Python writes it, NaN and
  // Infinity included. A string that is not UTF-8 gets escapes such as \xff.
  std::string ToText() const;

  // Numbers are equal if their bits are.
  friend bool operator==(const MetadataValue&, const MetadataValue&) = default;

  Kind kind = Kind::kNumbers;
  bool is_array = false;
  // Of the rest, only what `kind` names is set.
  DType dtype = DType::kU8;  // bool, f32, f64 or an integer of 8 to 64 bits.
  std::string numbers = {};  // Back to back, and little-endian.
  std::vector<std::string> strings = {};
  std::vector<MetadataValue> arrays = {};
};

struct TypedMetadata {
  // Null if there is none.
  const MetadataValue* Find(std::string_view key) const;

  // T is bool, int64_t, double, std::string or a std::vector of one of them.
  // Any integer that fits is an int64_t, and any number is a double. A missing
  // key is a NotFound error, and any error names the key.
  template <typename T>
  absl::StatusOr<T> Get(std::string_view key) const;

  // Replaces a value in its place, or else appends it.
  void Set(std::string_view key, MetadataValue value);

  friend bool operator==(const TypedMetadata&, const TypedMetadata&) = default;

  // In the file's order, with unique keys.
  std::vector<std::pair<std::string, MetadataValue>> items = {};
};

}  // namespace strida

#endif  // STRIDA_SERDE_TYPED_METADATA_H_
