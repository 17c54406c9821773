#include "strida/tensor/core/dtype.h"

#include <ostream>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "strida/tensor/core/annotate.h"

namespace strida {

using enum DTypeKind;

// GCC 12 would fill it at start-up, too late for other static initializers.
constinit const internal::DTypeInfo internal::kDTypeInfo[kNumDTypes] = {
    {"bool", kBool, 8},        {"i8", kSigned, 8},
    {"i16", kSigned, 16},      {"i32", kSigned, 32},
    {"i64", kSigned, 64},      {"u8", kUnsigned, 8},
    {"u16", kUnsigned, 16},    {"u32", kUnsigned, 32},
    {"u64", kUnsigned, 64},    {"f16", kFloat, 16},
    {"bf16", kFloat, 16},      {"f32", kFloat, 32},
    {"f64", kFloat, 64},       {"c64", kComplex, 64},
    {"c128", kComplex, 128},   {"f8e4m3fn", kFloat, 8},
    {"f8e4m3fnuz", kFloat, 8}, {"f8e5m2", kFloat, 8},
    {"f8e5m2fnuz", kFloat, 8}, {"f8e8m0", kFloat, 8},
    {"f6e2m3", kFloat, 6},     {"f6e3m2", kFloat, 6},
    {"f4e2m1", kFloat, 4},     {"i4", kSigned, 4},
    {"u4", kUnsigned, 4},      {"i2", kSigned, 2},
    {"u2", kUnsigned, 2},      {"c32", kComplex, 32},
    {"qi8", kSigned, 8},       {"qu8", kUnsigned, 8},
    {"qi32", kSigned, 32},
};

absl::StatusOr<DType> ParseDType(std::string_view name) {
  const std::string shortened =
      absl::StrReplaceAll(absl::AsciiStrToLower(name), {{"float", "f"},
                                                        {"uint", "u"},
                                                        {"int", "i"},
                                                        {"complex", "c"},
                                                        {"_", ""}});
  std::string names;
  for (int i = 0; i < kNumDTypes; ++i) {
    const auto dtype = static_cast<DType>(i);
    if (DTypeName(dtype) == shortened) return dtype;
    absl::StrAppend(&names, i == 0 ? "" : ", ", dtype);
  }
  return internal::Invalid("unknown dtype '", absl::Utf8SafeCHexEscape(name),
                           "'; the dtypes are ", names);
}

std::ostream& operator<<(std::ostream& stream, DType dtype) {
  return stream << DTypeName(dtype);
}

}  // namespace strida
