#include "strida/tools/checks/numpy/bind.h"

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/types/span.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/index.h"
#include "strida/tensor/core/scalar.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/ops.h"
#include "strida/tools/checks/numpy/value.h"

namespace strida::numpy_check {
namespace {

using enum Value::Kind;

std::vector<int64_t> IntegersOf(const Value& value) {
  if (value.kind == kScalar) return {Convert(value, As<int64_t>())};
  return Convert(value, As<absl::Span<const int64_t>>());
}

template <typename... Items>
Value ListOf(const Items&... items) {
  return {.kind = kList, .items = {ToValue(items)...}};
}

}  // namespace

Expr Convert(const Value& value, As<Expr> /*type*/) {
  return value.kind == kScalar ? Expr(value.scalar) : value.array;
}

Scalar Convert(const Value& value, As<Scalar> /*type*/) { return value.scalar; }

double Convert(const Value& value, As<double> /*type*/) {
  return value.scalar.real();
}

std::string_view Convert(const Value& value, As<std::string_view> /*type*/) {
  return value.text;
}

DType Convert(const Value& value, As<DType> /*type*/) {
  return ParseDType(value.text).value();
}

Shape Convert(const Value& value, As<Shape> /*type*/) {
  return IntegersOf(value);
}

Integers Convert(const Value& value, As<Integers> /*type*/) {
  return IntegersOf(value);
}

Axes Convert(const Value& value, As<Axes> /*type*/) {
  return value.kind == kNone ? Axes() : Axes(IntegersOf(value));
}

Index Convert(const Value& value, As<Index> /*type*/) {
  if (value.kind == kScalar) return Convert(value, As<int64_t>());
  if (value.kind != kList) return value.kind == kNone ? kNewAxis : kEllipsis;
  const auto part = [&](int i) {
    return Convert(value.items.at(i), As<std::optional<int64_t>>());
  };
  return Range(part(0), part(1), part(2).value_or(1));
}

PadWidth Convert(const Value& value, As<PadWidth> /*type*/) {
  const std::vector<int64_t> ends = IntegersOf(value);
  return {ends.at(0), ends.at(1)};
}

Value ToValue(const Expr& array) { return {.kind = kArray, .array = array}; }

Value ToValue(const Scalar& scalar) {
  return {.kind = kScalar, .scalar = scalar};
}

Value ToValue(DType dtype) {
  return {.kind = kText, .text = std::string(DTypeName(dtype))};
}

Value ToValue(const Shape& shape) {
  return ToValue(std::vector<int64_t>(shape.begin(), shape.end()));
}

Value ToValue(const FloatInfo& info) {
  return ListOf(info.bits, info.eps, info.max, info.min, info.smallest_normal,
                info.dtype);
}

Value ToValue(const IntegerInfo& info) {
  return ListOf(info.bits, info.max, info.min, info.dtype);
}

Value ToValue(const TopKResult& result) {
  return ListOf(result.values, result.indices);
}

Value ToValue(const UniqueResult& result) {
  Value list{.kind = kList};
  for (const Tensor<>* field : {&result.values, &result.indices,
                                &result.inverse_indices, &result.counts}) {
    if (field->has_value()) list.items.push_back(ToValue(*field));
  }
  return list;
}

}  // namespace strida::numpy_check
