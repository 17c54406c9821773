#include "strida/device/cpu/quantized/quantized_product.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <numeric>
#include <optional>
#include <vector>

#include "absl/status/status.h"
#include "strida/device/cpu/kernels/grid.h"
#include "strida/device/cpu/kernels/kernels.h"
#include "strida/device/cpu/kernels/tile_program.h"
#include "strida/device/cpu/quantized/loops.h"
#include "strida/device/cpu/runtime/context.h"
#include "strida/device/cpu/runtime/memory.h"
#include "strida/device/cpu/simd/routines.h"
#include "strida/tensor/backend/kernel.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/core/status_macros.h"

namespace strida::internal::cpu {
namespace quantized {
namespace {

// A block's rows of `a` stay in L2, beside its sums.
constexpr int64_t kStagedBytes = 384 << 10;
constexpr int64_t kMinBlockRows = 32;
constexpr int64_t kMaxBlockRows = 256;
// The columns that are summed before the epilogue takes them: whole strips,
// and whole panels of the float product.
constexpr int64_t kPassColumns = 192;
constexpr int64_t kDecodedUnits = 4;

// Rough costs in nanoseconds, for each element.
constexpr double kRoundedMultiply = 0.003;
constexpr double kFloatMultiply = 0.01;
constexpr double kReadBit = 0.004;
constexpr double kStage = 0.15;

// A thread takes a block of the output. It stages the block's rows of `a`, and
// then reads its columns of the matrix once.
class QuantizedProduct final : public CpuKernel {
 public:
  QuantizedProduct(const backend::MatMulKernel& kernel, Context& context)
      : context_(context),
        gemm_(context.routines().gemm[DType::kF32]),
        copy_(context.routines().copy[DType::kF32]),
        round_(LoopsFor(context.routines().targets).round),
        described_(*kernel.b_quantized),
        loops_(LoopsFor(context.routines().targets).of(described_.format)),
        k_(kernel.k),
        units_(backend::QuantizedMatrix::Units(k_)),
        panels_(backend::QuantizedMatrix::Panels(kernel.n)),
        rounds_(kernel.rounds_a),
        streams_rows_(kernel.m <= (rounds_ ? 1 : 3)) {}

  absl::Status Plan(const backend::MatMulKernel& kernel) {
    const int m_axis = static_cast<int>(kernel.batch.size());
    std::vector<Stream> streams =
        StreamsOf(kernel.epilogue.program, kernel.epilogue.inputs);
    streams.push_back(StreamOf(kernel.output));
    ChooseBlocks(kernel);

    std::vector<Stream> tiled = streams;
    for (Stream& stream : tiled) {
      stream.strides = {stream.stride(m_axis), stream.stride(m_axis + 1)};
      column_steps_.push_back(stream.strides[1] * stream.unit());
    }
    tiled.insert(tiled.end() - 1, {DType::kF32, {kPassColumns, 1}});
    STRIDA_ASSIGN_OR_RETURN(
        epilogue_, TileProgram::Compile(kernel.epilogue.program, tiled,
                                        {0, 1, block_rows_, kPassColumns},
                                        context_.routines()));

    if (IsCopy(kernel.epilogue.program) && kernel.epilogue.inputs.empty() &&
        kernel.output.strides[m_axis + 1] == 1) {
      output_pitch_ = kernel.output.strides[m_axis];
    }

    streams.insert(streams.begin(), StreamOf(kernel.a));
    a_pitch_ = kernel.a.strides[m_axis];
    a_depth_stride_ = kernel.a.strides[m_axis + 1];
    streams[0].strides[m_axis + 1] = 0;
    for (int axis = 0; axis < m_axis; ++axis) {
      grid_.AddAxis(streams, axis, kernel.batch[axis]);
    }
    rows_ = grid_.AddAxis(streams, m_axis, kernel.m, block_rows_);
    columns_ = grid_.AddAxis(streams, m_axis + 1, kernel.n, block_columns_);

    ScratchLayout layout;
    layout.Add(epilogue_->scratch_bytes());
    const int64_t rows = RoundUp(block_rows_, streams_rows_ ? 1 : kTileRows);
    staged_ = layout.Add(rows * StagedRowBytes());
    line_ = layout.Add(rounds_ ? units_ * kUnit * 4 : 0);
    sums_ = layout.Add(rows * kPassColumns * 4);
    unpacked_ = layout.Add(streams_rows_ ? 0 : kUnpackedBytes);
    job_.items = grid_.size();
    job_.scratch_bytes = layout.size();
    return absl::OkStatus();
  }

