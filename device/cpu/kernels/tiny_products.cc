#include "strida/device/cpu/kernels/tiny_products.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "strida/device/cpu/kernels/grid.h"
#include "strida/device/cpu/kernels/kernels.h"
#include "strida/device/cpu/kernels/tile_program.h"
#include "strida/device/cpu/runtime/context.h"
#include "strida/device/cpu/runtime/memory.h"
#include "strida/tensor/backend/kernel.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/core/status_macros.h"

namespace strida::internal::cpu {
namespace {

constexpr int64_t kMaxColumns = 4;
constexpr int64_t kMaxDepth = 16;
constexpr int64_t kMinRun = 16;
constexpr int64_t kMaxRun = 256;

// The strides of a run of output rows, which lie along m or along the batch.
struct Strides {
  int64_t k;
  int64_t a_run, a_depth;
  int64_t b_run, b_depth, b_column;
  int64_t c_run;
};

template <typename T, int kColumns, bool kContiguous>
void MultiplyRun(const Strides& strides, Address left, Address right,
                 Address sums, int64_t count) {
  const Strides s = strides;
  const int64_t b_column = kContiguous ? 1 : s.b_column;
  for (int64_t i = 0; i < count; ++i) {
    const T* a = At<T>(left) + i * s.a_run;
    const T* b = At<T>(right) + i * s.b_run;
    T row[kColumns] = {};
    for (int64_t p = 0; p < s.k; ++p) {
      for (int j = 0; j < kColumns; ++j) {
        row[j] += a[p * s.a_depth] * b[p * s.b_depth + j * b_column];
      }
    }
    for (int j = 0; j < kColumns; ++j) At<T>(sums)[i * s.c_run + j] = row[j];
  }
}
using Multiplier = decltype(&MultiplyRun<float, 1, true>);

template <typename T>
Multiplier MultiplierFor(int64_t columns, bool contiguous) {
  constexpr Multiplier kTable[kMaxColumns][2] = {
      {MultiplyRun<T, 1, true>, MultiplyRun<T, 1, true>},
      {MultiplyRun<T, 2, false>, MultiplyRun<T, 2, true>},
      {MultiplyRun<T, 3, false>, MultiplyRun<T, 3, true>},
      {MultiplyRun<T, 4, false>, MultiplyRun<T, 4, true>}};
  return kTable[columns - 1][contiguous ? 1 : 0];
}

Dims RowAxes(const backend::MatMulKernel& kernel) {
  Dims extents = kernel.batch;
  extents.push_back(kernel.m);
  return extents;
}

// The longest, unless the last is long enough: its rows lie close together.
int RunAxis(const Dims& extents) {
  if (extents.back() >= 4 * kMinRun)
    return static_cast<int>(extents.size()) - 1;
  return static_cast<int>(std::ranges::max_element(extents) - extents.begin());
}

class TinyProducts final : public CpuKernel {
 public:
  TinyProducts(int64_t columns, Context& context)
      : context_(context), columns_(columns) {}

