#include "strida/tensor/tensor_mutable.h"

#include <cmath>
#include <cstdint>
#include <utility>

#include "absl/status/status_matchers.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "strida/tensor/gemm.h"
#include "strida/tensor/ops.h"
#include "strida/tensor/testing/matchers.h"
#include "strida/tensor/tests/test_util.h"

namespace strida {
namespace {

using ::absl_testing::IsOk;
using ::testing::HasSubstr;
using enum MutableVariant;
using Mutable = TensorMutable<float>;

// A TensorMutable of each variant over `caller_`, which is row-major, or over
// `own_`, which is column-major and holds other values.
class EachVariant : public testing::TestWithParam<MutableVariant> {
 protected:
  Mutable Make() {
    Tensor<float> own =
        Must(Eval<float>(Counting({2, 3}) + 10)->Clone(Order::kColumnMajor));
    active_ = is(kMut) ? caller_.Mut() : own.Mut();
    if (is(kOwned)) return Mutable::Owned(std::move(own));
    if (is(kMut)) return Mutable::Mut(caller_);
    return Mutable::ToBeCloned(caller_, std::move(own));
  }
  static bool is(MutableVariant variant) { return GetParam() == variant; }
  // Whether a write to the active tensor shows in `other`.
  bool Shares(const TensorView<float>& other) const {
    EXPECT_THAT(other, TensorEq(active_));
    EXPECT_THAT(active_.Set({0, 0}, -1), IsOk());
    return Must(other.At({0, 0})) == -1;
  }

