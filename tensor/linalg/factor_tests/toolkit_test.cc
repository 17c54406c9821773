// The products and reflectors of ../host, in the forms that factor.h does not
// reach, through routines of the test's own.

#include <array>
#include <cstdint>
#include <memory>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "strida/tensor/backend/host.h"
#include "strida/tensor/backend/kernel.h"
#include "strida/tensor/linalg/arguments.h"
#include "strida/tensor/linalg/call.h"
#include "strida/tensor/linalg/factor_tests/checks.h"
#include "strida/tensor/linalg/host/batch.h"
#include "strida/tensor/linalg/host/elements.h"
#include "strida/tensor/linalg/host/householder.h"
#include "strida/tensor/linalg/host/matrix.h"
#include "strida/tensor/linalg/host/product.h"
#include "strida/tensor/linalg/host/workspace.h"
#include "strida/tensor/linalg/linalg.h"
#include "strida/tensor/ops.h"
#include "strida/tensor/testing/matchers.h"
#include "strida/tensor/tests/test_util.h"

namespace strida::internal::linalg {
namespace {

namespace api = strida::linalg;

// a, b, c; use, conjugates a, conjugates b, c is column-major -> c.
struct Multiplies {
  template <typename T>
  static absl::Status Each(const Problem& problem, Workspace& workspace) {
    const Dims& given = problem.arguments.attributes;
    const Matrix<T> a = problem.input<T>(0), b = problem.input<T>(1);
    Scope scope(workspace);
    const Matrix<T> c = given[3] != 0 ? scope.ColumnMajor<T>(a.rows, b.columns)
                                      : scope.RowMajor<T>(a.rows, b.columns);
    Copy(problem.input<T>(2), c, workspace);
    Multiply(given[1] != 0 ? a.Conjugated() : a,
             given[2] != 0 ? b.Conjugated() : b, static_cast<Use>(given[0]), c,
             workspace);
    Copy(c, problem.output<T>(0), workspace);
    return absl::OkStatus();
  }
};

// a, c; side, form -> c, by the Q of `a`, which is found a column at a time.
struct Reflects {
  template <typename T>
  static absl::Status Each(const Problem& problem, Workspace& workspace) {
    const Matrix<T> a = problem.input<T>(0), c = problem.output<T>(0);
    Scope scope(workspace);
    const Matrix<T> packed = scope.ColumnMajor<T>(a.rows, a.columns);
    T* tau = scope.Array<T>(a.columns);
    Copy(a, packed, workspace);
    for (int64_t j = 0; j < a.columns; ++j) {
      tau[j] = MakeReflector(&packed(j, j), a.rows - j, workspace);
      Scope step(workspace);
      Reflectors<T>::Gather(packed.Block(j, j, a.rows - j, 1), tau + j, step)
          .Apply(Side::kLeft, Form::kAdjoint, packed.From(j, j + 1), workspace);
    }
    Copy(problem.input<T>(1), c, workspace);
    const Dims& given = problem.arguments.attributes;
    Reflectors<T>::Gather(packed, tau, scope)
        .Apply(static_cast<Side>(given[0]), static_cast<Form>(given[1]), c,
               workspace);
    return absl::OkStatus();
  }
};

template <typename Kernel>
absl::StatusOr<std::unique_ptr<backend::HostRoutine>> Prepare(
    const backend::RoutineKernel& kernel, backend::Host& host) {
  const auto each =
      WithType(Arguments(kernel).inputs[0].dtype,
               []<typename T>(T) { return &Kernel::template Each<T>; });
  return NewBatchRoutine(kernel, host, {1e6, each});
}

template <typename Kernel>
constexpr Definition kRoutine = {
    {"Test", HasNoDecomposition},
    {.name = "Test", .prepare_for_host = Prepare<Kernel>}};

Expr Laid(const Expr& x, bool by_columns) {
  return by_columns ? Transpose(Must(Eval(Transpose(x)))) : x;
}

class ToolkitTest : public testing::TestWithParam<DType> {};

INSTANTIATE_TEST_SUITE_P(, ToolkitTest, testing::ValuesIn(api::kDTypes),
                         testing::PrintToStringParamName());

TEST_P(ToolkitTest, MultipliesInEveryLayout) {
  const DType dtype = GetParam();
  int turn = 0;
  for (const auto& [m, n, k] : {std::array<int64_t, 3>{1, 1, 1},
                                {1, 300, 40},
                                {70, 1, 2100},
                                {7, 13, 130},
                                {15, 45, 3},
                                {100, 530, 260}}) {
    const Expr a = api::Matrices({m, k}, dtype);
    const Expr b = api::Matrices({k, n}, dtype, api::Kind::kNormal, 2);
    const Expr c = api::Matrices({m, n}, dtype, api::Kind::kNormal, 3);
    for (int layouts = 0; layouts < 8; ++layouts, ++turn) {
      const int use = turn % 3, conjugates = turn / 3 % 4;
      const Expr product = MatMul((conjugates & 1) != 0 ? Conj(a) : a,
                                  (conjugates & 2) != 0 ? Conj(b) : b);
      const Expr expected[] = {product, c + product, c - product};
      EXPECT_THAT(
          Call(kRoutine<Multiplies>,
               {Laid(a, (layouts & 1) != 0), Laid(b, (layouts & 2) != 0), c},
               {{dtype, c.shape()}},
               {use, conjugates & 1, conjugates & 2, layouts & 4})[0],
          TensorNear(expected[use], {0, 8 * k * api::Epsilon(dtype)}))
          << m << " " << n << " " << k << ", layouts " << layouts;
    }
  }
}

TEST_P(ToolkitTest, AppliesReflectorsFromEitherSide) {
  constexpr double kLargestNormal = 4;  // Errors grow with c's elements.
  const DType dtype = GetParam();
  for (const auto& [m, k] : {std::pair{5, 5}, {90, 70}}) {
    const Expr a = api::Matrices({m, k}, dtype);
    const Expr q = Must(Eval(api::Qr(a, api::QrMode::kComplete).q));
    for (const int64_t count : {1, 75}) {
      for (const Side side : {Side::kLeft, Side::kRight}) {
        const bool is_left = side == Side::kLeft;
        const Expr c =
            api::Matrices(is_left ? Shape{m, count} : Shape{count, m}, dtype,
                          api::Kind::kNormal, 4);
        for (const Form form : {Form::kPlain, Form::kAdjoint}) {
          const Expr factor = form == Form::kPlain ? q : api::Adjoint(q);
          EXPECT_THAT(
              Call(kRoutine<Reflects>, {a, c}, {{dtype, c.shape()}},
                   {static_cast<int>(side), static_cast<int>(form)})[0],
              TensorNear(is_left ? MatMul(factor, c) : MatMul(c, factor),
                         {0, 8 * m * api::Epsilon(dtype) * kLargestNormal}));
        }
      }
    }
  }
}

}  // namespace
}  // namespace strida::internal::linalg