  absl::Status Run(Bindings operands, Scalars scalars) const override {
    const Matrix b = MatrixAt(operands.subspan(1));
    Addresses origin = AddressesOf(operands.subspan(described_.num_parts()));
    origin[0] = AddressOfBinding(operands[0]);
    return context_.Run(
        job_, [&](int64_t begin, int64_t end, std::byte* scratch) {
          TileProgram::Runner epilogue(*epilogue_, scalars, scratch);
          Grid::Cursor at(grid_, origin, begin);
          FetchStart(b, at.start(columns_) / kPanel);
          for (int64_t item = begin; item < end; ++item) {
            if (item != begin) at.Next();
            if (item == begin || at.start(columns_) == 0) {
              Stage(b, at.addresses()[0], at.length(rows_), scratch);
            }
            RunBlock(b, at, epilogue, scratch);
          }
        });
  }

 private:
  // A row of floats is followed by the sums of its half units.
  int64_t FloatPitch() const { return RoundUp(units_ * (kUnit + 2), 16) | 16; }
  int64_t StagedRowBytes() const {
    return rounds_ ? units_ * int64_t{sizeof(RoundedUnit)} : FloatPitch() * 4;
  }

  // Of the cuts that give each thread about as many blocks, the one that
  // repeats the least staging and reading.
  void ChooseBlocks(const backend::MatMulKernel& kernel) {
    const auto cost = [&](int64_t rows, int64_t columns) {
      const auto m = static_cast<double>(rows);
      const auto n = static_cast<double>(columns);
      return static_cast<double>(k_) *
             (m * n * (rounds_ ? kRoundedMultiply : kFloatMultiply) +
              n * described_.format.bits * kReadBit + m * kStage);
    };
    const int64_t batch = Shape(kernel.batch).num_elements();
    job_.nanoseconds = static_cast<double>(batch) * cost(kernel.m, kernel.n);
    const int64_t threads = context_.ThreadsFor(job_.nanoseconds);
    if (streams_rows_) {
      const int64_t blocks =
          RoundUp(CeilDiv(kernel.n, 4 * kPassColumns), threads);
      block_rows_ = kernel.m;
      block_columns_ = RoundUp(CeilDiv(kernel.n, blocks), kPanel);
      return;
    }
    const int64_t fewest =
        CeilDiv(kernel.m, std::clamp(kStagedBytes / StagedRowBytes(),
                                     kMinBlockRows, kMaxBlockRows));
    double least = std::numeric_limits<double>::infinity();
    for (int64_t i = 0; i < 2 * threads; i += 1 + i / 16) {
      const int64_t rows =
          std::min(kernel.m, RoundUp(CeilDiv(kernel.m, fewest + i), kTileRows));
      for (int64_t j = 1; j <= 2 * threads; j += 1 + j / 16) {
        const int64_t columns = std::min(
            kernel.n, RoundUp(CeilDiv(kernel.n, j), rounds_ ? kStrip : 64));
        const int64_t blocks =
            batch * CeilDiv(kernel.m, rows) * CeilDiv(kernel.n, columns);
        const double time =
            static_cast<double>(CeilDiv(blocks, threads)) * cost(rows, columns);
        if (time >= least) continue;
        least = time;
        block_rows_ = rows;
        block_columns_ = columns;
      }
    }
  }

