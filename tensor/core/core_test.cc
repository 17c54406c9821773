#include <array>
#include <bit>
#include <cmath>
#include <complex>
#include <cstddef>
#include <cstdint>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "absl/status/status_matchers.h"
#include "absl/types/span.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/narrow_float.h"
#include "strida/tensor/core/scalar.h"
#include "strida/tensor/core/shape.h"

namespace elsewhere {
struct Board {
  int side;
};
strida::Shape StridaShape(const Board& board) {
  return {board.side, board.side};
}
}  // namespace elsewhere

namespace strida {
namespace {

using ::absl_testing::IsOkAndHolds;
using ::testing::HasSubstr;

std::string Text(const Shape& shape) { return shape.ToString(); }

TEST(Shape, ConvertsFromEverythingThatListsIntegers) {
  const int16_t c_array[] = {4, 5};
  EXPECT_EQ(Text({}), "[]");
  EXPECT_EQ(Text(0), "[0]");
  EXPECT_EQ(Text(uint8_t{200}), "[200]");
  EXPECT_EQ(Text(size_t{3}), "[3]");
  EXPECT_EQ(Text({7}), "[7]");
  EXPECT_EQ(Text({2, size_t{3}, int8_t{-1}}), "[2,3,-1]");
  EXPECT_EQ(Text(c_array), "[4,5]");
  EXPECT_EQ(Text(std::array<int64_t, 0>{}), "[]");
  EXPECT_EQ(Text(std::array<uint32_t, 8>{1, 2, 3, 4, 5, 6, 7, 8}),
            "[1,2,3,4,5,6,7,8]");
  EXPECT_EQ(Text(std::tuple<>()), "[]");
  EXPECT_EQ(Text(std::tuple(1, 2U, 3L, 4UL, 5)), "[1,2,3,4,5]");
  EXPECT_EQ(Text(std::pair(6, 7)), "[6,7]");
  EXPECT_EQ(Text(std::vector<size_t>{8, 9}), "[8,9]");
  EXPECT_EQ(Text(absl::MakeConstSpan(c_array)), "[4,5]");
  EXPECT_EQ(Text(elsewhere::Board{8}), "[8,8]");
  static_assert(!std::is_convertible_v<double, Shape>);
  static_assert(!std::is_convertible_v<bool, Shape>);
  static_assert(!std::is_convertible_v<std::string, Shape>);
  static_assert(!std::is_convertible_v<std::vector<float>, Shape>);
}

TEST(Shape, RefusesWhatNoTensorCanHave) {
  const int64_t huge = int64_t{1} << 40;
  const std::pair<Shape, const char*> cases[] = {
      {{2, -1}, "negative extent"},
      {UINT64_MAX, "does not fit in an int64"},
      {uint64_t{1} << 63, "does not fit in an int64"},
      {{huge, huge}, "overflows"},
      {{0, huge, huge}, "overflows"},
      {std::vector<int>(65, 1), "over the limit of 64"}};
  for (const auto& [shape, cause] : cases) {
    EXPECT_THAT(shape.Validate().message(), HasSubstr(cause)) << shape;
  }
  EXPECT_TRUE(Shape(INT64_MAX).Validate().ok());
  EXPECT_FALSE(Shape(INT64_MAX).Validate(/*element_size=*/2).ok());
}

TEST(Shape, InfersOneExtent) {
  EXPECT_THAT(Shape({2, -1, 2}).Infer(12), IsOkAndHolds(Shape{2, 3, 2}));
  EXPECT_THAT(Shape({-1, 5}).Infer(0), IsOkAndHolds(Shape{0, 5}));
  EXPECT_THAT(Shape().Infer(1), IsOkAndHolds(Shape()));
  const std::pair<Shape, const char*> cases[] = {
      {{-1, -1}, "more than one -1"},
      {{-2, -6}, "negative extent"},
      {{5, -1}, "cannot arrange 12 elements as [5,-1]"},
      {{0, -1}, "ambiguous"},
      {UINT64_MAX, "does not fit"}};
  for (const auto& [shape, cause] : cases) {
    EXPECT_THAT(shape.Infer(12).status().message(), HasSubstr(cause));
  }
}

TEST(Shape, Broadcasts) {
  EXPECT_THAT(BroadcastShapes({8, 1, 6, 1}, {7, 1, 0}),
              IsOkAndHolds(Shape{8, 7, 6, 0}));
  EXPECT_EQ(BroadcastShapes({2, 1}, {8, 4, 3}).status().message(),
            "cannot broadcast [2,1] with [8,4,3]");
}

TEST(DType, NamesParse) {
  for (int i = 0; i < kNumDTypes; ++i) {
    const auto dtype = static_cast<DType>(i);
    EXPECT_THAT(ParseDType(DTypeName(dtype)), IsOkAndHolds(dtype));
  }
  EXPECT_THAT(ParseDType("BFloat16"), IsOkAndHolds(DType::kBF16));
  EXPECT_THAT(ParseDType("float8_e4m3fn"), IsOkAndHolds(DType::kF8E4M3FN));
  EXPECT_THAT(ParseDType("uint16"), IsOkAndHolds(DType::kU16));
  EXPECT_THAT(ParseDType("f33").status().message(),
              HasSubstr("unknown dtype 'f33'"));
  static_assert(kDTypeOf<uint32_t> == DType::kU32);
  // Or a span of constants could be wrapped as a writable window.
  static_assert(!Element<const int32_t> && !Element<const bool>);
  static_assert(kDTypeOf<int16_t> == DType::kI16);
  static_assert(kDTypeOf<std::complex<double>> == DType::kC128);
}

// Each finite value survives a round trip, and the doubles at and beside the
// midpoint to the next go the way that rounding to nearest even says.
template <typename Narrow>
void ExpectRoundsToNearestEven(uint16_t largest) {
  for (uint16_t bits = 0; bits < largest; ++bits) {
    const auto low = static_cast<double>(Narrow::FromBits(bits));
    const auto high = static_cast<double>(Narrow::FromBits(bits + 1));
    const double middle = (low + high) / 2;
    ASSERT_EQ(Narrow(-low).bits(), bits | 0x8000);
    ASSERT_EQ(Narrow(std::nextafter(middle, low)).bits(), bits);
    ASSERT_EQ(Narrow(middle).bits(), bits + bits % 2);
    ASSERT_EQ(Narrow(std::nextafter(middle, high)).bits(), bits + 1);
  }
  EXPECT_EQ(Narrow(1e300).bits(), largest + 1);
  EXPECT_EQ(Narrow(1e-300).bits(), 0);
  EXPECT_TRUE(std::isinf(static_cast<float>(Narrow::FromBits(largest + 1))));
  EXPECT_TRUE(std::isnan(static_cast<float>(Narrow(std::nan("")))));
}

TEST(NarrowFloat, RoundsOnceToNearestEven) {
  ExpectRoundsToNearestEven<Half>(0x7bff);
  ExpectRoundsToNearestEven<BFloat16>(0x7f7f);
  EXPECT_EQ(Half(-2.0).bits(), 49152);
  EXPECT_EQ(static_cast<float>(Half(65519)), 65504);
  EXPECT_EQ(Half(65520).bits(), 0x7c00);
  EXPECT_EQ(static_cast<float>(Half::FromBits(1)), 0x1p-24F);
  EXPECT_EQ(BFloat16(1.0).bits(), 0x3f80);
}

TEST(Scalar, KnowsWhatFitsAndCastsWithoutTraps) {
  EXPECT_TRUE(Scalar(-128).FitsIn(DType::kI8));
  EXPECT_FALSE(Scalar(-129).FitsIn(DType::kI8));
  EXPECT_FALSE(Scalar(-1).FitsIn(DType::kU64));
  EXPECT_FALSE(Scalar(UINT64_MAX).FitsIn(DType::kI64));
  EXPECT_EQ(Scalar(-1).BitsAs(DType::kI16), 0xffff);
  EXPECT_EQ(Scalar(1e30).BitsAs(DType::kI64), INT64_MAX);
  EXPECT_EQ(Scalar(-1e30).BitsAs(DType::kI32), 0x80000000);
  EXPECT_EQ(Scalar(-3.9).BitsAs(DType::kU8), 0);
  EXPECT_EQ(Scalar(std::nan("")).BitsAs(DType::kI32), 0);
  // Through a double this would land on a tie, and round down.
  EXPECT_EQ(
      Scalar((int64_t{1} << 60) + (int64_t{1} << 36) + 1).BitsAs(DType::kF32),
      std::bit_cast<uint32_t>(0x1.000002p60F));
}

}  // namespace
}  // namespace strida
