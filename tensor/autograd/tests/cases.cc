#include "strida/tensor/autograd/tests/cases.h"

#include <cmath>
#include <cstdint>
#include <optional>
#include <vector>

#include "absl/base/no_destructor.h"
#include "absl/types/span.h"
#include "strida/device/cpu/cpu_device.h"
#include "strida/tensor/autograd/grad.h"
#include "strida/tensor/fft/fft.h"
#include "strida/tensor/fft/short_time.h"
#include "strida/tensor/linalg/linalg.h"
#include "strida/tensor/ops.h"
#include "strida/tensor/optim/losses.h"
#include "strida/tensor/tests/test_util.h"

namespace strida::autograd {
namespace {

using enum DType;

// Several results as one.
Expr Both(absl::Span<const Expr> parts) { return Concat(parts, std::nullopt); }
Expr Parts(const Expr& z) { return Both({Real(z), Imag(z)}); }

Expr Indices(const Expr& like, int64_t count, const Shape& shape) {
  return RandomIntegers(0, count, shape, kI32, like.device(), 7);
}

// Far from singular, and with values that lie apart.
Expr Regular(const Expr& a) {
  const int64_t rows = a.shape()[a.rank() - 2],
                columns = a.shape().dims().back();
  return a + Eye(rows, columns, 0, a.dtype(), a.device()) *
                 Arange(2, 2 * columns + 2, 2, a.dtype(), a.device());
}
Expr Symmetric(const Expr& a) { return Regular(a + MatrixTranspose(a)); }

Expr Put(Inputs x, ScatterMode mode) {
  return Scatter(x[0], {Indices(x[0], 4, 6)}, x[1], mode);
}

Expr OfQr(const Expr& a) {
  const auto [q, r] = linalg::Qr(Regular(a));
  return Both({q, r});
}

Expr OfSvd(const Expr& a) {
  const auto [u, s, vh] = linalg::Svd(Regular(a), {.full_matrices = false});
  return Both({Square(u), s, Square(vh)});
}

Expr Attended(Inputs x, const AttentionOptions& options) {
  return ScaledDotProductAttention(x[0], x[1], x[2], options);
}

}  // namespace

const std::vector<Case>& Cases() {
#define F(...) [](Inputs x) -> Expr { return __VA_ARGS__; }
  // clang-format off
  static const absl::NoDestructor<std::vector<Case>> kCases({
      {"Arithmetic", {{2, 3}, {3}}, F(-x[0] * x[1] + x[0] / x[1] - Square(x[1]) + Reciprocal(x[0]) + Pow(x[0], 3))},
      {"Powers", {{2, 3}, {2, 1}}, F(Pow(x[0], x[1]) + Sqrt(x[0]) * Hypot(x[0], x[1]) + Atan2(x[0], x[1]))},
      {"Exponentials", {{5}, {}}, F(Exp(x[0]) + Expm1(x[0]) + Log(x[0]) + Log1p(x[0]) + Log2(x[0]) + Log10(x[0]) + LogAddExp(x[0], x[1]))},
      {"Circular", {{5}}, F(Sin(x[0]) + Cos(x[0]) + Tan(x[0]) + Asin(x[0]) + 2 * Acos(x[0]) + Atan(x[0]))},
      {"Hyperbolic", {{5}}, F(Sinh(x[0]) + Cosh(x[0]) + Tanh(x[0]) + Asinh(x[0]) + Acosh(x[0] + 1) + Atanh(x[0]) + Erf(x[0]))},
      {"Activations", {{9}}, F(Relu(x[0] - 0.6) + Sigmoid(x[0]) + Silu(x[0]) + Softsign(x[0] - 0.6) + Gelu(x[0]) + Gelu(-x[0], GeluApproximation::kTanh))},
      {"Pieces", {{9}, {9}}, F(Maximum(x[0], x[1]) * Minimum(x[0], 0.6) + Clip(x[0], 0.5, x[1]) + Abs(x[0] - x[1]) + CopySign(x[0], x[1] - 0.6) + Where(x[0] > 0.6, x[0], x[1]))},
      {"Steps", {{9}, {9}}, F(Remainder(-4 * x[0], x[1]) + Fmod(-5 * x[0], x[1]) + x[0] * (Floor(4 * x[0]) + Ceil(x[0]) + Round(x[0]) + Trunc(x[0]) + Sign(x[0]) + FloorDivide(x[0], x[1])))},
      {"ComplexNumbers", {{3}, {3}}, F(Parts(Sqrt(Complex(x[0], x[1])) * Exp(Complex(x[1], x[0])) / Sign(Conj(Complex(x[0], 1))) + Abs(Pow(Complex(x[0], x[1]), 1.5))))},
      {"Views", {{4, 6}}, F(Both({Slice(x[0], {Range({}, {}, -2), Range(1, 5)}), Diagonal(x[0], 1), Transpose(x[0]), Slice(Reshape(x[0], -1), {Range(2, {}, 5)}), BroadcastTo(Slice(x[0], {1}), {3, 6})}))},
      {"ViewsOfValues", {{4, 6}}, F(Both({Flip(Reshape(Transpose(Exp(x[0])), {8, 3}), 0), Roll(Exp(x[0]), 2, 1), Tile(Exp(x[0]), 2), Tril(x[0]), Pad(x[0], {{1, 2}, {2, 0}}, {.mode = PadMode::kReflect})}))},
      {"Reductions", {{3, 4, 2}}, F(Both({Sum(x[0], 1), Mean(x[0], {0, 2}), Max(x[0], 1), Min(x[0]), Prod(x[0], {0, 2}), Var(x[0], 0), Std(x[0], 1)}))},
      {"Scans", {{2, 5}}, F(Both({CumulativeSum(x[0], 1), CumulativeProd(x[0], 1), Diff(x[0])}))},
      {"ProductsWithZeros", {{2, 4}}, F(Both({Prod(x[0] * Tril(OnesLike(x[0]), 2), 1), CumulativeProd(x[0] * Tril(OnesLike(x[0]), 1), 1)}))},
      {"Sorting", {{3, 5}}, F(Both({Sort(x[0]), Sort(x[0], 0, true), TopK(x[0], 2).values}))},
      {"ManyAxes", {{1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 2, 3}}, F(Both({Sort(x[0]), Concat({x[0], Square(x[0])}, 8), Concat({x[0], x[0]}, 11), CumulativeSum(x[0], 12)}))},
      {"Gathers", {{4, 3}}, F(Both({Take(x[0], Indices(x[0], 4, {2, 5}), 0), TakeAlongAxis(x[0], Indices(x[0], 3, {1, 6})), Repeat(x[0], 2, 1)}))},
      {"Scatters", {{4, 2}, {6, 2}}, F(Both({Put(x, ScatterMode::kReplace), Put(x, ScatterMode::kAdd), Put(x, ScatterMode::kMultiply), Put(x, ScatterMode::kMinimum), Put(x, ScatterMode::kMaximum)}))},
      {"Products", {{2, 3, 4}, {5, 4}, {4}}, F(Both({MatMul(x[0], Transpose(x[1])), MatMul(x[1], MatrixTranspose(x[0])), MatMul(x[0], x[2]), Einsum("bij,kj,j->ik", x)}))},
      {"Softmax", {{3, 4}}, F(Softmax(x[0]) + Softmax(x[0], 0) + LogSoftmax(x[0]))},
      {"Normalization", {{3, 5}, {5}, {5}}, F(LayerNorm(x[0], x[1], x[2]) + RmsNorm(x[0], x[1]) + LayerNorm(x[0]))},
      {"BatchNorm", {{4, 2, 3}, {2}, {2}}, F(TrainingBatchNorm(x[0], x[1], x[2], x[1], x[2]).output + BatchNorm(x[0], x[1], x[2], x[2], x[1]))},
      {"Conv", {{2, 4, 5, 4}, {6, 2, 3, 2}, {6}}, F(Conv(x[0], x[1], {.bias = x[2], .padding = 1, .groups = 2}))},
      {"StridedConv", {{2, 2, 9}, {3, 2, 3}}, F(Conv(x[0], x[1], {.stride = 2, .padding = 1, .padding_after = 6, .dilation = 2}))},
      {"ConvTranspose", {{2, 2, 3, 3}, {2, 3, 3, 2}}, F(ConvTranspose(x[0], x[1], {.stride = 2, .padding = 1}, 1))},
      {"Pooling", {{1, 2, 6, 4}}, F(Square(Both({MaxPool(x[0], 2), MaxPool(x[0], 3, {.stride = 2, .padding = 1, .ceil_mode = true}), AvgPool(x[0], 3, {.stride = 1, .padding = 1}), AvgPool(x[0], 4, {.stride = 1})})))},
      {"Attention", {{4, 3, 2}, {2, 5, 2}, {2, 5, 3}, {3, 5}}, F(Attended(x, {.mask = x[3], .causal = true}))},
      {"AttentionToSomeKeys", {{3, 3, 2}, {3, 5, 2}, {3, 5, 3}}, F(Attended(x, {.causal = true, .key_length = 2 * Arange(3, kI32, x[0].device())}))},
      {"Rotary", {{2, 6}, {2, 2}, {2}}, F(RotaryEmbedding(x[0], x[1], x[1] * x[2]) + RotaryEmbedding(x[0], x[2], -x[2], {.interleaved = true}))},
      {"Dropout", {{4, 5}}, F(Dropout(Square(x[0]), 0.4, 3))},
      {"Losses", {{5, 3}, {5, 3}}, F(optim::CrossEntropy(x[0], Indices(x[0], 3, 5), {.label_smoothing = 0.1, .ignore_index = 1}) + optim::CrossEntropy(x[0], x[1]) + optim::BinaryCrossEntropy(x[0], x[1]) + optim::KlDivergence(x[0], x[1]) + optim::HuberLoss(x[0], x[1], 0.2))},
      {"Recompute", {{3, 3}, {3, 3}}, F(Recompute([&](const Expr& h) { return h * Recompute([&](const Expr& y) { return Tanh(MatMul(y, x[1])); }, Exp(h)); }, Sin(x[0])))},
      {"Fft", {{3, 4}, {3, 4}}, F(Both({Parts(fft::Fftn(Complex(x[0], x[1]))), Parts(fft::Rfft(x[0], {.n = 7})), fft::Irfft(Complex(x[0], x[1]), {.n = 4})}))},
      {"Stft", {{12}, {4}}, F(fft::Istft(Square(fft::Stft(x[0], 4, {.hop = 2, .window = x[1]})), 4, {.hop = 2, .window = x[1]}))},
      {"Solves", {{3, 3}, {2, 3, 2}}, F(Both({linalg::Solve(Regular(x[0]), x[1]), linalg::Inv(Regular(x[0])), linalg::SolveTriangular(Regular(x[0]), x[1], {.upper = true})}))},
      {"Determinants", {{2, 3, 3}}, F(linalg::Det(Flip(Regular(x[0]), 1)) + linalg::SlogDet(Regular(x[0])).logabsdet)},
      {"Factors", {{3, 3}, {4, 2}}, F(Both({linalg::Cholesky(Symmetric(x[0])), OfQr(x[1]), OfQr(Transpose(x[1]))}))},
      {"Norms", {{3, 4}}, F(Both({linalg::VectorNorm(x[0]), linalg::VectorNorm(x[0] - 0.6, {.axes = 1, .order = 3}), linalg::VectorNorm(x[0], {.order = INFINITY})}))},
      {"Eigh", {{2, 3, 3}}, F(Both({Square(linalg::Eigh(Symmetric(x[0])).eigenvectors), linalg::EigValsh(Symmetric(x[0]))})), true},
      {"Svd", {{4, 3}}, F(Both({OfSvd(x[0]), OfSvd(Transpose(x[0])), linalg::SvdVals(x[0])})), true},
  });
  // clang-format on
#undef F
  return *kCases;
}

std::vector<Expr> InputsOf(const Case& test, DType dtype,
                           const Device& device) {
  std::vector<Expr> inputs;
  inputs.reserve(test.shapes.size());
  for (const Shape& shape : test.shapes) {
    const Expr unit = RandomUniform(shape, kF32, CpuDevice(), inputs.size());
    inputs.emplace_back(Must(Eval(AsType(0.3 + 0.6 * unit, dtype))).To(device));
  }
  return inputs;
}

Expr LossOf(const Case& test, Inputs inputs) {
  const Expr y = test.function(inputs);
  return Sum(y * Must(Eval(RandomNormal(y.shape(), kF32, CpuDevice(), 99)))
                     .To(inputs[0].device()));
}

}  // namespace strida::autograd
