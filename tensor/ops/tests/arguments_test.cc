// What is decided while an expression is built: its dtype, or its error.

#include <cmath>
#include <complex>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "gtest/gtest.h"
#include "strida/device/cpu/cpu_device.h"
#include "strida/tensor/ops.h"

namespace strida {
namespace {

using enum DType;

Expr A(const Shape& shape, DType dtype = kF32) {
  return Ones(shape, dtype, CpuDevice());
}
Expr A(DType dtype) { return A(2, dtype); }

template <typename T>
concept IsAnAxis = requires(Expr x, T t) { Sort(x, t); } ||
                   requires(Expr x, T t) { ArgSort(x, t); } ||
                   requires(Expr x, T t) { TopK(x, 1, t); };
template <typename T>
concept IsKeepdims = requires(Expr x, T t) { Var(x, 0, t); } ||
                     requires(Expr x, T t) { Std(x, 0, t); };
static_assert(IsAnAxis<int> && !IsAnAxis<bool>);
static_assert(IsKeepdims<bool> && !IsKeepdims<int> && !IsKeepdims<double>);

TEST(PromotionTest, PairsOfDTypes) {
  constexpr DType kTriples[][3] = {
      {kBool, kU8, kU8},   {kI8, kI32, kI32},   {kU8, kI8, kI16},
      {kU16, kI64, kI64},  {kU32, kI8, kI64},   {kU64, kI8, kF64},
      {kU8, kF16, kF16},   {kI8, kBF16, kBF16}, {kI16, kF16, kF32},
      {kU16, kBF16, kF32}, {kI32, kF32, kF64},  {kF16, kBF16, kF32},
      {kF32, kF64, kF64},  {kF16, kC64, kC64},  {kF64, kC64, kC128},
      {kI16, kC64, kC64},  {kI32, kC64, kC128}};
  for (const auto [a, b, common] : kTriples) {
    EXPECT_EQ(ResultType(a, b).value_or(kBool), common) << a << " " << b;
    EXPECT_EQ((A(b) * A(a)).dtype(), common) << a << " " << b;
    EXPECT_EQ(CanCast(a, b), b == common) << a << " " << b;
  }
}

#define TYPED(expression, dtype) {#expression, expression, dtype}

TEST(PromotionTest, NumbersAndFunctions) {
  const std::complex<double> i(0, 1);
  const struct {
    const char* text;
    Expr result;
    DType dtype;
  } cases[] = {
      TYPED(A(kU8) + 255, kU8),
      TYPED(A(kF16) * 1e3, kF16),
      TYPED(A(kBool) + 1, kI64),
      TYPED(A(kBool) | true, kBool),
      TYPED(A(kI8) * 0.5F, kF64),
      TYPED(A(kF32) * i, kC64),
      TYPED(A(kI8) * i, kC128),
      TYPED(A(kU8) / 1000, kF64),
      TYPED(A(kF32) + A({}, kF64), kF64),
      TYPED(Exp(A(kU8)), kF16),
      TYPED(Exp(A(kI16)), kF32),
      TYPED(Exp(A(kI32)), kF64),
      TYPED(Abs(A(kC64)), kF32),
      TYPED(Floor(A(kI8)), kI8),
      TYPED(Hypot(A(kI8), A(kU8)), kF16),
      TYPED(Sum(A(kBool)), kI64),
      TYPED(Prod(A(kU8)), kU64),
      TYPED(Max(A(kU8)), kU8),
      TYPED(Mean(A(kI8)), kF64),
      TYPED(Std(A(kC64)), kF32),
      TYPED(Where(A(kBool), 1, A(kBF16)), kBF16),
      TYPED(Where(A(kBool), 1, 0.5), kF64),
      TYPED(Complex(A(kF16), 1), kC64),
      TYPED(Sum(A(kF32), 0, false, kI8), kI8),
  };
  for (const auto& [text, result, dtype] : cases) {
    EXPECT_TRUE(result.ok()) << result.status();
    EXPECT_EQ(result.dtype(), dtype) << text;
  }
}

TEST(PromotionTest, Limits) {
  EXPECT_EQ(FInfo(kF16)->max, 65504);
  EXPECT_EQ(FInfo(kC64)->dtype, kF32);
  EXPECT_EQ(IInfo(kI16)->min, -32768);
  EXPECT_EQ(IInfo(kU64)->max, UINT64_MAX);
  EXPECT_TRUE(*IsDType(kU8, "integral"));
  EXPECT_FALSE(*IsDType(kBool, "numeric"));
}

struct Refusal {
  template <typename Result>
  Refusal(const Result& result, std::string_view message)
      : status(result.status()), message(message) {}

