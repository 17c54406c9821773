#include "strida/tensor/fft/fft.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "strida/tensor/backend/routine.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/index.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/fft/host/host.h"
#include "strida/tensor/fft/shaders/passes.h"
#include "strida/tensor/fft/transform.h"
#include "strida/tensor/graph/attributes.h"
#include "strida/tensor/graph/backward.h"
#include "strida/tensor/graph/build.h"
#include "strida/tensor/graph/node.h"
#include "strida/tensor/graph/primitives.h"
#include "strida/tensor/ops/arithmetic.h"
#include "strida/tensor/ops/creation.h"
#include "strida/tensor/ops/internal/operands.h"
#include "strida/tensor/ops/internal/promotion.h"
#include "strida/tensor/ops/internal/views.h"
#include "strida/tensor/ops/logic.h"

namespace strida::fft {
namespace {

namespace ops = strida::internal;
using internal::Form;
using internal::Transform;
using ops::Invalid;

constexpr backend::Routine kRoutine = {
    .name = "fft",
    .prepare_for_host = internal::PrepareForHost,
    .add_shaders = internal::AddTransformPasses};

// The call's inputs are the parts of its operand, and its results are those of
// its value. A form other than kComplex is that of the last of the axes.
struct CallAttributes {
  auto Fields() { return std::tie(form, is_inverse, scale, axes, lengths); }
  Form form;
  bool is_inverse;
  double scale;
  Dims axes, lengths;
};

Expr Unsupported(const graph::Node& /*call*/) {
  return absl::UnimplementedError("this device has no Fourier transform");
}

Expr Decompose(const graph::Node& call) {
  static constexpr graph::Operation kDeclined = {"fft", Unsupported};
  auto [form, is_inverse, scale, axes, lengths] = call.Get<CallAttributes>();
  const size_t last = axes.size() - 1;
  graph::Operands parts = call.inputs;
  for (size_t i = 0; i <= last; ++i) {
    const auto axis = static_cast<int>(axes[i]);
    const bool is_half = form == Form::kToReal && i == last;
    const Range kept(0, is_half ? lengths[i] / 2 + 1 : lengths[i]);
    for (Expr& part : parts) part = ops::SliceAxis(part, axis, kept);
  }
  // The real side of a transform is next to the last axis's step.
  for (size_t step = 0; step <= last; ++step) {
    const size_t i = form == Form::kToReal ? step : last - step;
    Transform transform = {parts.size() == 1 ? Form::kFromReal : Form::kComplex,
                           static_cast<int>(axes[i]), lengths[i], is_inverse,
                           std::exchange(scale, 1)};
    if (form == Form::kToReal && i == last) {
      transform.form = Form::kToReal;
      const int64_t missing = lengths[i] / 2 + 1 - parts[0].shape()[axes[i]];
      for (Expr& part : parts) {
        part = ops::Bordered(part, transform.axis, 0, missing, 0);
      }
    }
    const std::vector<graph::ResultType> results(
        transform.form == Form::kToReal ? 1 : 2,
        {call.dtype, ops::WithExtent(parts[0].shape(), transform.axis,
                                     call.shape[transform.axis])});
    parts = graph::CallRoutine(kDeclined, kRoutine, std::move(parts), results,
                               graph::Encode(transform));
  }
  return graph::Tuple(std::move(parts));
}

struct Function {
  graph::Operation operation;
  Form form;
  bool is_inverse;
};

// Checks the lengths, and gives the shape of the result.
absl::StatusOr<Shape> ResultShape(const Expr& x, Form form, const Dims& axes,
                                  const Dims& lengths) {
  Dims extents = x.shape().dims();
  for (size_t i = 0; i < axes.size(); ++i) {
    if (lengths[i] < 1 || lengths[i] > internal::kMaxLength) {
      return Invalid("the length along axis ", axes[i], " of ",
                     ops::Describe(x), " would be ", lengths[i],
                     ", and must be from 1 to 2^36");
    }
    extents[axes[i]] = lengths[i];
  }
  if (form == Form::kFromReal) extents[axes.back()] = lengths.back() / 2 + 1;
  return Shape(extents);
}

double ScaleOf(const Dims& lengths, Norm norm, bool is_inverse) {
  double count = 1;
  for (const int64_t length : lengths) count *= static_cast<double>(length);
  if (norm == Norm::kOrtho) return 1 / std::sqrt(count);
  return (norm == Norm::kBackward) == is_inverse ? 1 / count : 1;
}

Expr Call(const Function& function, const Expr& x, const Dims& axes,
          const Dims& lengths, Norm norm) {
  const Form form = function.form;
  STRIDA_ASSIGN_OR_RETURN(const DType given, ops::ArithmeticDType({x}));
  if (form == Form::kFromReal && IsComplex(given)) {
    return Invalid("needs real numbers, not ", ops::Describe(x));
  }
  const DType complex = ops::Promote(ops::ToFloat(given), DType::kC64);
  const DType real = ops::PartDType(complex);
  if (axes.empty()) {
    if (form != Form::kComplex) return Invalid("needs at least one axis");
    return ops::Cast(x, complex);
  }
  STRIDA_ASSIGN_OR_RETURN(const Shape shape,
                          ResultShape(x, form, axes, lengths));
  const DType result = form == Form::kToReal ? real : complex;
  STRIDA_RETURN_IF_ERROR(shape.Validate(SizeOf(result)));
  if (x.shape().num_elements() == 0) {
    return ops::Cast(graph::FilledLike(0, real, shape, {x}), result);
  }
  graph::Operands parts = {ops::Cast(x, real)};
  if (IsComplex(given) || form == Form::kToReal) {
    parts.push_back(graph::ImagPart(ops::Cast(x, complex)));
  }
  const Expr call = graph::MakeCall(
      function.operation, graph::Kind::kCall, real, shape, std::move(parts),
      graph::Encode(CallAttributes{form, function.is_inverse,
                                   ScaleOf(lengths, norm, function.is_inverse),
                                   axes, lengths}));
  Expr first = graph::Output(call, 0, real, shape);
  if (form == Form::kToReal) return first;
  return graph::MakeComplex(first, graph::Output(call, 1, real, shape));
}

// For the last of a function's axes.
int64_t DefaultLength(const Function& function, int64_t extent) {
  if (function.form != Form::kToReal) return extent;
  return 2 * (std::min(extent, internal::kMaxLength) - 1);
}

Expr Call(const Function& function, const Expr& x, const Options& options) {
  return ops::Operation(function.operation.name, {x}, [&]() -> Expr {
    STRIDA_ASSIGN_OR_RETURN(const int axis, ops::AxisOf(x, options.axis));
    return Call(function, x, {axis},
                {options.n.value_or(DefaultLength(function, x.shape()[axis]))},
                options.norm);
  });
}

Expr Call(const Function& function, const Expr& x, const NdOptions& options) {
  return ops::Operation(function.operation.name, {x}, [&]() -> Expr {
    const Dims& given = options.s.values();
    STRIDA_ASSIGN_OR_RETURN(Dims axes, ops::AxesOf(x, options.axes));
    if (options.axes.all() && !given.empty() && given.size() < axes.size()) {
      axes = ops::AxisRange(x.rank() - std::ssize(given), x.rank());
    }
    Dims lengths = ops::Extents(x, axes);
    if (given.empty() && !axes.empty()) {
      lengths.back() = DefaultLength(function, lengths.back());
    } else if (given.size() != axes.size()) {
      return Invalid(given.size(), " lengths do not suit ", axes.size(),
                     " axes of ", ops::Describe(x));
    }
    for (size_t i = 0; i < given.size(); ++i) {
      if (given[i] != -1) lengths[i] = given[i];
    }
    return Call(function, x, axes, lengths, options.norm);
  });
}

graph::Cotangents Gradient(const graph::Backward& backward);

constexpr Function kFft = {{"Fft", Decompose, Gradient}, Form::kComplex, false};
constexpr Function kIfft = {
    {"Ifft", Decompose, Gradient}, Form::kComplex, true};
constexpr Function kRfft = {
    {"Rfft", Decompose, Gradient}, Form::kFromReal, false};
constexpr Function kIrfft = {
    {"Irfft", Decompose, Gradient}, Form::kToReal, true};
constexpr Function kHfft = {
    {"Hfft", Decompose, Gradient}, Form::kToReal, false};
constexpr Function kIhfft = {
    {"Ihfft", Decompose, Gradient}, Form::kFromReal, true};
constexpr Function kFftn = {
    {"Fftn", Decompose, Gradient}, Form::kComplex, false};
constexpr Function kIfftn = {
    {"Ifftn", Decompose, Gradient}, Form::kComplex, true};
constexpr Function kRfftn = {
    {"Rfftn", Decompose, Gradient}, Form::kFromReal, false};
constexpr Function kIrfftn = {
    {"Irfftn", Decompose, Gradient}, Form::kToReal, true};

// The transform in the other direction, with the same scale.
graph::Cotangents Gradient(const graph::Backward& backward) {
  const graph::Node& call = backward.node();
  const auto [form, is_inverse, scale, axes, lengths] =
      call.Get<CallAttributes>();
  Expr g = backward.cotangents[0].value_or(ZerosLike(backward.value));
  if (backward.cotangents.size() > 1) {
    g = Complex(g, backward.cotangents[1].value_or(0));
  }
  const Function& function = form == Form::kToReal
                                 ? (is_inverse ? kRfftn : kIhfft)
                                 : (is_inverse ? kFftn : kIfftn);
  g = Call(function, g, axes, lengths,
           is_inverse ? Norm::kBackward : Norm::kForward) *
      scale;
  if (!g.ok()) return graph::Cotangents(call.inputs.size(), g);
  if (form == Form::kToReal) {
    // All but the ends of a half spectrum stand for their mirror images too.
    const Expr bin =
        ops::Positions(g.shape()[axes.back()], g.device(),
                       g.rank() - 1 - static_cast<int>(axes.back()));
    g = Where((bin == 0) | (2 * bin == lengths.back()), g, g + g);
  }
  const Shape& shape = backward.input(0).shape();
  for (const int64_t along : axes) {
    const auto axis = static_cast<int>(along);
    const int64_t missing = std::max<int64_t>(shape[axis] - g.shape()[axis], 0);
    g = ops::Bordered(ops::SliceAxis(g, axis, Range(0, shape[axis])), axis, 0,
                      missing, 0);
  }
  graph::Cotangents parts = {graph::RealPart(g), graph::ImagPart(g)};
  parts.resize(call.inputs.size());
  return parts;
}

}  // namespace

Expr Fft(const Expr& x, const Options& options) {
  return Call(kFft, x, options);
}

Expr Ifft(const Expr& x, const Options& options) {
  return Call(kIfft, x, options);
}

Expr Rfft(const Expr& x, const Options& options) {
  return Call(kRfft, x, options);
}

Expr Irfft(const Expr& x, const Options& options) {
  return Call(kIrfft, x, options);
}

Expr Hfft(const Expr& x, const Options& options) {
  return Call(kHfft, x, options);
}

Expr Ihfft(const Expr& x, const Options& options) {
  return Call(kIhfft, x, options);
}

Expr Fftn(const Expr& x, const NdOptions& options) {
  return Call(kFftn, x, options);
}

Expr Ifftn(const Expr& x, const NdOptions& options) {
  return Call(kIfftn, x, options);
}

Expr Rfftn(const Expr& x, const NdOptions& options) {
  return Call(kRfftn, x, options);
}

Expr Irfftn(const Expr& x, const NdOptions& options) {
  return Call(kIrfftn, x, options);
}

}  // namespace strida::fft
