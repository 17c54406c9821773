// Times linear algebra on the CPU. A workload's name gives its function, its
// dtype and its size, so any other can be asked for:
//
//   linalg [--benchmark_...] [--threads=N] [solve_c64_300x4 qr_f32_8x90x40 ...]
//
// A size is the shape of the matrices, or one number for a square one. For the
// solves it is the shape of the right-hand side.

#include "strida/tensor/linalg/linalg.h"

#include <cstdint>
#include <iostream>
#include <iterator>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "absl/types/span.h"
#include "benchmark/benchmark.h"
#include "strida/device/cpu/cpu_device.h"
#include "strida/tensor/ops.h"

namespace strida::bench {
namespace {

constexpr std::string_view kWorkloads[] = {
    "solve_f64_1024x16", "solve_f32_1024x16",  "cholesky_f64_1024",
    "qr_f64_2000x500",   "lstsq_f64_5000x200", "eigh_f64_512",
    "svd_f64_512",       "inv_f32_10000x4x4",  "svd_f32_10000x3x3",
};

// Elements are standard normal.
enum class Operands : uint8_t {
  kMatrix,
  kDefinite,    // a a^H + n I.
  kSystem,      // A square matrix, and right-hand sides of the given size.
  kTriangular,  // The same, with n added to the diagonal.
  kFit,         // A matrix, and one column.
};

using Inputs = absl::Span<const Tensor<>>;
using Results = std::vector<Expr>;

struct Function {
  std::string_view name;
  Operands operands;
  Results (*build)(Inputs in);
};

constexpr Function kFunctions[] = {
    {"solve", Operands::kSystem,
     [](Inputs in) { return Results{linalg::Solve(in[0], in[1])}; }},
    {"triangular", Operands::kTriangular,
     [](Inputs in) { return Results{linalg::SolveTriangular(in[0], in[1])}; }},
    {"inv", Operands::kMatrix,
     [](Inputs in) { return Results{linalg::Inv(in[0])}; }},
    {"det", Operands::kMatrix,
     [](Inputs in) { return Results{linalg::Det(in[0])}; }},
    {"cholesky", Operands::kDefinite,
     [](Inputs in) { return Results{linalg::Cholesky(in[0])}; }},
    {"lu", Operands::kMatrix,
     [](Inputs in) {
       const auto [permutation, l, u] = linalg::Lu(in[0]);
       return Results{permutation, l, u};
     }},
    {"qr", Operands::kMatrix,
     [](Inputs in) {
       const auto [q, r] = linalg::Qr(in[0]);
       return Results{q, r};
     }},
    {"lstsq", Operands::kFit,
     [](Inputs in) {
       const auto [x, residuals, rank, s] = linalg::Lstsq(in[0], in[1]);
       return Results{x, residuals, rank, s};
     }},
    {"eig", Operands::kMatrix,
     [](Inputs in) {
       const auto [values, vectors] = linalg::Eig(in[0]);
       return Results{values, vectors};
     }},
    {"eigvals", Operands::kMatrix,
     [](Inputs in) { return Results{linalg::EigVals(in[0])}; }},
    {"eigh", Operands::kDefinite,
     [](Inputs in) {
       const auto [values, vectors] = linalg::Eigh(in[0]);
       return Results{values, vectors};
     }},
    {"eigvalsh", Operands::kDefinite,
     [](Inputs in) { return Results{linalg::EigValsh(in[0])}; }},
    {"svd", Operands::kMatrix,
     [](Inputs in) {
       const auto [u, s, vh] = linalg::Svd(in[0]);
       return Results{u, s, vh};
     }},
    {"reducedsvd", Operands::kMatrix,
     [](Inputs in) {
       const auto [u, s, vh] = linalg::Svd(in[0], {.full_matrices = false});
       return Results{u, s, vh};
     }},
    {"svdvals", Operands::kMatrix,
     [](Inputs in) { return Results{linalg::SvdVals(in[0])}; }},
    {"pinv", Operands::kMatrix,
     [](Inputs in) { return Results{linalg::Pinv(in[0])}; }},
};

struct Workload {
  const Function* function = nullptr;
  DType dtype = DType::kF32;
  Dims size = {};
};

absl::StatusOr<Workload> Parse(std::string_view name) {
  absl::Status unknown = absl::InvalidArgumentError(
      "a workload is named as solve_f64_1024x16 is, not " + std::string(name));
  const std::vector<std::string_view> fields = absl::StrSplit(name, '_');
  if (fields.size() != 3) return unknown;
  Workload workload;
  for (const Function& function : kFunctions) {
    if (function.name == fields[0]) workload.function = &function;
  }
  if (workload.function == nullptr) return unknown;
  STRIDA_ASSIGN_OR_RETURN(workload.dtype, ParseDType(fields[1]));
  for (const std::string_view extent : absl::StrSplit(fields[2], 'x')) {
    if (!absl::SimpleAtoi(extent, &workload.size.emplace_back()))
      return unknown;
  }
  if (workload.size.size() == 1) workload.size.resize(2, workload.size[0]);
  return workload;
}

absl::StatusOr<std::vector<Tensor<>>> MakeInputs(const Workload& workload,
                                                 const Device& device) {
  const DType dtype = workload.dtype;
  const int64_t rows = workload.size[workload.size.size() - 2];
  uint64_t seed = 0;
  const auto normal = [&](int64_t columns) {
    Dims shape = workload.size;
    shape.back() = columns;
    const auto part = [&] {
      return AsType(RandomNormal(shape, DType::kF64, device, seed++), dtype);
    };
    const Expr real = part();
    return IsComplex(dtype) ? real + Sqrt(FullLike(real, -1)) * part() : real;
  };
  const Expr a = normal(workload.size.back());
  const Expr shift = rows * Eye(rows, dtype, device);
  switch (workload.function->operands) {
    case Operands::kMatrix:
      return EvalAll({a});
    case Operands::kDefinite:
      return EvalAll({MatMul(a, Conj(MatrixTranspose(a))) + shift});
    case Operands::kSystem:
      return EvalAll({normal(rows), a});
    case Operands::kTriangular:
      return EvalAll({normal(rows) + shift, a});
    case Operands::kFit:
      return EvalAll({a, normal(1)});
  }
  return absl::InternalError("unknown operands");
}

// Times building the expressions, and evaluating them into new tensors.
absl::Status Measure(std::string_view name, const Device& device,
                     benchmark::State& state) {
  STRIDA_ASSIGN_OR_RETURN(const Workload workload, Parse(name));
  STRIDA_ASSIGN_OR_RETURN(const auto inputs, MakeInputs(workload, device));
  const auto run = [&] {
    return EvalAll(workload.function->build(inputs)).status();
  };
  STRIDA_RETURN_IF_ERROR(run());
  for ([[maybe_unused]] auto iteration : state) STRIDA_RETURN_IF_ERROR(run());
  return absl::OkStatus();
}

absl::Status RunAll(absl::Span<char* const> arguments) {
  CpuOptions options;
  std::vector<std::string_view> names;
  for (std::string_view argument : arguments) {
    if (!absl::ConsumePrefix(&argument, "--threads=")) {
      STRIDA_RETURN_IF_ERROR(Parse(argument).status());
      names.push_back(argument);
    } else if (!absl::SimpleAtoi(argument, &options.num_threads)) {
      return absl::InvalidArgumentError("--threads takes a number");
    }
  }
  if (names.empty()) names.assign(std::begin(kWorkloads), std::end(kWorkloads));
  STRIDA_ASSIGN_OR_RETURN(const Device device, OpenCpuDevice(options));
  absl::Status failure;
  for (const std::string_view name : names) {
    benchmark::RegisterBenchmark(
        std::string(name),
        [&, name](benchmark::State& state) {
          const absl::Status status = Measure(name, device, state);
          if (!status.ok()) state.SkipWithError(std::string(status.message()));
          failure.Update(status);
        })
        ->UseRealTime()
        ->Unit(benchmark::kMicrosecond);
  }
  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
  return failure;
}

}  // namespace
}  // namespace strida::bench

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  const absl::Status status =
      strida::bench::RunAll(absl::MakeConstSpan(argv + 1, argv + argc));
  if (!status.ok()) std::cerr << status.message() << "\n";
  return status.ok() ? 0 : 1;
}
