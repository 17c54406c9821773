// What one process of a job does. world_test.cc starts them.

#include <csignal>
#include <cstdint>
#include <cstdlib>
#include <vector>

#include "absl/status/status_matchers.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "strida/tensor/distributed/world.h"
#include "strida/tensor/ops.h"
#include "strida/tensor/optim/optim.h"
#include "strida/tensor/tests/test_util.h"

namespace strida::distributed {
namespace {

using ::absl_testing::IsOk;
using ::testing::HasSubstr;
using enum DType;

bool Close(const Expr& x, const Expr& y) {
  return Must(
      Must(Eval<bool>(AllClose(x, y, {.relative = 1e-5, .absolute = 1e-6})))
          .ToVector())[0];
}

TEST(Rank, Exchanges) {
  World world = Must(World::Join());
  const int own = world.rank() + 1,
            total = world.size() * (world.size() + 1) / 2;
  const Expr base = Counting({2, 3});
  std::vector<Tensor<>> tensors;
  std::vector<TensorMut<>> windows;
  for (const DType dtype : {kF32, kF16, kF64, kC64, kF32, kU8, kI64}) {
    windows.push_back(
        tensors.emplace_back(Must(Eval(AsType(base * own, dtype))))
            .Mut()
            .Transpose());
  }
  ASSERT_THAT(world.Sum(windows), IsOk());
  for (const Tensor<>& sum : tensors) EXPECT_TRUE(Close(sum, base * total));

  windows.resize(5);
  for (const TensorMut<>& x : windows)
    ASSERT_THAT(Assign(x, Transpose(base) * own), IsOk());
  ASSERT_THAT(world.Average(windows), IsOk());
  for (const TensorMut<>& mean : windows) {
    EXPECT_TRUE(Close(Transpose(mean), base * total / world.size()));
  }

  Tensor<> last = Must(Eval(base * own)),
           none = Must(Eval(Zeros(0, kBool, TestDevice())));
  const Expr ranks = Arange(world.size(), kF32, TestDevice()) + 1;
  EXPECT_TRUE(Close(world.Gather(last), ExpandDims(ranks, {1, 2}) * base));
  ASSERT_THAT(world.Broadcast({last, none}, world.size() - 1), IsOk());
  EXPECT_TRUE(Close(last, base * world.size()));
}

// Ten steps on those `rows` of one batch.
optim::Parameters Trained(const Range& rows, uint64_t seed, World* world) {
  optim::Parameters model;
  const Device device = TestDevice();
  EXPECT_THAT(model.Add("a", RandomNormal({6, 16}, kF32, device, seed) / 3),
              IsOk());
  EXPECT_THAT(model.Add("b", RandomNormal({16, 4}, kF32, device, seed + 1) / 4),
              IsOk());
  if (world != nullptr) {
    EXPECT_THAT(world->Broadcast({Must(model.Mut("a")), Must(model.Mut("b"))}),
                IsOk());
  }
  const Expr x = Slice(RandomNormal({32, 6}, kF32, device, 50), {rows});
  const Expr labels = Slice(RandomIntegers(0, 4, 32, kI64, device, 51), {rows});
  const Expr loss = optim::CrossEntropy(
      MatMul(Tanh(MatMul(x, model["a"])), model["b"]), labels);
  const optim::StoredGradients stored =
      Must(optim::Store(optim::GradientsOf(loss, model)));
  const auto updates = Must(optim::Sgd(
      model, stored.gradients, {.learning_rate = 0.3, .momentum = 0.9}));
  for (int step = 0; step < 10; ++step) {
    EXPECT_THAT(Assign(stored.updates), IsOk());
    if (world != nullptr) {
      EXPECT_THAT(world->Average(stored.tensors), IsOk());
    }
    EXPECT_THAT(Assign(updates), IsOk());
  }
  return model;
}

TEST(Rank, Trains) {
  World world = Must(World::Join());
  const int64_t first = int64_t{16} * world.rank();
  const optim::Parameters shared =
      Trained(Range(first, first + 16), first, &world);
  const optim::Parameters whole = Trained(Range(0, 32), 0, nullptr);
  const optim::Parameters half = Trained(Range(0, 16), 0, nullptr);
  for (const char* name : {"a", "b"}) {
    EXPECT_TRUE(Close(shared[name], whole[name])) << name;
    EXPECT_FALSE(Close(half[name], whole[name])) << name;
  }
}

TEST(Rank, Disagrees) {
  World world = Must(World::Join());
  Tensor<> uneven = Counting(2 + world.rank());
  EXPECT_THAT(ErrorOf(world.Sum({uneven})), HasSubstr("Sum f32[3]"));
  Tensor<> x = Counting(2), truths = Must(Eval(x > 0));
  EXPECT_THAT(ErrorOf(world.Sum({world.rank() == 0 ? x : truths})),
              HasSubstr("Sum does not take bool"));
  EXPECT_THAT(ErrorOf(world.Broadcast({x}, world.rank())),
              HasSubstr("Broadcast from 1"));
  EXPECT_THAT(ErrorOf(world.Broadcast({x}, 2)), HasSubstr("no rank 2"));
  ASSERT_THAT(world.Sum({x}), IsOk());
  EXPECT_TRUE(Close(x, 2 * Counting(2)));
}

TEST(Rank, Leaves) {
  {
    World world = Must(World::Join());
    Tensor<> x = Counting(2);
    for (int i = 0; i < 2 && world.rank() != 1; ++i) {
      EXPECT_EQ(ErrorOf(world.Sum({x})), "rank 1 has left");
    }
  }
  EXPECT_THAT(ErrorOf(World::Join()), HasSubstr("cannot start again"));
}

// If the survivor is not ended, it passes, or else waits for ever.
void SumWithout(void (*die)()) {
  World world = Must(World::Join());
  if (world.rank() == 1) die();
  Tensor<> x = Counting(2);
  EXPECT_FALSE(world.Sum({x}).ok());
}

TEST(Rank, IsKilled) {
  SumWithout([] { (void)std::raise(SIGKILL); });
}

TEST(Rank, Exits) {
  SumWithout([] { std::_Exit(3); });
}

}  // namespace
}  // namespace strida::distributed