  absl::Status status;
  std::string_view message;
};

void ExpectRefusals(const std::vector<Refusal>& refusals) {
  for (const Refusal& refusal : refusals)
    EXPECT_EQ(refusal.status.message(), refusal.message);
}

TEST(ErrorTest, TheFirstErrorPassesThroughUnchanged) {
  const Expr bad = absl::NotFoundError("first");
  const Expr later = absl::NotFoundError("second");
  for (const Expr& result :
       {bad + later, A(2) < bad, Transpose(bad), Sum(Exp(bad), 5),
        Concat({A(2), bad}), TopK(bad, 1).values,
        Conv(A(2), A(2), {.bias = bad}), Einsum("", {bad}),
        Expr(UniqueValues(bad))}) {
    EXPECT_EQ(result.status(), bad.status());
  }
}

TEST(ErrorTest, AnOperandThatIsTooLargeToWiden) {
  const Expr x = A({1, 1, 1, INT64_MAX}, kU8);
  const Expr image = A({1, 1, 2, INT64_MAX / 4}, kU8);
  const Expr one = A({1, 1, 1, 1});
  for (const Expr& result :
       {Mean(x, -1), Var(x, -1), ScaledDotProductAttention(x, x, x),
        Conv(image, one), ConvTranspose(image, one), IsIn(one, x)}) {
    EXPECT_TRUE(result.status().message().ends_with("overflows an int64"))
        << result.status();
  }
}

TEST(ErrorTest, Elementwise) {
  ExpectRefusals({
      {A({2, 3}) + A(4), "Add: cannot broadcast f32[2,3] and f32[4] together"},
      {A({2, 3}, kU64) < A(4, kI8),
       "Less: cannot broadcast u64[2,3] and i8[4] together"},
      {A(2) * Ones(2, kF32, *OpenCpuDevice({.num_threads = 1})),
       "Multiply: f32[2] on cpu and f32[2] on cpu are on different devices; "
       "move one with To()"},
      {A(kU8) + 256, "Add: 256 does not fit in u8"},
      {A(kU64) * -1, "Multiply: -1 does not fit in u64"},
      {A(kF8E5M2) + 1,
       "Add: f8e5m2[2] has a storage-only dtype; cast it with AsType first"},
      {Exp(A(kI4)),
       "Exp: i4[2] has a storage-only dtype; cast it with AsType first"},
      {A(kF32) & 1, "BitwiseAnd: not defined for f32[2] and 1"},
      {-A(kBool), "Negative: not defined for bool[2]"},
      {A(kC64) < 1, "Less: not defined for c64[2] and 1"},
      {Clip(A(kI32), 0.5),
       "Clip: the dtype of i32[2] cannot hold 0.5; cast one with AsType"},
      {Where(A(3), A(2), 0),
       "Where: cannot broadcast f32[3], f32[2] and 0 together"},
      {Where(A(kBool), A(kI4), A(kI8)),
       "Where: i4 does not promote with i8; cast one with AsType"},
      {IsClose(A(2), 1, {.relative = -1}),
       "IsClose: the tolerances -1 and 1e-08 must be 0 or more"},
      {Reinterpret(A(kF32), kI64),
       "Reinterpret: cannot read the bits of f32[2] as i64"},
      {FInfo(kI8), "FInfo: i8 is not a float that computes"},
      {IsDType(kI8, "int\n"), "IsDType: \"int\\n\" is not a kind of dtype"},
  });
}

TEST(ErrorTest, Creation) {
  ExpectRefusals({
      {Zeros({2, -1}, kF32, CpuDevice()),
       "Zeros: shape [2,-1] has a negative extent"},
      {Ones(INT64_MAX, kF32, CpuDevice()),
       "Ones: the size of shape [9223372036854775807] overflows an int64"},
      {Zeros(2, kF32, Device()), "Zeros: no device for f32[2]"},
      {FullLike(A(kI8), 128), "FullLike: 128 does not fit in i8"},
      {Arange(0, 5, 0, kI64, CpuDevice()), "Arange: the step is 0"},
      {Arange(300, kU8, CpuDevice()),
       "Arange: the range from 0 to 300 does not fit in u8"},
      {Arange(INT64_MIN, UINT64_MAX, 1, kF32, CpuDevice()),
       "Arange: the range has too many elements"},
      {Arange(NAN, kF32, CpuDevice()),
       "Arange: cannot count from 0 to nan by 1"},
      {Linspace(0, 1, -1, kF32, CpuDevice()),
       "Linspace: shape [-1] has a negative extent"},
      {Tril(A(2)), "Tril: needs rank 2 or more, not f32[2]"},
      {Meshgrid({A(2), A({2, 2})}), "Meshgrid: needs vectors, not f32[2,2]"},
      {RandomNormal(2, kI32, CpuDevice(), 0),
       "RandomNormal: makes f16, bf16, f32 or f64, not i32"},
      {RandomIntegers(3, 3, 2, kI32, CpuDevice(), 0),
       "RandomIntegers: [3, 3) is not a range of integers in i32"},
      {RandomIntegers(0, 257, 2, kU8, CpuDevice(), 0),
       "RandomIntegers: [0, 257) is not a range of integers in u8"},
  });
}

TEST(ErrorTest, Manipulation) {
  ExpectRefusals({
      {Reshape(A({2, 3}), {4, -1}),
       "Reshape: f32[2,3]: cannot arrange 6 elements as [4,-1]"},
      {Squeeze(A({2, 1}), 0), "Squeeze: axis 0 of f32[2,1] is not of extent 1"},
      {ExpandDims(A(2), {0, -3}),
       "ExpandDims: axis 0 of f32[2] is given twice"},
      {BroadcastTo(A(2), {2, 3}),
       "BroadcastTo: cannot broadcast operand f32[2] to [2,3]"},
      {PermuteDims(A({2, 3}), 1),
       "PermuteDims: [1] leaves out axes of f32[2,3]"},
      {MoveAxis(A({2, 3}), {0, 1}, 1),
       "MoveAxis: cannot move 2 axes of f32[2,3] to 1 places"},
      {Slice(A({2, 3}), {kAll, 3}),
       "Slice: index 3 is out of range for axis 1 of shape [2,3]"},
      {Diagonal(A({2, 3}), 0, 1, -1),
       "Diagonal: axis 1 of f32[2,3] is given twice"},
      {Unstack(A(int64_t{1} << 40)),
       "Unstack: f32[1099511627776] has over 16777216 slices"},
      {Split(A(5), {2, 2}), "Split: cannot split axis 0 of f32[5] into [2,2]"},
      {Concat({}), "Concat: needs at least one operand"},
      {Concat({A({2, 3}), A({2, 4})}),
       "Concat: cannot join f32[2,3] and f32[2,4] along axis 0"},
      {Stack({A(2), A(3)}), "Stack: f32[2] and f32[3] differ in shape"},
      {Roll(A({2, 3}), {1, 2, 3}, {0, 1}),
       "Roll: 3 shifts do not match 2 axes of f32[2,3]"},
      {Tile(A(4), INT64_MAX),
       "Tile: the size of shape [9223372036854775807,4] overflows an int64"},
      {Repeat(A(2), -1), "Repeat: cannot repeat f32[2] -1 times"},
      {Pad(A(2), {{-2, -1}}), "Pad: cannot pad axis 0 of f32[2] by -2 and -1"},
      {Pad(A(2), {{INT64_MAX, INT64_MAX}}),
       "Pad: cannot pad axis 0 of f32[2] by 9223372036854775807 and "
       "9223372036854775807"},
      {Pad(A(0), {{1, 0}}, {.mode = PadMode::kEdge}),
       "Pad: only a constant can extend empty axis 0 of f32[0]"},
      {Pad(A(kU8), {{1, 0}}, {.value = -1}), "Pad: -1 does not fit in u8"},
  });
}

TEST(ErrorTest, IndexingAndSelection) {
  ExpectRefusals({
      {Take(A(3), A(2)),
       "Take: cannot index f32[3] with f32[2], which is not of integers"},
      {TakeAlongAxis(A({2, 3}), A({3, 1}, kI64)),
       "TakeAlongAxis: indices i64[3,1] do not match f32[2,3] beside axis 1"},
      {Gather(A(3), {A(kI64), A(kI64)}),
       "Gather: cannot index f32[3] with 2 indices"},
      {Scatter(A(3), {A(kI64)}, A(3)),
       "Scatter: cannot broadcast updates f32[3] to [2]"},
      {ScatterAdd(A(kI32), {A(kI64)}, 0.5),
       "ScatterAdd: the dtype of i32[2] cannot hold 0.5; cast one with AsType"},
      {PutAlongAxis(A(kC64), A(kI64), 1, 0, ScatterMode::kMaximum),
       "PutAlongAxis: needs real numbers, not c64[2]"},
      {MaskedSelect(A({2, 3}), A(3, kBool)),
       "MaskedSelect: bool[3] is not a mask for f32[2,3]"},
      {MaskedScatter(A(2), A(kBool), A(3)),
       "MaskedScatter: cannot broadcast updates f32[3] to [2]"},
      {Nonzero(A(Shape())), "Nonzero: needs rank 1 or more, not f32[]"},
      {Repeat(A(2), -A(kI64)),
       "Repeat: a count is negative, or their sum overflows"},
      {Repeat(A(2), A(kI64) * INT64_MAX),
       "Repeat: a count is negative, or their sum overflows"},
      {UniqueValues(A(kU4)),
       "UniqueValues: u4[2] has a storage-only dtype; cast it with AsType "
       "first"},
  });
}

TEST(ErrorTest, ReductionAndSorting) {
  ExpectRefusals({
      {Sum(A({2, 3}), 2), "Sum: axis 2 is out of range for f32[2,3]"},
      {Mean(A({2, 3}), {1, -1}), "Mean: axis 1 of f32[2,3] is given twice"},
      {Max(A({2, 0})), "Max: axis 1 of f32[2,0] is empty"},
      {ArgMin(A(kC64)), "ArgMin: needs real numbers, not c64[2]"},
      {Sum(A(kF8E4M3FN)),
       "Sum: f8e4m3fn[2] has a storage-only dtype; cast it with AsType first"},
      {CumulativeSum(A({2, 3})), "CumulativeSum: f32[2,3] needs an axis"},
      {Diff(A(2), 0, {.n = -1}), "Diff: n is -1, below 0"},
      {Sort(A(kC64)), "Sort: needs real numbers, not c64[2]"},
      {TopK(A(2), 3).values, "TopK: cannot take 3 along axis 0 of f32[2]"},
      {SearchSorted(A({2, 2}), 1),
       "SearchSorted: needs a vector to search, not f32[2,2]"},
      {SearchSorted(A(3), 1, Side::kLeft, A(kI64)),
       "SearchSorted: i64[2] cannot order f32[3]"},
  });
}

TEST(ErrorTest, Products) {
  ExpectRefusals({
      {MatMul(A({360, 64}), A({32, 10})),
       "MatMul: cannot contract f32[360,64] with f32[32,10]: 64 != 32"},
      {MatMul(A({2, 3, 3}), A({4, 3, 3})),
       "MatMul: cannot broadcast the batch axes of f32[2,3,3] and f32[4,3,3]"},
      {MatMul(A(2), 3), "MatMul: needs rank 1 or more, not 3"},
      {VecDot(A({2, 3}), A(1)),
       "VecDot: cannot contract f32[2,3] with f32[1]: 3 != 1"},
      {TensorDot(A(2), A(2)),
       "TensorDot: cannot contract 2 axes of f32[2] and f32[2]"},
      {TensorDot(A({2, 3}), A({2, 3}), 0, 1),
       "TensorDot: cannot contract f32[2,3] with f32[2,3]: 2 != 3"},
      {Einsum("ij,jk", {A({2, 3})}),
       "Einsum: the equation has 2 subscripts for 1 operands"},
      {Einsum("ij,jk", {A({2, 3}), A({4, 5})}),
       "Einsum: 'j' is 4 in f32[4,5] but 3 before"},
      {Einsum("ii", {A({1, 3})}), "Einsum: 'i' is 3 in f32[1,3] but 1 before"},
      {Einsum("i", {A({2, 3})}),
       "Einsum: \"i\" does not match the axes of f32[2,3]"},
      {Einsum("i.j", {A({2, 3})}),
       "Einsum: \"i.j\" is not letters with at most one \"...\""},
      {Einsum("ij->k", {A({2, 3})}),
       "Einsum: the output's 'k' is in no operand"},
      {Einsum("ij->ii", {A({2, 3})}), "Einsum: the output repeats 'i'"},
      {Einsum("...j->j", {A({2, 3})}),
       "Einsum: the output leaves out the operands' \"...\""},
      {Einsum(std::string(64, ','), std::vector<Expr>(65, 1)),
       "Einsum: 65 operands are over the limit of 64"},
  });
}

TEST(ErrorTest, NeuralNetwork) {
  ExpectRefusals({
      {Softmax(A(2), 1), "Softmax: axis 1 is out of range for f32[2]"},
      {Gelu(A(kC64)), "Gelu: not defined for c64[2]"},
      {LayerNorm(A({2, 3}), A(2)),
       "LayerNorm: cannot broadcast scale f32[2] to [2,3]"},
      {RmsNorm(A(2), {}, {.epsilon = -1}),
       "RmsNorm: epsilon is -1, not 0 or more"},
      {BatchNorm(A({2, 3}), A(3), A(2)),
       "BatchNorm: f32[2] does not match the channels of f32[2,3]"},
      {ScaledDotProductAttention(A({2, 3}), A({4, 5}), A({4, 5})),
       "ScaledDotProductAttention: query f32[2,3] and key f32[4,5] differ in "
       "features"},
      {ScaledDotProductAttention(A({5, 2, 3}), A({2, 4, 3}), A({2, 4, 3})),
       "ScaledDotProductAttention: cannot broadcast the batch axes of "
       "f32[5,2,3], f32[2,4,3] and f32[2,4,3]"},
      {ScaledDotProductAttention(A({2, 3}), A({4, 3}), A({4, 3}),
                                 {.mask = A(3)}),
       "ScaledDotProductAttention: cannot broadcast mask f32[3] to [2,4]"},
      {Conv(A({1, 4, 5}), A({2, 3, 2})),
       "Conv: weights f32[2,3,2] do not match f32[1,4,5] with groups = 1"},
      {Conv(A({1, 4, 5}), A({2, 4, 2}), {.groups = 0}),
       "Conv: weights f32[2,4,2] do not match f32[1,4,5] with groups = 0"},
      {Conv(A({1, 4, 5}), A({2, 4, 2}), {.bias = A(4)}),
       "Conv: bias f32[4] does not match 2 output channels"},
      {Conv(A({1, 4, 5}), A({2, 4, 2}), {.stride = {1, 1}}),
       "Conv: stride [1,1] does not match the 1 spatial axes of f32[1,4,5]"},
      {Conv(A({1, 4, 5}), A({2, 4, 2}), {.dilation = INT64_MAX}),
       "Conv: dilation [9223372036854775807] is not between 1 and 2147483647"},
      {Conv(A({1, 4, 5}), A({2, 4, 8}), {.padding = 1}),
       "Conv: a window that spans 8 does not fit in axis 2 of f32[1,4,5], "
       "padded to 7"},
      {ConvTranspose(A({1, 4, 2}), A({4, 2, 2}), {.padding = 2}),
       "ConvTranspose: axis 2 of f32[1,4,2] gives no output of a possible "
       "size"},
      {ConvTranspose(A({1, 1, 2}), A({1, 1, 65537})),
       "ConvTranspose: weights f32[1,1,65537] have over 65536 taps along an "
       "axis"},
      {MaxPool(A({4, 5}), 2),
       "MaxPool: f32[4,5] is not [batch, channels] and 1 to 3 spatial axes"},
      {AvgPool(A({1, 4, 5}), 2, {.stride = 0}),
       "AvgPool: stride [0] is not between 1 and 2147483647"},
  });
}

}  // namespace
}  // namespace strida
