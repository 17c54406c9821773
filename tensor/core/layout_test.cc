#include "strida/tensor/core/layout.h"

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <optional>
#include <random>
#include <set>
#include <tuple>
#include <utility>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "strida/tensor/core/index.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/core/view_map.h"

namespace strida::internal {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

// The numbers of the layout's elements, in row-major order.
std::vector<int64_t> Numbers(const Layout& layout) {
  std::vector<int64_t> numbers = {layout.offset};
  for (int axis = 0; axis < layout.rank(); ++axis) {
    std::vector<int64_t> longer;
    for (const int64_t number : numbers) {
      for (int64_t i = 0; i < layout.shape[axis]; ++i) {
        longer.push_back(number + i * layout.strides[axis]);
      }
    }
    numbers = std::move(longer);
  }
  return numbers;
}

std::vector<int64_t> Viewed(const Shape& shape,
                            const absl::StatusOr<ViewMap>& map) {
  return Numbers(map->Apply(Layout::Contiguous(shape)));
}

TEST(Layout, TestsForOrderAsRstsrDoes) {
  // c_contig, f_contig, c_prefer, f_prefer.
  const std::pair<Layout, std::tuple<bool, bool, bool, bool>> cases[] = {
      {{{2, 3}, {3, 1}, 5}, {true, false, true, false}},
      {{{2, 3}, {1, 2}}, {false, true, false, true}},
      {{{2, 3}, {8, 1}}, {false, false, true, false}},
      {{{2, 3}, {6, 2}}, {false, false, false, false}},
      {{{2, 3}, {-3, 1}, 3}, {false, false, false, false}},
      {{{2, 3}, {0, 1}}, {false, false, false, false}},
      {{{1, 3}, {9, 5}}, {false, false, false, true}},
      {{{3, 1}, {1, 7}}, {true, true, true, true}},
      {{{0, 3}, {-1, 7}}, {true, true, true, true}},
      {{{}, {}, 4}, {true, true, true, true}}};
  for (const auto& [layout, expected] : cases) {
    EXPECT_EQ(std::tuple(layout.c_contig(), layout.f_contig(),
                         layout.c_prefer(), layout.f_prefer()),
              expected)
        << layout.shape << testing::PrintToString(layout.strides);
  }
}

TEST(Layout, ValidatesAgainstItsBuffer) {
  EXPECT_TRUE((Layout{{2, 3}, {-3, 1}, 3}).Validate(6).ok());
  for (const Layout& layout :
       {Layout{{2, 3}, {-3, 1}, 2}, Layout{{2, 3}, {3, 1}, 1},
        Layout{{3, 3}, {INT64_MAX, 1}}, Layout{{3, 3}, {INT64_MIN, 1}},
        Layout{{2, 3}, {1}}}) {
    EXPECT_FALSE(layout.Validate(6).ok());
  }
}

TEST(ViewMap, SlicesAsPythonDoes) {
  const auto slice = [](Range range) {
    return Viewed(5, SliceMap(5, {range}));
  };
  EXPECT_THAT(slice({1, -1}), ElementsAre(1, 2, 3));
  EXPECT_THAT(slice({{}, {}, -2}), ElementsAre(4, 2, 0));
  EXPECT_THAT(slice({-99, 99, 3}), ElementsAre(0, 3));
  EXPECT_THAT(slice({99, -99, -3}), ElementsAre(4, 1));
  EXPECT_THAT(slice({3, 1}), ElementsAre());
  EXPECT_THAT(slice({-1, INT64_MAX, -1}), ElementsAre());
  EXPECT_THAT(slice({INT64_MAX, INT64_MIN, INT64_MIN}), ElementsAre(4));
  EXPECT_EQ(SliceMap({2, 3, 4}, {kNewAxis, kEllipsis, -1})->shape,
            Shape({1, 2, 3}));
  EXPECT_THAT(SliceMap(5, {5}).status().message(), HasSubstr("out of range"));
  EXPECT_THAT(SliceMap(5, {UINT64_MAX}).status().message(),
              HasSubstr("out of range"));
  EXPECT_THAT(SliceMap(5, {0, 0}).status().message(), HasSubstr("too many"));
  EXPECT_THAT(SliceMap(5, {Range(0, 1, 0)}).status().message(),
              HasSubstr("step is 0"));
  EXPECT_FALSE(SliceMap(5, {kEllipsis, kEllipsis}).ok());
}

TEST(ViewMap, MakesDiagonalsAndWindows) {
  const Shape shape = {3, 4};
  EXPECT_THAT(Viewed(shape, DiagonalMap(shape, 1, 0, 1)),
              ElementsAre(1, 6, 11));
  EXPECT_THAT(Viewed(shape, DiagonalMap(shape, 1, 1, 0)), ElementsAre(4, 9));
  EXPECT_THAT(Viewed(shape, DiagonalMap(shape, INT64_MIN, 0, 1)),
              ElementsAre());
  EXPECT_THAT(Viewed(7, WindowMap(7, {2}, {2}, {3})), ElementsAre(0, 3, 2, 5));
  EXPECT_FALSE(WindowMap(7, {3}, {1}, {4}).ok());
  EXPECT_FALSE(PermuteMap(shape, {0, 0}).ok());
}

// Whether some strides give `numbers` as `shape`. The first elements fix them.
bool HasStrides(const std::vector<int64_t>& numbers, const Shape& shape) {
  Layout layout = Layout::Contiguous(shape);
  layout.offset = numbers[0];
  for (int axis = 0; axis < shape.rank(); ++axis) {
    int64_t& stride = layout.strides[axis];
    if (shape[axis] > 1) stride = numbers[stride] - numbers[0];
  }
  return Numbers(layout) == numbers;
}

TEST(Layout, RandomViewsAgreeWithTheirElements) {
  std::mt19937 random(1);
  const auto below = [&](int64_t n) { return static_cast<int>(random() % n); };
  for (int trial = 0; trial < 3000; ++trial) {
    Layout layout =
        Layout::Contiguous({1 + below(4), 1 + below(6), 1 + below(4)});
    Dims axes = {0, 1, 2};
    if (below(2) == 0) std::shuffle(axes.begin(), axes.end(), random);
    layout = PermuteMap(layout.shape, axes)->Apply(layout);
    const auto range = [&] {
      return Range({}, {}, Dims{1, 1, -1, 2}[below(4)]);
    };
    layout = SliceMap(layout.shape, {range(), kNewAxis, range(), range()})
                 ->Apply(layout);
    Dims wide = layout.shape.dims();
    wide[1] += below(4) / 3;
    layout = BroadcastMap(layout.shape, wide)->Apply(layout);

    const std::vector<int64_t> numbers = Numbers(layout);
    const std::set<int64_t> distinct(numbers.begin(), numbers.end());
    ASSERT_EQ(layout.MayOverlapItself(), distinct.size() < numbers.size());
    ASSERT_EQ(layout.Bounds(),
              std::pair(*distinct.begin(), *distinct.rbegin() + 1));

    Dims dims;
    int64_t rest = layout.shape.num_elements();
    for (int i = below(4); i > 0; --i) {
      dims.push_back(std::gcd(rest, 1 + below(6)));
      rest /= dims.back();
    }
    dims.push_back(rest);
    const std::optional<Layout> reshaped = layout.Reshaped(dims);
    ASSERT_EQ(reshaped.has_value(), HasStrides(numbers, dims)) << trial;
    if (reshaped) {
      ASSERT_EQ(Numbers(*reshaped), numbers) << trial;
    }
  }
}

}  // namespace
}  // namespace strida::internal
