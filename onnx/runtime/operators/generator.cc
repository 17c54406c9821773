// Constants, ranges, window functions and random numbers.

#include <cstdint>
#include <numbers>
#include <vector>

#include "absl/status/status.h"
#include "strida/onnx/runtime/call.h"
#include "strida/onnx/runtime/datum.h"
#include "strida/onnx/runtime/operators/table.h"
#include "strida/tensor/ops.h"

namespace strida::onnx::internal {
namespace {

Outputs Constant(Call& call) {
  if (call.Has("value")) return call.Get<Datum>("value");
  if (call.Has("sparse_value")) return call.Get<Datum>("sparse_value");
  if (call.Has("value_int"))
    return call.Constant(Ints{call.Int("value_int")}, {});
  if (call.Has("value_ints"))
    return call.Constant(call.Get<Ints>("value_ints"), -1);
  const auto floats = [&](const Floats& values, const Shape& shape) {
    return call.Constant(std::vector<float>(values.begin(), values.end()),
                         shape);
  };
  if (call.Has("value_float"))
    return floats({call.Float("value_float", 0)}, {});
  if (call.Has("value_floats"))
    return floats(call.Get<Floats>("value_floats"), -1);
  return absl::UnimplementedError("only a constant of numbers is supported");
}

Outputs ConstantOfShape(Call& call) {
  const Ints shape = call.ReadInts(0);
  if (!call.Has("value")) return Zeros(shape, DType::kF32, call.device());
  return BroadcastTo(Reshape(call.ExprOf(call.Get<Datum>("value")), {}), shape);
}

Outputs EyeLike(Call& call) {
  const Expr x = call[0];
  return Eye(call.Dim(x, 0), call.Dim(x, 1), call.Int("k"),
             call.Type("dtype", x.dtype()), call.device());
}

Outputs Count(Call& call) {
  const DType dtype = call[0].dtype();
  const auto bound = [&](int i) {
    return IsFloat(dtype) ? Scalar(call.ReadFloat(i)) : Scalar(call.ReadInt(i));
  };
  return Arange(bound(0), bound(1), bound(2), dtype, call.device());
}

// a0 - a1 cos(t) + a2 cos(2t), over one period.
Expr CosineWindow(Call& call, double a0, double a1, double a2) {
  const int64_t size = call.ReadInt(0);
  const double period =
      static_cast<double>(size) - (call.Flag("periodic", true) ? 0 : 1);
  const DType dtype = call.Type("output_datatype", DType::kF32);
  const Expr angle =
      Arange(size, dtype == DType::kF64 ? dtype : DType::kF32, call.device()) *
      (2 * std::numbers::pi / period);
  return AsType(a0 - a1 * Cos(angle) + a2 * Cos(2 * angle), dtype);
}

Outputs Blackman(Call& call) { return CosineWindow(call, 0.42, 0.5, 0.08); }
Outputs Hamming(Call& call) {
  if (call.opset() < 29) return CosineWindow(call, 25.0 / 46, 21.0 / 46, 0);
  return CosineWindow(call, call.Float("alpha", 0.54), call.Float("beta", 0.46),
                      0);
}
Outputs Hann(Call& call) { return CosineWindow(call, 0.5, 0.5, 0); }

// The result of a random operator, which is like its input if it has one.
struct Drawn {
  explicit Drawn(Call& call)
      : shape(call.Has(0) ? call[0].shape() : Shape(call.Get<Ints>("shape"))),
        dtype(call.Type("dtype", call.Has(0) ? call[0].dtype() : DType::kF32)) {
    if (call.num_inputs() == 1 && !call.Has(0))
      call.Fail("its input is missing");
  }
  Shape shape;
  DType dtype;
};

Outputs Normal(Call& call) {
  STRIDA_ASSIGN_OR_RETURN(const uint64_t seed, call.Seed());
  const auto [shape, dtype] = Drawn(call);
  const Expr unit = RandomNormal(
      shape, IsNarrowFloat(dtype) ? DType::kF32 : dtype, call.device(), seed);
  return AsType(unit * call.Float("scale", 1) + call.Float("mean", 0), dtype);
}

Outputs Uniform(Call& call) {
  STRIDA_ASSIGN_OR_RETURN(const uint64_t seed, call.Seed());
  const auto [shape, dtype] = Drawn(call);
  // Drawn in its own dtype, in which it is exact and so stays below 1.
  const Expr unit = Widen(RandomUniform(shape, dtype, call.device(), seed));
  const double low = call.Float("low", 0);
  return AsType(unit * (call.Float("high", 1) - low) + low, dtype);
}

Outputs Bernoulli(Call& call) {
  STRIDA_ASSIGN_OR_RETURN(const uint64_t seed, call.Seed());
  const Expr p = call[0];
  return AsType(RandomUniform(p.shape(), DType::kF32, call.device(), seed) < p,
                call.Type("dtype", p.dtype()));
}

// The class in whose part of the running total a uniform number falls.
Outputs Multinomial(Call& call) {
  STRIDA_ASSIGN_OR_RETURN(const uint64_t seed, call.Seed());
  const Expr logits = Widen(call[0]);
  if (logits.rank() != 2 || logits.shape()[1] == 0)
    return Invalid("the input has shape ", logits.shape());
  const Expr totals = ExpandDims(CumulativeSum(Softmax(logits), 1), 1);
  const Expr drawn =
      RandomUniform({logits.shape()[0], call.Int("sample_size", 1), 1},
                    logits.dtype(), call.device(), seed) *
      Slice(totals, {kEllipsis, Range(-1, {})});
  return AsType(Sum(totals <= drawn, 2), call.Type("dtype", DType::kI32));
}

constexpr Operator kOperators[] = {
    {"Bernoulli", 15, 1, 1, "dtype seed", Bernoulli, kRunsAlone},
    {"BlackmanWindow", 17, 1, 1, "output_datatype periodic", Blackman,
     kSteeredBy<0>},
    {"Constant", 1, 0, 0,
     "sparse_value value value_float value_floats value_int value_ints "
     "value_string value_strings",
     Constant},
    {"ConstantOfShape", 9, 1, 1, "value", ConstantOfShape, kSteeredBy<0>},
    {"EyeLike", 9, 1, 1, "dtype k", EyeLike},
    {"HammingWindow", 17, 1, 1, "alpha beta output_datatype periodic", Hamming,
     kSteeredBy<0>},
    {"HannWindow", 17, 1, 1, "output_datatype periodic", Hann, kSteeredBy<0>},
    {"Multinomial", 7, 1, 1, "dtype sample_size seed", Multinomial, kRunsAlone},
    {"RandomNormal", 1, 0, 0, "dtype mean scale seed shape!", Normal,
     kRunsAlone},
    {"RandomNormalLike", 1, 1, 1, "dtype mean scale seed", Normal, kRunsAlone},
    {"RandomUniform", 1, 0, 0, "dtype high low seed shape!", Uniform,
     kRunsAlone},
    {"RandomUniformLike", 1, 1, 1, "dtype high low seed", Uniform, kRunsAlone},
    {"Range", 11, 3, 3, "stash_type", Count, kSteeredBy<0, 1, 2>},
};

}  // namespace

Family GeneratorOperators() { return kOperators; }

}  // namespace strida::onnx::internal
