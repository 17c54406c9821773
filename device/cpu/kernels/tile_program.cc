#include "strida/device/cpu/kernels/tile_program.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strida/device/cpu/kernels/block_program.h"
#include "strida/device/cpu/kernels/grid.h"
#include "strida/device/cpu/runtime/memory.h"
#include "strida/device/cpu/simd/routines.h"
#include "strida/tensor/backend/program.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/status_macros.h"

namespace strida::internal::cpu {
namespace {

constexpr int64_t kFetchAheadBytes = 4096;
constexpr int64_t kPanelElements = 1024;
// A transposed operand's panel stays in L2, and is long enough each way for
// memory to be read and written in runs of several cache lines.
constexpr int64_t kTransposedRowBytes = 256;
constexpr int64_t kTransposedColumns = 512;

template <typename T>
void FillPositions(int64_t first, int64_t row_stride, int64_t column_stride,
                   T* out, int64_t pitch, int64_t rows, int64_t columns) {
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t i = 0; i < columns; ++i) {
      out[row * pitch + i] =
          static_cast<T>(first + row * row_stride + i * column_stride);
    }
  }
}

}  // namespace

bool IsCopy(const backend::Program& program) {
  return program.instructions.size() == 1 && program.results.size() == 1 &&
         program.instructions[0].dtype != DType::kBool &&
         (program.instructions[0].op == backend::Op::kInput ||
          program.instructions[0].op == backend::Op::kProduct);
}

absl::StatusOr<TileProgram> TileProgram::Compile(
    const backend::Program& program, absl::Span<const Stream> streams,
    const Tile& tile, const Routines& routines) {
  TileProgram result;
  // A row that ends within a granule costs more to run by itself.
  const int64_t short_row =
      tile.columns % kGranule == 0 ? kShortRow : 2 * kShortRow;
  result.joins_rows_ = tile.columns < short_row && tile.rows > 1;
  const size_t num_inputs = streams.size() - program.results.size();

  int64_t transposed_size = 0;
  for (const Stream& stream : streams) {
    Operand operand{
        .row_stride = tile.rows > 1 ? stream.stride(tile.row_axis) : 0,
        .column_stride = tile.columns > 1 ? stream.stride(tile.column_axis) : 1,
        .size = SizeOf(stream.dtype),
        .unit = stream.unit(),
        .copy = routines.copy[std::min(stream.dtype, DType::kF64)],
        .is_position = stream.is_position,
        .is_output = result.operands_.size() >= num_inputs};
    operand.uniform = operand.column_stride == 0 && !operand.is_position &&
                      (!result.joins_rows_ || operand.row_stride == 0);
    const bool lies_ready = operand.column_stride == 1 &&
                            !operand.is_position && !result.joins_rows_;
    operand.panel = operand.uniform || lies_ready ? -1 : 0;
    result.has_panels_ |= operand.panel == 0;
    if (operand.panel == 0 && !operand.is_position && operand.row_stride != 0 &&
        std::abs(operand.row_stride) < std::abs(operand.column_stride)) {
      transposed_size = std::max(transposed_size, operand.size);
    }

    result.operands_.push_back(operand);
  }
  std::vector<BlockProgram::Operand> arrays;
  for (const Operand& operand : result.operands_) {
    const Stream& stream = streams[arrays.size()];
    arrays.push_back({stream.dtype, operand.uniform});
    const bool is_dense =
        operand.column_stride == 1 &&
        (!result.joins_rows_ || operand.row_stride == tile.columns);
    if (!is_dense || stream.traffic == Traffic::kCached) continue;
    arrays.back().streamed =
        stream.traffic == Traffic::kStreamed &&
        (tile.rows == 1 || result.joins_rows_ ||
         (tile.columns % kGranule == 0 &&
          operand.row_stride * operand.size % kCacheLine == 0));
    if (arrays.back().streamed) continue;
    arrays.back().fetch_ahead = transposed_size != 0 && !result.joins_rows_
                                    ? operand.row_stride * operand.size
                                    : kFetchAheadBytes;
  }
  STRIDA_ASSIGN_OR_RETURN(result.blocks_,
                          BlockProgram::Compile(program, arrays, routines));
  result.nanoseconds_ =
      result.blocks_.nanoseconds_per_element() + (result.has_panels_ ? 0.2 : 0);

  if (result.joins_rows_) {
    result.panel_rows_ =
        std::max(kGranule, kPanelElements / tile.columns & -kGranule);
    result.panel_columns_ = tile.columns;
  } else if (transposed_size != 0) {
    result.panel_rows_ = kTransposedRowBytes / transposed_size;
    result.panel_columns_ = kTransposedColumns;
  } else {
    result.panel_columns_ = kPanelElements;
  }
  result.panel_rows_ = std::min(result.panel_rows_, tile.rows);
  result.panel_columns_ = std::min(result.panel_columns_, tile.columns);
  result.copies_directly_ =
      IsCopy(program) && streams.size() == 2 &&
      (transposed_size == 0 || result.joins_rows_ || tile.rows <= 16);

  ScratchLayout layout;
  layout.Add(result.blocks_.scratch_bytes());
  result.places_ =
      layout.Add(static_cast<int64_t>(streams.size() * sizeof(Place)));
  for (Operand& operand : result.operands_) {
    if (operand.panel < 0) continue;
    // An odd number of cache lines spreads a column over the cache's sets.
    const int64_t line = kCacheLine / operand.size;
    operand.panel_pitch =
        ((result.panel_columns_ + line - 1) / line | 1) * line;
    const int64_t pitch =
        result.joins_rows_ ? tile.columns : operand.panel_pitch;
    operand.panel = layout.Add(result.panel_rows_ * pitch * operand.size);
  }
  result.scratch_bytes_ = layout.size();
  return result;
}