  Matrix MatrixAt(Bindings parts) const {
    Matrix b{.format = described_.format,
             .scale_dtype = described_.scale_dtype,
             .panels = panels_,
             .units = units_,
             .blocks = described_.Blocks(k_),
             .groups = described_.Groups(k_)};
    const backend::Binding* next = parts.data();
    const auto take = [&]<typename T>(const T*& part, bool is_present) {
      if (is_present) part = reinterpret_cast<const T*>(Data(*next++));
    };
    take(b.codes, true);
    take(b.scales, true);
    take(b.zero_points, described_.has_zero_points);
    take(b.offsets, described_.has_offsets);
    take(b.scale_factors, b.format.group > 1);
    take(b.offset_factors, b.format.group > 1 && described_.has_offsets);
    return b;
  }

  // What the loops would have asked for, had they started earlier.
  static void FetchStart(const Matrix& b, int64_t panel) {
    const std::byte* scales =
        b.scales + panel * b.groups * kPanel * SizeOf(b.scale_dtype);
    const uint32_t* codes = b.codes + panel * b.units * b.format.bits * kPanel;
    for (int64_t at = 0; at < kCodesAhead; at += kCacheLine) {
      if (at < kParametersAhead) Fetch(scales, at);
      Fetch(codes, at);
    }
  }

  // One row of `a`, padded with zeros to whole units.
  void CopyRow(const float* from, float* to) const {
    copy_({to, k_, 1}, {from, k_, a_depth_stride_}, 1, k_);
    std::fill(to + k_, to + units_ * kUnit, 0.0F);
  }

  void Stage(const Matrix& b, Address a, int64_t rows,
             std::byte* scratch) const {
    std::byte* to = scratch + staged_;
    for (int64_t row = 0; row < rows; ++row, to += StagedRowBytes()) {
      const float* from = At<float>(a) + row * a_pitch_;
      if (rounds_) {
        if (a_depth_stride_ != 1 || k_ % kUnit != 0) {
          auto* line = reinterpret_cast<float*>(scratch + line_);
          CopyRow(from, line);
          from = line;
        }
        round_(b, from, reinterpret_cast<RoundedUnit*>(to));
        continue;
      }
      auto* floats = reinterpret_cast<float*>(to);
      CopyRow(from, floats);
      if (!streams_rows_ || b.offsets == nullptr) continue;
      for (int64_t half = 0; half < 2 * units_; ++half) {
        const float* first = floats + half * kUnit / 2;
        floats[units_ * kUnit + half] =
            std::accumulate(first, first + kUnit / 2, 0.0F);
      }
    }
    if (rounds_ && !streams_rows_) {
      std::fill_n(to, (RoundUp(rows, kTileRows) - rows) * StagedRowBytes(),
                  std::byte{0});
    }
  }

  // Decodes a little of the matrix at a time, for the product of floats.
  void MultiplyFloats(const Matrix& b, const float* a, int64_t rows,
                      const Columns& out, float* decoded) const {
    const int64_t width = std::lcm(gemm_.panel_width, kPanel);
    for (int64_t column = 0; column < out.panels * kPanel; column += width) {
      for (int64_t unit = 0; unit < units_; unit += kDecodedUnits) {
        const int64_t units = std::min(kDecodedUnits, units_ - unit);
        for (int64_t at = 0; at < width; at += kPanel) {
          const int64_t panel = out.first_panel + (column + at) / kPanel;
          loops_.decode(b, std::min(panel, panels_ - 1), unit, units,
                        decoded + at, width);
        }
        gemm_.multiply({.m = rows,
                        .n = std::min(width, out.panels * kPanel - column),
                        .k = std::min(units * kUnit, k_ - unit * kUnit),
                        .a = a + unit * kUnit,
                        .a_pitch = FloatPitch(),
                        .b = decoded,
                        .b_pitch = width,
                        .b_panel_stride = gemm_.panel_width,
                        .c = out.sums + column,
                        .c_pitch = out.pitch,
                        .accumulate = unit != 0});
      }
    }
  }

