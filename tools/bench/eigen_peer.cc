// The small workloads in Eigen, where Python's cost of a call flatters us. As
// in the others, sizes are known only at run time and each result is new.

#include "Eigen/Core"
#include "benchmark/benchmark.h"

namespace {

using Matrix =
    Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

template <typename Compute>
void Time(benchmark::State& state, int rows, int columns, Compute compute) {
  const Matrix a = Matrix::Random(rows, columns);
  const Matrix b = Matrix::Random(rows, columns);
  for ([[maybe_unused]] auto iteration : state) {
    Matrix result = compute(a, b);
    benchmark::DoNotOptimize(result.data());
    benchmark::ClobberMemory();
  }
}

void Add(benchmark::State& state, int size) {
  Time(state, 1, size, [](const Matrix& a, const Matrix& b) { return a + b; });
}

void MatMul(benchmark::State& state, int size) {
  Time(state, size, size,
       [](const Matrix& a, const Matrix& b) { return a * b; });
}

BENCHMARK_CAPTURE(Add, , 16)->Name("add_16")->UseRealTime();
BENCHMARK_CAPTURE(Add, , 1 << 16)->Name("add_64k")->UseRealTime();
BENCHMARK_CAPTURE(MatMul, , 64)->Name("matmul_64")->UseRealTime();
BENCHMARK_CAPTURE(MatMul, , 256)->Name("matmul_256")->UseRealTime();

}  // namespace

BENCHMARK_MAIN();