  Tensor<float> caller_ = Counting({2, 3});
  TensorMut<float> active_;
};
INSTANTIATE_TEST_SUITE_P(TensorMutable, EachVariant,
                         testing::Values(kOwned, kMut, kToBeCloned));

TEST_P(EachVariant, ViewsAndLayoutTestsAreOfTheActiveTensor) {
  Mutable t = Make();
  EXPECT_EQ(t.variant(), GetParam());
  EXPECT_EQ(t.c_contig(), is(kMut));
  EXPECT_EQ(t.c_prefer(), is(kMut));
  EXPECT_EQ(t.f_contig(), !is(kMut));
  EXPECT_EQ(t.f_prefer(), !is(kMut));
  EXPECT_TRUE(Shares(t.View()));
  ASSERT_THAT(Assign(t.ViewMut(), 5), IsOk());
  EXPECT_EQ(Must(active_.At({1, 1})), 5);
  t = {};
  EXPECT_EQ(Must(caller_.At({1, 1})), is(kMut) ? 5 : 4);
}

TEST_P(EachVariant, IntoOwnedCopiesOnlyTheCallersMemory) {
  EXPECT_EQ(Shares(Must(Make().IntoOwned())), !is(kMut));
  EXPECT_EQ(Must(caller_.At({1, 1})), 4);
}

TEST_P(EachVariant, ToOwnedCopies) {
  EXPECT_FALSE(Shares(Must(Make().ToOwned())));
  EXPECT_EQ(Must(caller_.At({1, 1})), 4);
}

TEST_P(EachVariant, CloneToMutWritesBackByLogicalIndex) {
  const Mutable t = Must(Make().IntoReverseAxes().CloneToMut());
  EXPECT_EQ(t.variant(), is(kOwned) ? kOwned : kMut);
  EXPECT_THAT(caller_, TensorEq(Counting({2, 3}) + (is(kToBeCloned) ? 10 : 0)));
  if (is(kToBeCloned)) active_ = caller_;
  EXPECT_TRUE(Shares(t.Transpose()));
}

TEST_P(EachVariant, IntoDimRetypesAndNeverReshapes) {
  EXPECT_THAT(ErrorOf(Make().IntoDim<3>()), HasSubstr("expected rank 3"));
  TensorMutable<float, 2> fixed = Make().IntoDimOrDie<2>();
  const TensorMutable<> forgotten = std::move(fixed);
  EXPECT_EQ(forgotten.variant(), GetParam());
  EXPECT_TRUE(Shares(Must(forgotten.As<float>())));
}

TEST(TensorMutableDeathTest, IntoDimOrDieChecks) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_DEATH(Mutable::Owned(Counting(2)).IntoDimOrDie<2>(),
               "expected rank 2");
}

TEST(TensorMutable, WriteBackBroadcastsOrFails) {
  Tensor<float> caller = Counting({2, 2});
  EXPECT_FALSE(Mutable::ToBeCloned(caller, Counting(3)).CloneToMut().ok());
  EXPECT_FALSE(Mutable::ToBeCloned(caller, Counting(2)).IntoDim<1>().ok());
  EXPECT_THAT(Mutable::ToBeCloned(caller, Counting(2)).CloneToMut(), IsOk());
  EXPECT_THAT(caller, TensorEq<float>({0, 1, 0, 1}, {2, 2}));
}

TEST(Gemm, WritesAnyOutputAndNothingAroundIt) {
  const struct {
    bool transposed;
    Range rows, columns;
    MutableVariant variant;
  } outputs[] = {{false, {2, 5}, {3, 7}, kMut},
                 {true, {2, 5}, {3, 7}, kMut},
                 {false, {4, 1, -1}, {0, 4}, kToBeCloned},
                 {true, {0, 3}, {7, 3, -1}, kToBeCloned},
                 {false, {1, 7, 2}, {1, 9, 2}, kToBeCloned}};
  const Tensor<float> a = Counting({3, 5});
  const Tensor<float> b = Counting({5, 4});
  for (const auto& output : outputs) {
    const auto window = [&](Tensor<float>& whole) {
      return Must((output.transposed ? whole.Mut().Transpose() : whole.Mut())
                      .Slice({output.rows, output.columns}));
    };
    Tensor<float> actual = Counting({9, 9});
    Tensor<float> expected = Counting({9, 9});
    for (int i = 0; i < 3; ++i) {
      for (int j = 0; j < 4; ++j) {
        float sum = 0.5F * Must(window(expected).At({i, j}));
        for (int k = 0; k < 5; ++k) sum += 2.0F * (5 * i + k) * (4 * k + j);
        ASSERT_THAT(window(expected).Set({i, j}, sum), IsOk());
      }
    }
    EXPECT_EQ(Mutable::Preferring(window(actual))->variant(), output.variant);
    ASSERT_THAT(Gemm(2, a, b, 0.5, window(actual)), IsOk());
    EXPECT_THAT(actual, TensorEq(expected));
  }
}

TEST(Gemm, SkipsWhatAZeroMultipliesAndAllowsOverlap) {
  Tensor<float> a = Counting({2, 2});
  Tensor<> nans = Must(Eval(FullLike(a, std::nan(""))));
  ASSERT_THAT(Gemm(0, nans, nans, 1, a), IsOk());
  ASSERT_THAT(Gemm(1, a, a, 0, nans), IsOk());
  EXPECT_THAT(nans, TensorEq<float>({2, 3, 6, 11}, {2, 2}));
  ASSERT_THAT(Gemm(1, a, a, 1, a), IsOk());
  EXPECT_THAT(a, TensorEq<float>({2, 4, 8, 14}, {2, 2}));
}

TEST(Gemm, RoundsHalfPrecisionOnce) {
  const Tensor<> a = Must(Eval(Full({1, 1}, 1024, DType::kF16, TestDevice())));
  Tensor<> out = Must(a.Clone());
  ASSERT_THAT(Gemm(1.0 / 1024, a, a, 1, out), IsOk());
  EXPECT_THAT(out, TensorEq<Half>({Half(2048)}, {1, 1}));
}

TEST(Gemm, LeavesTheOutputAloneAfterAnError) {
  Tensor<int> out = Counting<int>({2, 2});
  const TensorMut<int> reversed = Must(out.Mut().Slice({Range({}, {}, -1)}));
  EXPECT_EQ(ErrorOf(Gemm(1, Counting<int>({2, 3}), out, 0, reversed)),
            "Gemm: cannot multiply i32[2,3] by i32[2,2] into i32[2,2]");
  EXPECT_THAT(ErrorOf(Gemm(1.0, out, out, 0, reversed)),
              HasSubstr("kind of i32"));
  EXPECT_THAT(ErrorOf(Gemm(int64_t{1} << 40, out, out, 0, reversed)),
              HasSubstr("i32"));
  EXPECT_THAT(out, TensorEq(Counting<int>({2, 2})));
}

}  // namespace
}  // namespace strida
