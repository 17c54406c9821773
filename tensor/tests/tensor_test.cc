#include "strida/tensor/tensor.h"

#include <complex>
#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/status_matchers.h"
#include "absl/types/span.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "strida/device/cpu/cpu_device.h"
#include "strida/tensor/ops.h"
#include "strida/tensor/tensor_mutable.h"
#include "strida/tensor/testing/matchers.h"
#include "strida/tensor/tests/test_util.h"

namespace strida {
namespace {

using ::absl_testing::IsOk;
using ::absl_testing::IsOkAndHolds;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

// Each way of writing, as a test of whether it compiles.
template <typename T>
constexpr int kWaysToWrite =
    int{requires(T t) { Assign(t, 1); }} +
    int{requires(T t) { Assign(t.Slice({0}), 1); }} +
    int{requires(T t) { Assign(t.Transpose(), 1); }} +
    int{requires(T t) { t.Set({0}, 1.0F); }} +
    int{requires(T t) { t.WriteBytes({}); }} +
    int{requires(T t) { t.AccessMut(); }} + int{requires(T t) { t.Mut(); }} +
    int{requires(T t) { (*t.Access())(0) = 1; }};

static_assert(kWaysToWrite<TensorMut<float>> == 6);
static_assert(kWaysToWrite<Tensor<float>&> == 2);
static_assert(kWaysToWrite<const Tensor<float>&> == 0);
static_assert(kWaysToWrite<TensorView<float>> == 0);

template <typename T>
constexpr bool kIsMoveOnly =
    std::is_move_constructible_v<T> && !std::is_copy_constructible_v<T> &&
    !std::is_copy_assignable_v<T> && !std::is_constructible_v<T, T&>;
static_assert(kIsMoveOnly<Tensor<>> && kIsMoveOnly<Tensor<float, 2>>);
static_assert(kIsMoveOnly<TensorCow<>> && kIsMoveOnly<TensorMutable<>>);
static_assert(!std::is_constructible_v<Tensor<>, Tensor<float>&>);
static_assert(!std::is_constructible_v<Tensor<>, TensorView<>>);

// Forgetting is implicit, and asserting is not.
static_assert(std::is_convertible_v<Tensor<float, 2>, Tensor<>>);
static_assert(std::is_convertible_v<TensorMut<float, 2>, TensorView<void, 2>>);
static_assert(!std::is_convertible_v<TensorView<>, TensorView<float>>);
static_assert(!std::is_convertible_v<Tensor<float, 2>, Tensor<float, 3>>);

TEST(Tensor, CastsAreChecked) {
  Tensor<> any = Counting({2, 3});
  EXPECT_THAT((any.As<float, 2>()), IsOk());
  EXPECT_EQ(ErrorOf(any.As<double>()),
            "expected dtype f64, but the tensor is f32[2,3]");
  EXPECT_EQ(ErrorOf(Eval<float, 1>(any)),
            "expected rank 1, but the tensor is f32[2,3]");
  // NOLINTBEGIN(bugprone-use-after-move): what a move leaves is under test.
  EXPECT_FALSE(std::move(any).Into<int>().ok());
  EXPECT_THAT((std::move(any).Into<float, 2>()), IsOk());
  EXPECT_THAT(ErrorOf(Eval(any + 1)), HasSubstr("moved from"));
  EXPECT_THAT(ErrorOf(any.Clone()), HasSubstr("moved from"));
  EXPECT_THAT(ErrorOf(Assign(any, 1)), HasSubstr("moved from"));
  // NOLINTEND(bugprone-use-after-move)
}

TEST(Tensor, WindowsWriteThroughAndOutliveTheOwner) {
  Tensor<float> owner = Counting({2, 3});
  const TensorView<float> columns = owner.Transpose();
  const Tensor<float> clone = Must(owner.Clone());
  ASSERT_THAT(Assign(owner.Mut().Slice({kAll, Range({}, {}, -2)}), -1), IsOk());
  ASSERT_THAT(owner.Mut().Set({0, -2}, 9), IsOk());
  owner = {};
  EXPECT_THAT(columns, TensorEq<float>({-1, -1, 9, 4, -1, -1}, {3, 2}));
  EXPECT_THAT(clone, TensorEq<float>({0, 1, 2, 3, 4, 5}, {2, 3}));
}

TEST(Tensor, PermutesByAnyListOfIntegers) {
  const Tensor<int16_t> t = Counting<int16_t>({1, 2, 3});
  const auto permuted = TensorEq<int16_t>({0, 3, 1, 4, 2, 5}, {3, 1, 2});
  EXPECT_THAT(t.PermuteDims({-1, 0, 1}), permuted);
  EXPECT_THAT(t.PermuteDims(std::vector<size_t>{2, 0, 1}), permuted);
  EXPECT_THAT(ErrorOf(t.PermuteDims({0, 1, 1})),
              HasSubstr("[0,1,1] is not a permutation"));
}

TEST(Tensor, ReadsElements) {
  const Tensor<int16_t> t = Counting<int16_t>({2, 3});
  EXPECT_THAT(t.Transpose().At({2, -1}), IsOkAndHolds(5));
  EXPECT_THAT(t.Slice({1, Range(1, 2)})->Item(), IsOkAndHolds(4));
  EXPECT_THAT(t.Diagonal(1)->ToVector(), IsOkAndHolds(ElementsAre(1, 5)));
  EXPECT_THAT(
      Eval<bool>(t > 3)->ToVector(),
      IsOkAndHolds(ElementsAre(false, false, false, false, true, true)));
  EXPECT_THAT(ErrorOf(t.At({2, 0})), HasSubstr("index 2 is out of range"));
  EXPECT_THAT(ErrorOf(t.At({0})), HasSubstr("has 2 coordinates, not 1"));
  EXPECT_TRUE(absl::IsResourceExhausted(
      t.BroadcastTo({int64_t{1} << 50, 2, 3})->ToVector().status()));
  EXPECT_THAT(ErrorOf(t.Item()), HasSubstr("exactly one element"));
  EXPECT_THAT(ErrorOf(t.ToVector<float>()), HasSubstr("expected dtype f32"));
}

TEST(Tensor, ConvertsBetweenOrders) {
  const Tensor<int> f = Must(AsArray<int>({0, 3, 1, 4, 2, 5}, {2, 3},
                                          TestDevice(), Order::kColumnMajor));
  EXPECT_THAT(f, TensorEq(Counting<int>({2, 3})));
  EXPECT_THAT(f.layout().strides, ElementsAre(1, 2));
  EXPECT_FALSE(f.ToContiguous(Order::kColumnMajor)->is_owned());
  const TensorCow<int> c = Must(f.ToContiguous());
  EXPECT_TRUE(c.is_owned() && c.c_contig());
  EXPECT_THAT(c, TensorEq(f));
}

TEST(Tensor, CloneKeepsTheOrderInMemory) {
  const auto t = Must(Eval(Complex(Counting({4, 6}), Counting({4, 6}) + 100)));
  const TensorView<> whole = Must(t.Transpose().Slice({Range({}, {}, -1)}));
  const TensorView<> part = Must(whole.Slice({Range(1, 4)}));
  EXPECT_EQ(whole.Clone()->layout(), whole.layout());
  EXPECT_THAT(part.Clone()->layout().strides, ElementsAre(1, 3));
  EXPECT_THAT(whole.Clone(), TensorEq(whole));
  EXPECT_THAT(part.Clone(), TensorEq(part));
  EXPECT_THAT(part.At<std::complex<float>>({0, 1}),
              IsOkAndHolds(std::complex<float>(10, 110)));
}

TEST(TensorCow, CopiesOnlyWhenItMust) {
  Tensor<float> lender = Counting({2, 3});
  EXPECT_TRUE(lender.Transpose().Reshape(-1)->is_owned());
  EXPECT_THAT(ErrorOf(lender.Transpose().ViewAs(-1)),
              HasSubstr("without a copy"));
  TensorCow<float> cow = Must(lender.Reshape({-1, 2}));
  ASSERT_FALSE(cow.is_owned());
  ASSERT_THAT(lender.Mut().Set({0, 0}, 7), IsOk());
  ASSERT_THAT(cow.Mut()->Set({0, 1}, 8), IsOk());
  EXPECT_TRUE(cow.is_owned());
  EXPECT_THAT(lender, TensorEq<float>({7, 1, 2, 3, 4, 5}, {2, 3}));
  const TensorView<float> before = cow;
  Tensor<float> owned = Must(std::move(cow).IntoOwned());
  ASSERT_THAT(owned.Mut().Set({2, 1}, 9), IsOk());
  EXPECT_THAT(before, TensorEq<float>({7, 8, 2, 3, 4, 9}, {3, 2}));
}

TEST(Accessor, IndexesAndIteratesInLogicalOrder) {
  auto t = Must(Must(Counting({2, 3}).To(CpuDevice())).Into<float, 2>());
  const auto cells = Must(t.Mut().Transpose().AccessMut());
  cells(2, 0) = 9;
  EXPECT_THAT(cells, ElementsAre(0, 3, 1, 4, 9, 5));
  EXPECT_THAT(Must(t.Slice({Range({}, {}, -1), 2})->Access()),
              ElementsAre(5, 9));
  EXPECT_THAT(Must(t.Slice({1, 1})->Access()), ElementsAre(4));
  EXPECT_THAT(Must(t.Slice({Range(0, 0)})->Access()), ElementsAre());
  EXPECT_EQ(Counting(2).Access().ok(), TestDevice().info().is_host);
}

TEST(WrapMemoryMut, SharesUntilTheLastUserIsGone) {
  std::vector<float> values = {1, 2, 3, 4};
  int releases = 0;
  Expr doubled;
  {
    const TensorMut<float> window = Must(WrapMemoryMut(
        absl::MakeSpan(values), {2, -1}, CpuDevice(), [&] { ++releases; }));
    ASSERT_THAT(Assign(window, Transpose(window)), IsOk());
    doubled = window * 2;
  }
  EXPECT_THAT(values, ElementsAre(1, 3, 2, 4));
  EXPECT_EQ(releases, 0);
  doubled = {};
  EXPECT_EQ(releases, 1);
  EXPECT_FALSE(WrapMemoryMut(absl::MakeSpan(values), 5, CpuDevice(), [&] {
                 ++releases;
               }).ok());
  EXPECT_EQ(releases, 2);
}

TEST(WrapMemoryMut, SeesOverlapBetweenTwoWrappers) {
  std::vector<int> values(4096);
  values[0] = 1;
  const absl::Span<int> all = absl::MakeSpan(values);
  ASSERT_THAT(Assign(WrapMemoryMut(all.subspan(1), -1, CpuDevice()),
                     WrapMemoryMut(all.first(4095), -1, CpuDevice()) + 1),
              IsOk());
  std::vector<int> expected(4096, 1);
  expected[1] = 2;
  EXPECT_EQ(values, expected);
}

TEST(WrapMemoryMut, RefusesBadLayouts) {
  alignas(4) std::byte bytes[16] = {};
  const auto wrap = [&](size_t skip, const Layout& layout) {
    return WrapMemoryMut(absl::MakeSpan(bytes).subspan(skip), layout,
                         DType::kF32, CpuDevice());
  };
  EXPECT_THAT(ErrorOf(wrap(0, {5, {1}})), HasSubstr("leaves a buffer of 4"));
  EXPECT_THAT(ErrorOf(wrap(1, {2, {1}})), HasSubstr("not aligned"));
  EXPECT_THAT(ErrorOf(Assign(wrap(0, {{2, 2}, {1, 1}}), 0)),
              HasSubstr("overlaps itself"));
  EXPECT_THAT(ErrorOf(FromBytes(bytes, 5, DType::kF32, TestDevice())),
              HasSubstr("f32[5] has 20 bytes, not 16"));
  EXPECT_THAT(ErrorOf(Empty(1, DType::kF32, Device())), HasSubstr("no device"));
}

TEST(Assign, CastsWithinAKindAndUpwardsOnly) {
  Tensor<uint8_t> bytes = Counting<uint8_t>(2);
  Tensor<float> floats = Counting(2);
  EXPECT_THAT(Assign(floats, Counting<double>(2) + 1), IsOk());
  EXPECT_THAT(floats, TensorEq<float>({1, 2}));
  EXPECT_THAT(ErrorOf(Assign(bytes, floats)), HasSubstr("f32 into u8"));
  EXPECT_THAT(ErrorOf(Assign(bytes, 256)), HasSubstr("256 does not fit in u8"));
  EXPECT_THAT(ErrorOf(Assign(floats, Counting(3))),
              HasSubstr("cannot broadcast [3] to [2]"));
  EXPECT_THAT(Assign(bytes, 255), IsOk());
  EXPECT_THAT(bytes, TensorEq<uint8_t>({255, 255}));
}

}  // namespace
}  // namespace strida
