#include "strida/tools/checks/numpy/functions.h"

#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>

#include "absl/base/no_destructor.h"
#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strida/device/cpu/cpu_device.h"
#include "strida/tensor/backend/device.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/scalar.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/dlpack/dlpack.h"
#include "strida/tensor/ops.h"
#include "strida/tools/checks/numpy/bind.h"
#include "strida/tools/checks/numpy/fft_functions.h"
#include "strida/tools/checks/numpy/linalg_functions.h"
#include "strida/tools/checks/numpy/training_functions.h"
#include "strida/tools/checks/numpy/value.h"

namespace strida::numpy_check {
namespace {

// For the functions that are overloaded, or take a struct of options.
namespace py {

using Axis = std::optional<int64_t>;

Expr Arange(const Scalar& start, const Scalar& stop, const Scalar& step,
            DType dtype, const Device& device) {
  return strida::Arange(start, stop, step, dtype, device);
}

// Through the host's memory and back.
absl::StatusOr<Tensor<>> AsArray(const Expr& x) {
  STRIDA_ASSIGN_OR_RETURN(const Tensor<> tensor, Eval(x));
  return FillBytes(
      x.shape(), x.dtype(), x.device(),
      [&](auto bytes) { return tensor.Transpose().ReadBytes(bytes); },
      Order::kColumnMajor);
}

Expr CumulativeProd(const Expr& x, Axis axis, std::optional<DType> dtype,
                    bool include_initial) {
  return strida::CumulativeProd(x, axis, {dtype, include_initial});
}

Expr CumulativeSum(const Expr& x, Axis axis, std::optional<DType> dtype,
                   bool include_initial) {
  return strida::CumulativeSum(x, axis, {dtype, include_initial});
}

Expr Diff(const Expr& x, int64_t axis, int64_t n,
          const std::optional<Expr>& prepend,
          const std::optional<Expr>& append) {
  return strida::Diff(x, axis, {n, prepend, append});
}

// Only the type of an uninitialized tensor can be compared.
Expr Empty(const Shape& shape, DType dtype, const Device& device) {
  return ZerosLike(strida::Empty(shape, dtype, device));
}

Expr EmptyLike(const Expr& x, std::optional<DType> dtype) {
  return ZerosLike(strida::EmptyLike(x, dtype));
}

Expr Eye(int64_t rows, int64_t columns, int64_t k, DType dtype,
         const Device& device) {
  return strida::Eye(rows, columns, k, dtype, device);
}

// Out of a column-major tensor on the host, and back.
Expr FromDlpack(const Expr& x) {
  STRIDA_ASSIGN_OR_RETURN(const Tensor<> transposed, Eval(Transpose(x)));
  STRIDA_ASSIGN_OR_RETURN(const Tensor<> host, transposed.To(CpuDevice()));
  STRIDA_ASSIGN_OR_RETURN(DlpackPtr exported, ToDlpack(host.Transpose()));
  STRIDA_ASSIGN_OR_RETURN(const TensorView<> imported,
                          strida::FromDlpack(std::move(exported), CpuDevice()));
  return imported.To(x.device());
}

Expr IsClose(const Expr& x, const Expr& y, double relative, double absolute,
             bool equal_nan) {
  return strida::IsClose(x, y, {relative, absolute, equal_nan});
}

Expr Pad(const Expr& x, absl::Span<const PadWidth> widths, PadMode mode) {
  return strida::Pad(x, widths, {.mode = mode});
}

Expr Repeat(const Expr& x, const Value& counts, Axis axis) {
  if (counts.kind == Value::Kind::kArray) {
    return strida::Repeat(x, counts.array, axis);
  }
  return strida::Repeat(x, Convert(counts, As<int64_t>()), axis);
}

absl::StatusOr<DType> ResultType(absl::Span<const Expr> operands) {
  return strida::ResultType(operands);
}

Expr TensorDot(const Expr& a, const Expr& b, const Value& axes) {
  if (axes.kind == Value::Kind::kScalar) {
    return strida::TensorDot(a, b, Convert(axes, As<int64_t>()));
  }
  return strida::TensorDot(a, b, Convert(axes.items.at(0), As<Integers>()),
                           Convert(axes.items.at(1), As<Integers>()));
}

}  // namespace py

using Table = absl::flat_hash_map<std::string_view, Function>;

Table MakeTable() {
  Table table = {
      {"abs", Bind(Abs)},
      {"acos", Bind(Acos)},
      {"acosh", Bind(Acosh)},
      {"add", Bind(Add)},
      {"all", Bind(All)},
      {"any", Bind(Any)},
      {"arange", Bind(py::Arange)},
      {"argmax", Bind(ArgMax)},
      {"argmin", Bind(ArgMin)},
      {"argsort", Bind<Expr, const Expr&, int64_t, bool>(ArgSort)},
      {"asarray", Bind(py::AsArray)},
      {"asin", Bind(Asin)},
      {"asinh", Bind(Asinh)},
      {"astype", Bind(AsType)},
      {"atan", Bind(Atan)},
      {"atan2", Bind(Atan2)},
      {"atanh", Bind(Atanh)},
      {"bitwise_and", Bind(BitwiseAnd)},
      {"bitwise_invert", Bind(BitwiseInvert)},
      {"bitwise_left_shift", Bind(BitwiseLeftShift)},
      {"bitwise_or", Bind(BitwiseOr)},
      {"bitwise_right_shift", Bind(BitwiseRightShift)},
      {"bitwise_xor", Bind(BitwiseXor)},
      {"broadcast_arrays", Bind(BroadcastArrays)},
      {"broadcast_shapes", Bind(BroadcastShapes)},
      {"broadcast_to", Bind(BroadcastTo)},
      {"can_cast", Bind(CanCast)},
      {"ceil", Bind(Ceil)},
      {"clip", Bind(Clip)},
      {"concat", Bind(Concat)},
      {"conj", Bind(Conj)},
      {"copysign", Bind(CopySign)},
      {"cos", Bind(Cos)},
      {"cosh", Bind(Cosh)},
      {"count_nonzero", Bind(CountNonzero)},
      {"cumulative_prod", Bind(py::CumulativeProd)},
      {"cumulative_sum", Bind(py::CumulativeSum)},
      {"diagonal", Bind(Diagonal)},
      {"diff", Bind(py::Diff)},
      {"divide", Bind(Divide)},
      {"einsum", Bind(Einsum)},
      {"empty", Bind(py::Empty)},
      {"empty_like", Bind(py::EmptyLike)},
      {"equal", Bind(Equal)},
      {"exp", Bind(Exp)},
      {"expand_dims", Bind(ExpandDims)},
      {"expm1", Bind(Expm1)},
      {"eye", Bind(py::Eye)},
      {"finfo", Bind(FInfo)},
      {"flip", Bind(Flip)},
      {"floor", Bind(Floor)},
      {"floor_divide", Bind(FloorDivide)},
      {"fmod", Bind(Fmod)},
      {"from_dlpack", Bind(py::FromDlpack)},
      {"full", Bind(Full)},
      {"full_like", Bind(FullLike)},
      {"gather", Bind(Gather)},
      {"greater", Bind(Greater)},
      {"greater_equal", Bind(GreaterEqual)},
      {"hypot", Bind(Hypot)},
      {"iinfo", Bind(IInfo)},
      {"imag", Bind(Imag)},
      {"isclose", Bind(py::IsClose)},
      {"isdtype", Bind(IsDType)},
      {"isfinite", Bind(IsFinite)},
      {"isin", Bind(IsIn)},
      {"isinf", Bind(IsInf)},
      {"isnan", Bind(IsNan)},
      {"less", Bind(Less)},
      {"less_equal", Bind(LessEqual)},
      {"linspace", Bind(Linspace)},
      {"log", Bind(Log)},
      {"log10", Bind(Log10)},
      {"log1p", Bind(Log1p)},
      {"log2", Bind(Log2)},
      {"logaddexp", Bind(LogAddExp)},
      {"logical_and", Bind(LogicalAnd)},
      {"logical_not", Bind(LogicalNot)},
      {"logical_or", Bind(LogicalOr)},
      {"logical_xor", Bind(LogicalXor)},
      {"masked_scatter", Bind(MaskedScatter)},
      {"masked_select", Bind(MaskedSelect)},
      {"matmul", Bind(MatMul)},
      {"matrix_transpose", Bind(MatrixTranspose)},
      {"max", Bind(Max)},
      {"maximum", Bind(Maximum)},
      {"mean", Bind(Mean)},
      {"meshgrid", Bind(Meshgrid)},
      {"min", Bind(Min)},
      {"minimum", Bind(Minimum)},
      {"moveaxis", Bind(MoveAxis)},
      {"multiply", Bind(Multiply)},
      {"negative", Bind(Negative)},
      {"nextafter", Bind(NextAfter)},
      {"nonzero", Bind(Nonzero)},
      {"not_equal", Bind(NotEqual)},
      {"ones", Bind(Ones)},
      {"ones_like", Bind(OnesLike)},
      {"pad", Bind(py::Pad)},
      {"permute_dims", Bind(PermuteDims)},
      {"positive", Bind(Positive)},
      {"pow", Bind(Pow)},
      {"prod", Bind(Prod)},
      {"real", Bind(Real)},
      {"reciprocal", Bind(Reciprocal)},
      {"remainder", Bind(Remainder)},
      {"repeat", Bind(py::Repeat)},
      {"reshape", Bind(Reshape)},
      {"result_type", Bind(py::ResultType)},
      {"roll", Bind(Roll)},
      {"round", Bind(Round)},
      {"scatter", Bind(Scatter)},
      {"searchsorted", Bind(SearchSorted)},
      {"sign", Bind(Sign)},
      {"signbit", Bind(SignBit)},
      {"sin", Bind(Sin)},
      {"sinh", Bind(Sinh)},
      {"slice", Bind(Slice)},
      {"sort", Bind<Expr, const Expr&, int64_t, bool>(Sort)},
      {"sqrt", Bind(Sqrt)},
      {"square", Bind(Square)},
      {"squeeze", Bind(Squeeze)},
      {"stack", Bind(Stack)},
      {"std", Bind<Expr, const Expr&, const Axes&, bool, double>(Std)},
      {"subtract", Bind(Subtract)},
      {"sum", Bind(Sum)},
      {"take", Bind(Take)},
      {"take_along_axis", Bind(TakeAlongAxis)},
      {"tan", Bind(Tan)},
      {"tanh", Bind(Tanh)},
      {"tensordot", Bind(py::TensorDot)},
      {"tile", Bind(Tile)},
      {"top_k", Bind<TopKResult, const Expr&, int64_t, int64_t, bool>(TopK)},
      {"tril", Bind(Tril)},
      {"triu", Bind(Triu)},
      {"trunc", Bind(Trunc)},
      {"unique_all", Bind(UniqueAll)},
      {"unique_counts", Bind(UniqueCounts)},
      {"unique_inverse", Bind(UniqueInverse)},
      {"unique_values", Bind(UniqueValues)},
      {"unstack", Bind(Unstack)},
      {"var", Bind<Expr, const Expr&, const Axes&, bool, double>(Var)},
      {"vecdot", Bind(VecDot)},
      {"where", Bind(Where)},
      {"zeros", Bind(Zeros)},
      {"zeros_like", Bind(ZerosLike)},
  };
  for (auto& entry : FftFunctions()) table.insert(std::move(entry));
  for (auto& entry : LinalgFunctions()) table.insert(std::move(entry));
  for (auto& entry : TrainingFunctions()) table.insert(std::move(entry));
  return table;
}

}  // namespace

const Function* FindFunction(std::string_view name) {
  static const absl::NoDestructor<Table> kTable(MakeTable());
  const auto found = kTable->find(name);
  return found == kTable->end() ? nullptr : &found->second;
}

}  // namespace strida::numpy_check