void TileProgram::Fill(const Operand& operand, Address from, std::byte* panel,
                       int64_t pitch, int64_t rows, int64_t columns) {
  if (!operand.is_position) {
    operand.copy({panel, pitch, 1},
                 {At(from), operand.row_stride, operand.column_stride}, rows,
                 columns);
  } else if (operand.size == sizeof(int32_t)) {
    FillPositions(from, operand.row_stride, operand.column_stride,
                  reinterpret_cast<int32_t*>(panel), pitch, rows, columns);
  } else {
    FillPositions(from, operand.row_stride, operand.column_stride,
                  reinterpret_cast<int64_t*>(panel), pitch, rows, columns);
  }
}

TileProgram::Runner::Runner(const TileProgram& program,
                            absl::Span<const uint64_t> scalars,
                            std::byte* scratch)
    : program_(program),
      scratch_(scratch),
      blocks_(program.blocks_, scalars, scratch) {
  if (!program.has_panels_) return;
  std::fill_n(reinterpret_cast<Place*>(scratch + program.places_),
              program.operands_.size(), Place{});
}

void TileProgram::Runner::Run(const Address* operands, int64_t rows,
                              int64_t columns) {
  if (program_.copies_directly_) {
    const Operand& from = program_.operands_[0];
    const Operand& to = program_.operands_[1];
    to.copy({At(operands[1]), to.row_stride, to.column_stride},
            {At(operands[0]), from.row_stride, from.column_stride}, rows,
            columns);
  } else if (program_.has_panels_) {
    const int64_t height = program_.panel_rows_;
    const int64_t width = program_.panel_columns_;
    for (int64_t row = 0; row < rows; row += height) {
      for (int64_t column = 0; column < columns; column += width) {
        RunPanel(operands, row, column, std::min(height, rows - row),
                 std::min(width, columns - column));
      }
    }
  } else {
    for (int64_t row = 0; row < rows; ++row) {
      int i = 0;
      for (const Operand& operand : program_.operands_) {
        blocks_.operand(i) =
            At(operands[i] + row * operand.row_stride * operand.size);
        ++i;
      }
      blocks_.Run(columns);
    }
  }
}

void TileProgram::Runner::RunPanel(const Address* operands, int64_t row,
                                   int64_t column, int64_t rows,
                                   int64_t columns) {
  const bool joins = program_.joins_rows_;
  const int count = static_cast<int>(program_.operands_.size());
  auto* places = reinterpret_cast<Place*>(scratch_ + program_.places_);
  const auto corner = [&](int i) {
    const Operand& operand = program_.operands_[i];
    return operands[i] +
           (row * operand.row_stride + column * operand.column_stride) *
               operand.unit;
  };
  const auto is_staged = [&](const Operand& operand) {
    return operand.panel >= 0 &&
           (operand.is_position || operand.column_stride != 1 ||
            (rows > 1 && operand.row_stride != columns));
  };
  for (int i = 0; i < count; ++i) {
    const Operand& operand = program_.operands_[i];
    Place& place = places[i];
    const Address from = corner(i);
    if (!is_staged(operand)) {
      place.data = At(from);
      place.pitch = operand.row_stride * operand.size;
      continue;
    }
    const int64_t pitch = joins ? columns : operand.panel_pitch;
    place.data = scratch_ + operand.panel;
    place.pitch = pitch * operand.size;
    if (operand.is_output) continue;
    if (operand.row_stride != 0) {
      Fill(operand, from, place.data, pitch, rows, columns);
    } else if (place.source != from || place.columns != columns) {
      Fill(operand, from, place.data, pitch, program_.panel_rows_, columns);
      place.source = from;
      place.columns = columns;
    }
  }
  for (int64_t r = 0; r < (joins ? 1 : rows); ++r) {
    for (int i = 0; i < count; ++i) {
      blocks_.operand(i) = places[i].data + r * places[i].pitch;
    }
    blocks_.Run(joins ? rows * columns : columns);
  }
  for (int i = count - 1; i >= 0 && program_.operands_[i].is_output; --i) {
    const Operand& operand = program_.operands_[i];
    if (!is_staged(operand)) continue;
    operand.copy({At(corner(i)), operand.row_stride, operand.column_stride},
                 {places[i].data, joins ? columns : operand.panel_pitch, 1},
                 rows, columns);
  }
}

}  // namespace strida::internal::cpu
