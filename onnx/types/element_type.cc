#include "strida/onnx/element_type.h"

#include <cstdint>
#include <optional>
#include <ostream>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/dtype.h"

namespace strida::onnx {
namespace {

struct Row {
  int32_t code;
  DType dtype;
  int64_t ir_version = 1;
};

constexpr Row kRows[] = {
    {1, DType::kF32},
    {2, DType::kU8},
    {3, DType::kI8},
    {4, DType::kU16},
    {5, DType::kI16},
    {6, DType::kI32},
    {7, DType::kI64},
    {9, DType::kBool},
    {10, DType::kF16},
    {11, DType::kF64},
    {12, DType::kU32},
    {13, DType::kU64},
    {14, DType::kC64},
    {15, DType::kC128},
    {16, DType::kBF16, 4},
    {17, DType::kF8E4M3FN, 9},
    {18, DType::kF8E4M3FNUZ, 9},
    {19, DType::kF8E5M2, 9},
    {20, DType::kF8E5M2FNUZ, 9},
    {21, DType::kU4, 10},
    {22, DType::kI4, 10},
    {23, DType::kF4E2M1, 11},
    {24, DType::kF8E8M0, 12},
    {25, DType::kU2, 13},
    {26, DType::kI2, 13},
    {27, DType::kF6E2M3, 14},
    {28, DType::kF6E3M2, 14},
};

const Row* Find(int32_t code) {
  for (const Row& row : kRows) {
    if (row.code == code) return &row;
  }
  return nullptr;
}

}  // namespace

absl::StatusOr<ElementType> ElementType::Of(DType dtype) {
  for (const Row& row : kRows) {
    if (row.dtype == dtype) return ElementType(row.code);
  }
  return strida::internal::Invalid("ONNX cannot hold the dtype ", dtype);
}

std::optional<DType> ElementType::dtype() const {
  const Row* row = Find(code_);
  return row == nullptr ? std::nullopt : std::optional(row->dtype);
}

int64_t ElementType::first_ir_version() const {
  const Row* row = Find(code_);
  return row != nullptr ? row->ir_version : *this == String() ? 1 : 15;
}

std::string ElementType::ToString() const {
  if (const Row* row = Find(code_)) return std::string(DTypeName(row->dtype));
  if (*this == String()) return "string";
  return code_ == 0 ? "undefined" : absl::StrCat("onnx_type_", code_);
}

std::ostream& operator<<(std::ostream& stream, ElementType type) {
  return stream << type.ToString();
}

}  // namespace strida::onnx