  absl::Status Plan(const backend::MatMulKernel& kernel) {
    const Dims extents = RowAxes(kernel);
    const int run = RunAxis(extents);
    const int n_axis = static_cast<int>(extents.size());
    const backend::Epilogue& epilogue = kernel.epilogue;
    std::vector<Stream> streams = StreamsOf(epilogue.program, epilogue.inputs);
    streams.insert(streams.begin(), {StreamOf(kernel.a), StreamOf(kernel.b)});
    streams.push_back(StreamOf(kernel.output));
    const int64_t b_depth = std::exchange(streams[1].strides[n_axis - 1], 0);
    const bool sums_in_output =
        IsCopy(epilogue.program) && epilogue.inputs.empty() &&
        (columns_ == 1 || kernel.output.strides[n_axis] == 1);
    strides_ = {
        .k = kernel.k,
        .a_run = streams[0].stride(run),
        .a_depth = streams[0].stride(n_axis),
        .b_run = streams[1].stride(run),
        .b_depth = b_depth,
        .b_column = streams[1].stride(n_axis),
        .c_run = sums_in_output ? streams.back().stride(run) : columns_};
    const DType dtype = kernel.a.dtype;
    multiply_ =
        (dtype == DType::kF32   ? MultiplierFor<float>
         : dtype == DType::kF64 ? MultiplierFor<double>
         : dtype == DType::kI32
             ? MultiplierFor<uint32_t>
             : MultiplierFor<uint64_t>)(columns_, strides_.b_column == 1);
    for (int axis = 0; axis < n_axis; ++axis) {
      grid_.AddAxis(streams, axis, extents[axis], axis == run ? kMaxRun : 1);
    }
    run_axis_ = run;
    job_ = {grid_.size(), static_cast<double>(Shape(extents).num_elements()) *
                              static_cast<double>(2 + kernel.k) / 2};
    if (sums_in_output) return absl::OkStatus();

    streams.erase(streams.begin(), streams.begin() + 2);
    Stream sums{dtype, Dims(n_axis + 1)};
    sums.strides[run] = columns_;
    sums.strides[n_axis] = 1;
    streams.insert(streams.end() - 1, sums);
    STRIDA_ASSIGN_OR_RETURN(
        epilogue_, TileProgram::Compile(epilogue.program, streams,
                                        {run, n_axis, kMaxRun, columns_},
                                        context_.routines()));
    ScratchLayout layout;
    layout.Add(epilogue_->scratch_bytes());
    sums_ = layout.Add(kMaxRun * columns_ * SizeOf(dtype));
    job_.scratch_bytes = layout.size();
    return absl::OkStatus();
  }

  absl::Status Run(Bindings operands, Scalars scalars) const override {
    const Addresses origin = AddressesOf(operands);
    return context_.Run(job_, [&](int64_t begin, int64_t end,
                                  std::byte* scratch) {
      std::optional<TileProgram::Runner> epilogue;
      if (epilogue_) epilogue.emplace(*epilogue_, scalars, scratch);
      for (Grid::Cursor at(grid_, origin, begin); begin < end;
           ++begin, at.Next()) {
        const Addresses& corner = at.addresses();
        const Address sums =
            epilogue ? AddressOf(scratch + sums_) : corner.back();
        multiply_(strides_, corner[0], corner[1], sums, at.length(run_axis_));
        if (!epilogue) continue;
        Addresses tile(corner.begin() + 2, corner.end());
        tile.insert(tile.end() - 1, sums);
        epilogue->Run(tile.data(), at.length(run_axis_), columns_);
      }
    });
  }

 private:
  Context& context_;
  const int64_t columns_;
  Strides strides_{};
  Multiplier multiply_ = nullptr;
  std::optional<TileProgram> epilogue_;
  int64_t sums_ = 0;  // An offset in scratch.
  Grid grid_;
  int run_axis_ = 0;
  Job job_{};
};

}  // namespace

bool HasTinyRows(const backend::MatMulKernel& kernel) {
  return kernel.n <= kMaxColumns && kernel.k <= kMaxDepth;
}

bool AreTinyProducts(const backend::MatMulKernel& kernel) {
  if (!HasTinyRows(kernel) || kernel.a.dtype != kernel.b.dtype ||
      SizeOf(kernel.a.dtype) < 4) {
    return false;
  }
  // Long contiguous columns of `a` make whole vectors in the transposed
  // product.
  return kernel.m < 4 * kMinRun || kernel.a.strides[kernel.batch.size()] != 1;
}

KernelOr PrepareTinyProducts(const backend::MatMulKernel& kernel,
                             Context& context) {
  auto products = std::make_unique<TinyProducts>(kernel.n, context);
  STRIDA_RETURN_IF_ERROR(products->Plan(kernel));
  return products;
}

}  // namespace strida::internal::cpu
