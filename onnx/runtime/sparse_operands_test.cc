#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "strida/device/cpu/cpu_device.h"
#include "strida/onnx/runtime/session.h"
#include "strida/onnx/runtime/test_models.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/eval.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/memory.h"
#include "strida/tensor/ops.h"
#include "strida/tensor/sparse/sparse_ops.h"
#include "strida/tensor/sparse/sparse_tensor.h"
#include "strida/tensor/tensor.h"
#include "strida/tensor/testing/matchers.h"
#include "strida/tensor/tests/test_util.h"

namespace strida::onnx {
namespace {

using ::testing::HasSubstr;

// 5 at [0, 1] and 7 at [1, 2].
std::string Weight(int64_t rows, int64_t columns) {
  return absl::StrCat(
      "sparse_initializer { dims: [", rows, ", ", columns,
      "] values { name: 's' dims: 2 data_type: 1 float_data: [5, 7] }"
      " indices { dims: [2, 2] data_type: 7 int64_data: [0, 1, 1, 2] } }");
}

absl::StatusOr<Session> LoadUntyped(std::string_view graph) {
  return LoadText(
      absl::StrCat("opset_import { version: 21 } graph { input { name: 'x' } "
                   "output { name: 'y' } ",
                   graph, "}"));
}

Tensor<float> Dense() {
  return Must(AsArray<float>({0, 5, 0, 0, 0, 7}, {2, 3}, CpuDevice()));
}

constexpr std::string_view kInput =
    "input { name: 's' type { sparse_tensor_type { elem_type: 1 shape { dim { "
    "dim_param: 'r' } dim { dim_param: 'c' } } } } }";

TEST(SparseOperands, MultiplyAsDenseOnesDo) {
  const Tensor<float> s = Dense();
  const struct {
    std::string node;
    Shape x;
    Expr (*expected)(const Expr& s, const Expr& x);
  } cases[] = {
      {Op("MatMul", "'s','x'", "'y'"), 3,
       [](const Expr& s, const Expr& x) { return MatMul(s, x); }},
      {Op("MatMul", "'s','x'", "'y'"),
       {2, 4, 3, 5},
       [](const Expr& s, const Expr& x) { return MatMul(s, x); }},
      {Op("MatMul", "'x','s'", "'y'"), 2,
       [](const Expr& s, const Expr& x) { return MatMul(x, s); }},
      {Op("MatMul", "'x','s'", "'y'"),
       {4, 5, 2},
       [](const Expr& s, const Expr& x) { return MatMul(x, s); }},
      {Op("Gemm", "'s','x'", "'y'", Int("transA", 1)),
       {2, 4},
       [](const Expr& s, const Expr& x) { return MatMul(Transpose(s), x); }},
      {Op("Gemm", "'x','s'", "'y'", Int("transA", 1) + Int("transB", 1)),
       {3, 4},
       [](const Expr& s, const Expr& x) {
         return MatMul(Transpose(x), Transpose(s));
       }},
      {Op("MatMul", "'x','s'", "'p'") + Op("Add", "'p','s'", "'y'"),
       {2, 2},
       [](const Expr& s, const Expr& x) { return MatMul(x, s) + s; }},
  };
  for (const auto& [node, shape, expected] : cases) {
    SCOPED_TRACE(node);
    const Tensor<float> x = Counting(shape);
    EXPECT_THAT(RunOn(LoadUntyped(Weight(2, 3) + node), x),
                TensorEq(expected(s, x)));
    for (const SparseFormat format : {SparseFormat::kCoo, SparseFormat::kCsr}) {
      Values outputs =
          Must(Must(LoadUntyped(absl::StrCat(kInput, node)))
                   .Run({{"x", x}, {"s", Must(ToSparse(s, format))}}));
      EXPECT_THAT(outputs["y"].tensor(), TensorEq(expected(s, x)));
    }
  }
}

// As a dense one it would take 4 TiB.
TEST(SparseOperands, AreNotMadeDenseForAProduct) {
  constexpr int64_t kSide = 1 << 20;
  const std::string nodes =
      Op("MatMul", "'x','s'", "'p'") + Op("ReduceSum", "'p'", "'y'");
  const Tensor<> x = Must(Eval(Ones(kSide, DType::kF32, CpuDevice())));
  EXPECT_THAT(RunOn(LoadUntyped(Weight(kSide, kSide) + nodes), x),
              TensorEq<float>({12}));
  SparseTensor s = Must(SparseTensor::Coo(
      {kSide, kSide}, Counting<int64_t>({2, 3}), Counting(3)));
  Values outputs = Must(Must(LoadUntyped(absl::StrCat(kInput, nodes)))
                            .Run({{"x", x}, {"s", std::move(s)}}));
  EXPECT_THAT(outputs["y"].tensor(), TensorEq<float>({3}));
}

TEST(SparseOperands, ABranchSeesAnInputAsDense) {
  const std::string body = Op("Neg", "'s'", "'n'") + "output { name: 'n' }";
  const Session session = Must(LoadUntyped(absl::StrCat(
      kInput,
      Op("If", "'x'", "'y'",
         Subgraph("then_branch", body) + Subgraph("else_branch", body)))));
  Values outputs = Must(session.Run(
      {{"x", Must(Eval(Counting(1) == 0))}, {"s", Must(ToSparse(Dense()))}}));
  EXPECT_THAT(outputs["y"].tensor(), TensorEq(-Dense()));
}

TEST(SparseOperands, InputsAreChecked) {
  const Session session =
      Must(LoadUntyped(absl::StrCat(kInput, Op("MatMul", "'s','x'", "'y'"))));
  const Value x = Counting(3), s = Must(ToSparse(Dense()));
  EXPECT_THAT(ErrorOf(session.Run({{"x", s}, {"s", s}})),
              HasSubstr("'x' is sparse"));
  EXPECT_THAT(ErrorOf(session.Run({{"x", x}, {"s", Dense()}})),
              HasSubstr("sparse"));
  EXPECT_THAT(
      ErrorOf(session.Run({{"x", x}, {"s", Must(ToSparse(Counting(3)))}})),
      HasSubstr("'s'"));
  EXPECT_THAT(ErrorOf(session.Run({{"x", Counting(4)}, {"s", s}})),
              HasSubstr("cannot contract"));
}

}  // namespace
}  // namespace strida::onnx
