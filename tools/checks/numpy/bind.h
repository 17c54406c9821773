#ifndef STRIDA_TOOLS_CHECKS_NUMPY_BIND_H_
#define STRIDA_TOOLS_CHECKS_NUMPY_BIND_H_

// Turns a C++ function into one of Values, going by its signature.

#include <concepts>
#include <cstddef>
#include <functional>
#include <optional>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strida/tensor/backend/device.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/index.h"
#include "strida/tensor/core/scalar.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/ops.h"
#include "strida/tools/checks/numpy/value.h"

namespace strida::numpy_check {

// A parameter of type Device takes no argument, and gets the device under test.
using Function =
    std::function<Value(absl::Span<const Value> arguments, const Device&)>;

// The overloads of Convert are chosen by the type that they give.
template <typename T>
using As = std::type_identity<T>;

inline Value Convert(const Value& value, As<Value> /*type*/) { return value; }
Expr Convert(const Value& value, As<Expr>);
Scalar Convert(const Value& value, As<Scalar>);
double Convert(const Value& value, As<double>);
std::string_view Convert(const Value& value, As<std::string_view>);
DType Convert(const Value& value, As<DType>);
Shape Convert(const Value& value, As<Shape>);
Integers Convert(const Value& value, As<Integers>);
Axes Convert(const Value& value, As<Axes>);
// A position, [start, stop, step], None for a new axis, or "...".
Index Convert(const Value& value, As<Index>);
PadWidth Convert(const Value& value, As<PadWidth>);

template <typename T>
  requires std::integral<T> || std::is_enum_v<T>
T Convert(const Value& value, As<T> /*type*/) {
  return static_cast<T>(value.scalar.BitsAs(DType::kI64));
}
template <typename T>
std::optional<T> Convert(const Value& value, As<std::optional<T>> /*type*/) {
  if (value.kind == Value::Kind::kNone) return std::nullopt;
  return Convert(value, As<T>());
}
template <typename T>
std::vector<T> Convert(const Value& value, As<absl::Span<const T>> /*type*/) {
  std::vector<T> items;
  items.reserve(value.items.size());
  for (const Value& item : value.items) items.push_back(Convert(item, As<T>()));
  return items;
}

Value ToValue(const Expr& array);
Value ToValue(const Scalar& scalar);
Value ToValue(DType dtype);
Value ToValue(const Shape& shape);
Value ToValue(const FloatInfo& info);
Value ToValue(const IntegerInfo& info);
Value ToValue(const TopKResult& result);
Value ToValue(const UniqueResult& result);  // The fields that have a value.

template <Element T>
Value ToValue(T number) {
  return ToValue(Scalar(number));
}
inline Value ToValue(const Tensor<>& tensor) { return ToValue(Expr(tensor)); }
template <typename T>
Value ToValue(const std::vector<T>& items) {
  Value list{.kind = Value::Kind::kList};
  for (const T& item : items) list.items.push_back(ToValue(item));
  return list;
}
template <typename T>
Value ToValue(const absl::StatusOr<T>& result) {
  return result.ok() ? ToValue(*result) : ToValue(Expr(result.status()));
}

// Hands out a call's arguments in order.
class Arguments {
 public:
  Arguments(absl::Span<const Value> values, const Device& device)
      : values_(values), device_(device) {}

  template <typename T>
  auto Next() {
    if constexpr (std::same_as<T, Device>) {
      return device_;
    } else {
      return Convert(values_[next_++], As<T>());
    }
  }

 private:
  absl::Span<const Value> values_;
  const Device& device_;
  size_t next_ = 0;
};

template <typename Result, typename... Parameters>
Function Bind(Result (*function)(Parameters...)) {
  return [function](absl::Span<const Value> values, const Device& device) {
    if (values.size() != (!std::same_as<Parameters, const Device&> + ...)) {
      return ToValue(Expr(absl::InternalError("wrong number of arguments")));
    }
    Arguments arguments(values, device);
    // Braces evaluate from left to right.
    const std::tuple<decltype(arguments.Next<std::decay_t<Parameters>>())...>
        converted{arguments.Next<std::decay_t<Parameters>>()...};
    return ToValue(std::apply(function, converted));
  };
}

}  // namespace strida::numpy_check

#endif  // STRIDA_TOOLS_CHECKS_NUMPY_BIND_H_
