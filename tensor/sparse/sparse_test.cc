#include <cstdint>
#include <random>
#include <utility>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "strida/device/cpu/cpu_device.h"
#include "strida/tensor/ops.h"
#include "strida/tensor/sparse/sparse_ops.h"
#include "strida/tensor/sparse/sparse_tensor.h"
#include "strida/tensor/testing/matchers.h"
#include "strida/tensor/tests/test_util.h"

namespace strida {
namespace {

using ::testing::HasSubstr;

template <typename T>
Tensor<> List(const std::vector<T>& values, const Shape& shape = -1) {
  return Must(AsArray(values, shape, TestDevice()));
}

// [[0, 5, 0], [0, 0, 0], [2, 0, 4]], out of order and with a repeat.
SparseTensor Messy() {
  return Must(SparseTensor::Coo({3, 3},
                                List<int>({2, 0, 2, 2, 2, 1, 0, 2}, {2, 4}),
                                List<float>({1, 5, 2, 3})));
}

TEST(Sparse, CanonicalFormIsSortedAndSummed) {
  const SparseTensor coo = Must(Canonicalize(Messy()));
  EXPECT_THAT(coo.indices(), TensorEq<int64_t>({0, 2, 2, 1, 0, 2}, {2, 3}));
  EXPECT_THAT(coo.values(), TensorEq<float>({5, 2, 4}));
  const SparseTensor csr = Must(ToCsr(Messy()));
  EXPECT_EQ(csr.format(), SparseFormat::kCsr);
  EXPECT_THAT(csr.row_offsets(), TensorEq<int64_t>({0, 1, 1, 3}));
  EXPECT_THAT(csr.indices(), TensorEq<int64_t>({1, 0, 2}));
  EXPECT_THAT(ToCoo(csr)->indices(), TensorEq(coo.indices()));
  EXPECT_THAT(ToDense(Must(csr.To(CpuDevice()))),
              TensorEq<float>({0, 5, 0, 0, 0, 0, 2, 0, 4}, {3, 3}));
}

TEST(Sparse, MapsTheSummedValues) {
  const auto square = [](const Expr& v) { return AsType(v * v, DType::kI32); };
  EXPECT_THAT(ToDense(Must(MapValues(Messy(), square))),
              TensorEq<int>({0, 25, 0, 0, 0, 0, 4, 0, 16}, {3, 3}));
  EXPECT_THAT(ErrorOf(MapValues(Messy(), [](const Expr& v) { return Sum(v); })),
              HasSubstr("turned 3 values"));
}

TEST(Sparse, RoundTripsAtAnyRankAndDType) {
  const std::pair<Shape, DType> cases[] = {
      {{}, DType::kF32},          {5, DType::kBool},
      {{0, 3}, DType::kF32},      {{3, 4}, DType::kF16},
      {{4, 3}, DType::kF8E4M3FN}, {{2, 3, 4}, DType::kC64},
      {{2, 1, 3, 2}, DType::kU8}};
  for (const auto& [shape, dtype] : cases) {
    const Expr dense = AsType((Counting<int>(shape) + 1) % 3, dtype);
    for (const SparseFormat format : {SparseFormat::kCoo, SparseFormat::kCsr}) {
      const auto sparse = ToSparse(dense, format);
      ASSERT_EQ(sparse.ok(), format == SparseFormat::kCoo || shape.rank() == 2)
          << sparse.status();
      if (!sparse.ok()) continue;
      const int64_t count = shape.num_elements();
      EXPECT_EQ(sparse->num_entries(), count - count / 3);
      EXPECT_THAT(ToDense(*sparse), TensorBitsEq(dense));
      EXPECT_THAT(ToDense(Must(Canonicalize(Must(Transpose(*sparse))))),
                  TensorBitsEq(Transpose(dense)));
    }
  }
}

TEST(Sparse, MultipliesAsAPlainLoopDoes) {
  std::mt19937 random(3);
  // The last is wide enough to take several passes.
  for (const auto& [entries, width] :
       {std::pair(0, 2), std::pair(40, 1), std::pair(300, 9000)}) {
    constexpr int kRows = 11;
    constexpr int kColumns = 7;
    std::vector<int> at(2 * entries);
    std::vector<float> values(entries);
    std::vector<double> expected(kRows * width);
    for (int e = 0; e < entries; ++e) {
      at[e] = static_cast<int>(random() % kRows);
      at[entries + e] = static_cast<int>(random() % kColumns);
      values[e] = static_cast<float>(random() % 100) / 7;
      for (int j = 0; j < width; ++j) {
        expected[at[e] * width + j] +=
            double{values[e]} * (at[entries + e] * width + j);
      }
    }
    const SparseTensor coo = Must(SparseTensor::Coo(
        {kRows, kColumns}, List(at, {2, entries}), List(values, entries)));
    const Tensor<float> b = Counting({kColumns, width});
    const auto near =
        TensorNear(List(expected, {kRows, width}), {.relative = 1e-6});
    EXPECT_THAT(MatMul(coo, b), near);
    EXPECT_THAT(MatMul(Must(ToCsr(coo)), b), near);
  }
}

TEST(Sparse, NarrowIntegersWrapAndTakeNoMoreKernels) {
  const auto product = [](DType dtype) {
    const auto row = Must(ToSparse(Ones({1, 300}, dtype, TestDevice())));
    return MatMul(row, Ones({300, 20000}, dtype, TestDevice()));
  };
  EXPECT_THAT(Min(product(DType::kU8)), TensorEq<uint8_t>({300 - 256}, {}));
  EXPECT_LE(Compile({}, {product(DType::kU8)})->num_kernels(),
            Compile({}, {product(DType::kI32)})->num_kernels() + 1);
}

TEST(Sparse, AMillionSquaredNeverBecomesDense) {
  constexpr int64_t kSize = 1000000;
  const Expr rows = Flip(Arange(kSize, DType::kI64, TestDevice()));
  const Expr columns = rows * 7919 % kSize;
  const SparseTensor permutation = Must(
      SparseTensor::Coo({kSize, kSize}, Must(Eval(Stack({rows, columns}))),
                        Must(Eval(Ones(kSize, DType::kF32, TestDevice())))));
  const Tensor<float> x = Counting(kSize);
  const Expr moved = MatMul(permutation, x);
  EXPECT_THAT(All(moved == Flip(columns)), TensorEq<bool>({true}, {}));
  const SparseTensor inverse = Must(ToCsr(Must(Transpose(permutation))));
  EXPECT_THAT(All(MatMul(inverse, moved) == x), TensorEq<bool>({true}, {}));
}

TEST(Sparse, NamesWhatIsInconsistent) {
  const auto coo = [](Tensor<> indices) {
    return ErrorOf(SparseTensor::Coo({2, 3}, std::move(indices), Counting(1)));
  };
  const auto csr = [](const std::vector<int>& offsets, int column) {
    return ErrorOf(SparseTensor::Csr({2, 3}, List(offsets), List<int>({column}),
                                     Counting(1)));
  };
  EXPECT_EQ(coo(List<int>({1, 3}, {2, 1})),
            "sparse index 3 is out of range for axis 1 of shape [2,3]");
  EXPECT_THAT(coo(List<int>({-1, 0}, {2, 1})), HasSubstr("index -1"));
  EXPECT_THAT(coo(List<int>({1, 1}, {1, 2})), HasSubstr("of shape [2,1]"));
  EXPECT_THAT(coo(List<float>({1, 1}, {2, 1})), HasSubstr("must be integers"));
  EXPECT_EQ(csr({0, 0, 1}, 2), "");
  EXPECT_THAT(csr({0, 0, 1}, 3), HasSubstr("index 3"));
  EXPECT_THAT(csr({0, 1, 0}, 0), HasSubstr("rise from 0 to 1"));
  EXPECT_THAT(csr({0, 1, 2}, 0), HasSubstr("rise from 0 to 1"));
  EXPECT_EQ(ErrorOf(MatMul(Messy(), Counting(2))),
            "MatMul: cannot contract sparse f32[3,3] with f32[2]");
  const auto narrow = [](const Expr& x) { return AsType(x, DType::kF8E4M3FN); };
  EXPECT_THAT(
      ErrorOf(MatMul(Must(MapValues(Messy(), narrow)), narrow(Counting(3)))),
      HasSubstr("only for storage"));
}

}  // namespace
}  // namespace strida