  void Multiply(const Matrix& b, int64_t rows, Columns out,
                std::byte* scratch) const {
    const auto* rounded = reinterpret_cast<RoundedUnit*>(scratch + staged_);
    const auto* floats = reinterpret_cast<float*>(scratch + staged_);
    if (streams_rows_) {
      for (int64_t row = 0; row < rows; ++row, out.sums += out.pitch) {
        if (rounds_) {
          loops_.by_rounded(b, rounded + row * units_, out);
        } else {
          const float* a = floats + row * FloatPitch();
          loops_.by_floats(b, a, a + units_ * kUnit, out);
        }
      }
    } else if (rounds_) {
      loops_.multiply(b, rounded, rows, out, scratch + unpacked_);
    } else {
      MultiplyFloats(b, floats, rows, out,
                     reinterpret_cast<float*>(scratch + unpacked_));
    }
  }

  void RunBlock(const Matrix& b, const Grid::Cursor& at,
                TileProgram::Runner& epilogue, std::byte* scratch) const {
    auto* sums = reinterpret_cast<float*>(scratch + sums_);
    const int64_t rows = at.length(rows_);
    for (int64_t done = 0; done < at.length(columns_); done += kPassColumns) {
      const int64_t columns =
          std::min(kPassColumns, at.length(columns_) - done);
      Columns out{(at.start(columns_) + done) / kPanel,
                  CeilDiv(columns, kPanel), sums, kPassColumns};
      const bool is_whole =
          streams_rows_ || !rounds_
              ? columns % kPanel == 0
              : columns % kStrip == 0 && rows % kTileRows == 0;
      if (output_pitch_ && is_whole) {
        out.sums = At<float>(at.addresses().back()) + done;
        out.pitch = *output_pitch_;
        Multiply(b, rows, out, scratch);
        continue;
      }
      Multiply(b, rows, out, scratch);
      Addresses operands;
      for (size_t i = 0; i < column_steps_.size(); ++i) {
        if (i + 1 == column_steps_.size()) operands.push_back(AddressOf(sums));
        operands.push_back(at.addresses()[i + 1] + done * column_steps_[i]);
      }
      epilogue.Run(operands.data(), rows, columns);
    }
  }

  Context& context_;
  const GemmRoutines& gemm_;
  const CopyTile copy_;
  const decltype(Loops::round) round_;
  const backend::QuantizedMatrix described_;
  const FormatLoops loops_;
  const int64_t k_, units_, panels_;
  const bool rounds_;
  // Whether each row goes by itself, and unpacks the matrix in registers.
  const bool streams_rows_;
  int64_t a_pitch_ = 0, a_depth_stride_ = 0;
  int64_t block_rows_ = 0, block_columns_ = 0;
  std::optional<TileProgram> epilogue_;
  Dims column_steps_;  // Of the Address of its inputs and its output.
  // Set if the sums are the output, so that whole tiles can go straight there.
  std::optional<int64_t> output_pitch_;
  Grid grid_;
  int rows_ = 0, columns_ = 0;  // Axes of the grid.
  int64_t staged_ = 0, line_ = 0, sums_ = 0, unpacked_ = 0;  // In scratch.
  Job job_{};
};

}  // namespace
}  // namespace quantized

bool HasQuantizedProducts(const Routines& routines) {
  return quantized::LoopsFor(routines.targets).of != nullptr;
}

KernelOr PrepareQuantizedProduct(const backend::MatMulKernel& kernel,
                                 Context& context) {
  auto product = std::make_unique<quantized::QuantizedProduct>(kernel, context);
  STRIDA_RETURN_IF_ERROR(product->Plan(kernel));
  return product;
}

}  // namespace strida::internal::cpu
