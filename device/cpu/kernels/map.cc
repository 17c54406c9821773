#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "strida/device/cpu/kernels/grid.h"
#include "strida/device/cpu/kernels/kernels.h"
#include "strida/device/cpu/kernels/tile_program.h"
#include "strida/device/cpu/runtime/context.h"
#include "strida/device/cpu/runtime/memory.h"
#include "strida/tensor/backend/kernel.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/core/status_macros.h"

namespace strida::internal::cpu {
namespace {

// What one thread takes at a time.
constexpr int64_t kItemElements = 8192;
constexpr int64_t kSmallTile = 256;

// Columns follow the output. Rows follow an input that is transposed, if one
// is, or else the next axis out; and short axes give way to a longer one.
TileProgram::Tile ChooseTile(const Dims& shape,
                             absl::Span<const Stream> streams) {
  const int column_axis = static_cast<int>(shape.size()) - 1;
  if (column_axis < 0) return {-1, -1, 1, 1};
  const int64_t columns = shape[column_axis];
  if (column_axis == 0) return {-1, 0, 1, columns};
  int row_axis = column_axis - 1;
  for (const Stream& stream : streams) {
    if (stream.is_position) continue;
    int64_t least = std::abs(stream.strides[column_axis]);
    for (int axis = 0; axis < column_axis; ++axis) {
      const int64_t stride = std::abs(stream.strides[axis]);
      if (stride == 0 || stride >= least) continue;
      least = stride;
      row_axis = axis;
    }
  }
  for (int axis = column_axis - 1;
       axis >= 0 && shape[row_axis] * columns < kSmallTile; --axis) {
    if (shape[axis] > 4 * shape[row_axis]) row_axis = axis;
  }
  return {row_axis, column_axis, shape[row_axis], columns};
}

class Map final : public CpuKernel {
 public:
  Map(const Dims& shape, absl::Span<const Stream> streams,
      const TileProgram::Tile& tile, TileProgram program, Context& context)
      : tile_(tile), program_(std::move(program)), context_(context) {
    for (int axis = 0; axis < tile.column_axis; ++axis) {
      if (axis != tile.row_axis) grid_.AddAxis(streams, axis, shape[axis]);
    }
    const auto whole_panels = [](int64_t wanted, int64_t panel) {
      return std::max<int64_t>(wanted / panel, 1) * panel;
    };
    const int64_t columns = std::min(
        tile.columns, whole_panels(kItemElements / program_.panel_rows(),
                                   program_.panel_columns()));
    const int64_t rows =
        whole_panels(kItemElements / columns, program_.panel_rows());
    rows_ = grid_.AddAxis(streams, tile.row_axis, tile.rows, rows);
    columns_ = grid_.AddAxis(streams, tile.column_axis, tile.columns, columns);
    job_ = {grid_.size(),
            program_.nanoseconds_per_element() *
                static_cast<double>(Shape(shape).num_elements()),
            program_.scratch_bytes()};
  }

  absl::Status Run(Bindings operands, Scalars scalars) const override {
    if (job_.items == 1 && operands.size() <= kMaxOperands) {
      return RunOneTile(operands, scalars);
    }
    const Addresses origin = AddressesOf(operands);
    return context_.Run(
        job_, [&](int64_t begin, int64_t end, std::byte* scratch) {
          TileProgram::Runner runner(program_, scalars, scratch);
          for (Grid::Cursor at(grid_, origin, begin);; at.Next()) {
            runner.Run(at.addresses().data(), at.length(rows_),
                       at.length(columns_));
            if (++begin == end) break;
          }
        });
  }

 private:
  // A small kernel's time would go to the grid and the sharing of work.
  absl::Status RunOneTile(Bindings operands, Scalars scalars) const {
    const Scratch scratch(job_.scratch_bytes, context_.memory());
    if (scratch.data() == nullptr) return OutOfMemory(job_.scratch_bytes);
    Address origin[kMaxOperands];
    std::ranges::transform(operands, origin, AddressOfBinding);
    TileProgram::Runner(program_, scalars, scratch.data())
        .Run(origin, tile_.rows, tile_.columns);
    return absl::OkStatus();
  }

  TileProgram::Tile tile_;
  TileProgram program_;
  Context& context_;
  Grid grid_;
  int rows_;  // Axes of the grid.
  int columns_;
  Job job_;
};

}  // namespace

KernelOr Prepare(const backend::MapKernel& kernel, Context& context) {
  std::vector<Stream> streams = StreamsOf(kernel.program, kernel.inputs);
  for (const backend::Operand& output : kernel.outputs) {
    streams.push_back(StreamOf(output));
  }
  ChooseTraffic(kernel.shape, kernel.outputs.size(), absl::MakeSpan(streams));
  const TileProgram::Tile tile = ChooseTile(kernel.shape, streams);
  STRIDA_ASSIGN_OR_RETURN(
      TileProgram program,
      TileProgram::Compile(kernel.program, streams, tile, context.routines()));
  return std::make_unique<Map>(kernel.shape, streams, tile, std::move(program),
                               context);
}

}  // namespace strida::internal::cpu
