#include "strida/tensor/planner/planner.h"

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/types/span.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "strida/tensor/backend/backend.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/layout.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/graph/composites.h"
#include "strida/tensor/graph/formula.h"
#include "strida/tensor/graph/graph.h"
#include "strida/tensor/graph/node.h"
#include "strida/tensor/graph/primitives.h"
#include "strida/tensor/planner/launch.h"

namespace strida::internal {
namespace {

using formula::Term;
using ::testing::ElementsAre;

Term Input(int32_t slot, const Shape& shape, DType dtype = DType::kF32) {
  return Term(graph::SlotLeaf(slot, dtype, Layout::Contiguous(shape)));
}

// With three inputs, so the outputs' slots start at 3.
absl::StatusOr<Launches> Plan(absl::Span<const Expr> roots,
                              std::vector<Slots::Input> inputs = {},
                              const backend::FusionLimits& limits = {}) {
  Slots slots{.inputs = std::move(inputs)};
  slots.inputs.resize(3);
  for (const Expr& root : roots) {
    slots.results.push_back({static_cast<int32_t>(slots.staged.size()),
                             Layout::Contiguous(root.shape())});
    slots.staged.push_back(false);
  }
  return PlanLaunches(graph::Graph(roots), std::move(slots), limits);
}

// The slots of each launch: "0 1>3".
std::vector<std::string> Traffic(const absl::StatusOr<Launches>& planned) {
  if (!planned.ok()) return {std::string(planned.status().message())};
  const auto slots = [](absl::Span<const Place> places) {
    return absl::StrJoin(places, " ", [](std::string* out, const Place& place) {
      absl::StrAppend(out, place.slot);
    });
  };
  std::vector<std::string> lines;
  for (const Launch& launch : planned->launches) {
    lines.push_back(
        absl::StrCat(slots(launch.reads), ">", slots(launch.writes)));
  }
  return lines;
}

constexpr Slots::Input IsOutput(int32_t output) { return {output, true}; }

TEST(Planner, FusesChainsAndRoots) {
  const Term a = Input(0, {4, 4});
  const Term b = Input(1, {4, 4});
  EXPECT_THAT(Traffic(Plan({Exp(a + b), -(a + b)})), ElementsAre("0 1>4 3"));
  EXPECT_THAT(
      Traffic(Plan({Exp(Term(graph::Product(a, b)) + Input(2, {4, 4}))})),
      ElementsAre("0 1 2>3"));
}

TEST(Planner, StoresAValueAndItsCastInOneKernel) {
  const Expr value = Exp(Input(0, 4));
  const auto sorted = [](const Expr& x) {
    return graph::Sort(x, 0, false, false);
  };
  EXPECT_THAT(Traffic(Plan(
                  {sorted(value), sorted(graph::Convert(value, DType::kI32))})),
              ElementsAre("0>5 6", "5>3", "6>4"));
}

TEST(Planner, CutsAChainAtTheLimits) {
  Term x = Input(0, 4);
  for (int i = 0; i < 10; ++i) x = Exp(x);
  EXPECT_THAT(Traffic(Plan({x}, {}, {.instructions = 8})),
              ElementsAre("0>4", "4>3"));
}

TEST(Planner, SharesTemporariesAndListsTheLargestFirst) {
  Expr x = graph::Sort(Input(0, 2), 0, false, false);
  x = graph::Broadcast(x, {8, 2});
  for (int i = 0; i < 4; ++i) x = graph::Scan(graph::Reduction::kSum, x, 0);
  const absl::StatusOr<Launches> planned = Plan({x});
  ASSERT_TRUE(planned.ok());
  EXPECT_THAT(planned->temporary_sizes, ElementsAre(64, 64));
}

TEST(Planner, WorksInPlaceOrStagesOnlyWhatItMust) {
  const Term a = Input(0, 4);
  const Term b = Input(1, 4);
  EXPECT_THAT(Traffic(Plan({Exp(a), Exp(b)}, {IsOutput(0), IsOutput(1)})),
              ElementsAre("0>3", "1>4"));
  EXPECT_THAT(Traffic(Plan({a + b, b - a}, {IsOutput(0), IsOutput(1)})),
              ElementsAre("0 1>5", "1 0>4", "5>3"));
  EXPECT_THAT(Traffic(Plan({Exp(a)}, {{.overlapped = 0}})),
              ElementsAre("0>4", "4>3"));
}

TEST(Planner, ScattersIntoItsOwnInput) {
  const Expr updated =
      graph::Scatter(Input(0, {100, 4}), {Input(1, {1, 1}, DType::kI32)},
                     Input(2, {1, 4}), graph::Combine::kReplace);
  EXPECT_THAT(Traffic(Plan({updated}, {IsOutput(0)})), ElementsAre("2 1>3"));
  EXPECT_THAT(Traffic(Plan({updated})), ElementsAre("0>3", "2 1>3"));
}

TEST(Planner, RefusesWhatAPassShouldHaveRemoved) {
  EXPECT_THAT(Traffic(Plan({graph::Softmax(Input(0, {2, 2}), 0, false)})),
              ElementsAre(::testing::HasSubstr("no kernel computes")));
}

}  // namespace

}  // namespace strida::internal
