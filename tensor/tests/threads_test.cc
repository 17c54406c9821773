// The documented thread safety of each type. It means most under TSan.

#include <functional>
#include <thread>
#include <utility>
#include <vector>

#include "absl/status/status_matchers.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "strida/tensor/ops.h"
#include "strida/tensor/plan.h"
#include "strida/tensor/sparse/sparse_ops.h"
#include "strida/tensor/sparse/sparse_tensor.h"
#include "strida/tensor/tensor_mutable.h"
#include "strida/tensor/testing/matchers.h"
#include "strida/tensor/tests/test_util.h"

namespace strida {
namespace {

using ::absl_testing::IsOk;

constexpr int kThreads = 4;

void InParallel(const std::function<void(int)>& work) {
  std::vector<std::jthread> threads;
  threads.reserve(kThreads);
  for (int id = 0; id < kThreads; ++id) {
    threads.emplace_back([&work, id] {
      for (int round = 0; round < 20; ++round) work(id);
    });
  }
}

TEST(Threads, ReadEveryTypeAtOnce) {
  Tensor<int> owner = Counting<int>({2, 2});
  const TensorMut<int> window = owner;
  const TensorView<int> view = owner;
  const TensorCow<int> cow = view;
  const auto output = TensorMutable<int>::Mut(window);
  const SparseTensor sparse = Must(ToSparse(owner));
  const Expr shared = owner * 2;
  InParallel([&](int id) {
    EXPECT_THAT(shared + window + view + cow + output + ToDense(sparse) + id,
                TensorEq<int>({id, 7 + id, 14 + id, 21 + id}, {2, 2}));
    TensorCow<int> mine = view;
    EXPECT_THAT(Assign(mine.Mut(), id), IsOk());
  });
}

TEST(Threads, WriteDisjointWindowsAtOnce) {
  Tensor<> owner =
      Must(Eval(Zeros({50000, kThreads}, DType::kU8, TestDevice())));
  const TensorMut<> whole = owner;
  InParallel([&](int id) {
    const TensorMut<> column = Must(whole.Slice({kAll, id}));
    EXPECT_THAT(Assign(column, column + id), IsOk());
  });
  EXPECT_THAT(Max(owner, 0), TensorEq<unsigned char>({0, 20, 40, 60}));
  EXPECT_THAT(Min(owner, 0), TensorEq<unsigned char>({0, 20, 40, 60}));
}

TEST(Threads, ShareAPlanAndHandTensorsOver) {
  const Expr x = Placeholder(3, DType::kI32, TestDevice());
  const Plan plan = Must(Compile({x}, {Flip(x * x) + Max(x)}));
  std::vector<Tensor<>> results(kThreads);
  InParallel([&](int id) {
    results[id] =
        std::move(Must(plan.Run({Must(Eval(Counting<int>(3) * id))}))[0]);
  });
  for (int id = 0; id < kThreads; ++id) {
    EXPECT_THAT(results[id], TensorEq<int>({4 * id * id + 2 * id,
                                            id * id + 2 * id, 2 * id}));
  }
}

}  // namespace
}  // namespace strida
