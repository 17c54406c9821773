#include "strida/device/cpu/kernels/product.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "strida/device/cpu/kernels/grid.h"
#include "strida/device/cpu/kernels/kernels.h"
#include "strida/device/cpu/kernels/packer.h"
#include "strida/device/cpu/kernels/tile_program.h"
#include "strida/device/cpu/kernels/zero_points.h"
#include "strida/device/cpu/runtime/context.h"
#include "strida/device/cpu/runtime/memory.h"
#include "strida/device/cpu/simd/narrow_gemm.h"
#include "strida/device/cpu/simd/routines.h"
#include "strida/tensor/backend/kernel.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/os/caches.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/core/status_macros.h"

namespace strida::internal::cpu {
namespace {

constexpr int64_t kMaxBlockColumns = 2048;
constexpr int64_t kSumsBytes = 512 << 10;
constexpr int64_t kStripRows = 8 * kGemmTileRows;
// With fewer rows, a second reading of `b` for its sums would show.
constexpr int64_t kJoinedRows = 4 * kGemmTileRows;
// A dot product takes several columns at a time, but needs no whole panels.
constexpr int64_t kDotColumns = 16;

// Rough costs for each byte of a multiply-add, and of reading an operand.
constexpr double kMultiplyNanoseconds = 0.0055;
constexpr double kReadNanoseconds = 0.03;
constexpr double kBlockNanoseconds = 60;

// A packed block of `b` takes half of L2, or shares that half with the next.
int64_t PackedBytes(bool fetches_next) {
  static const int64_t kCacheBytes = os::CacheSize(2);
  return std::clamp<int64_t>(kCacheBytes / (fetches_next ? 4 : 2), 256 << 10,
                             512 << 10);
}

}  // namespace

Product::Product(DType a, DType b, const NarrowGemm* narrow, Context& context)
    : context_(context),
      narrow_(narrow),
      a_packer_(narrow != nullptr
                    ? Packer(a, narrow->a, *narrow, context.routines())
                    : Packer(a, context.routines())),
      packer_(narrow != nullptr ? Packer(b, b, *narrow, context.routines())
                                : Packer(b, context.routines())),
      sum_dtype_(SizeOf(b) == 1 ? DType::kI32 : ComputeDType(b)),
      sum_size_(SizeOf(sum_dtype_)) {}

Product::Right Product::Panels(const std::byte* data, int64_t k,
                               Runs upcoming) const {
  const int64_t width = packer_.gemm().panel_width;
  return {data, width, packer_.PanelElements(k, width), nullptr, upcoming};
}

ZeroPoints::Options Product::DescribeZeroPoints() const {
  const int m_axis = static_cast<int>(problem_.batch.size());
  ZeroPoints::Options options;
  if (problem_.has_a_zero)
    options.a_stride = problem_.streams[2].stride(m_axis);
  if (problem_.has_b_zero) {
    options.b_stride = problem_.streams[inputs_ - 1].stride(m_axis + 1);
  }
  if (a_packer_.size() == 1 && a_packer_.widens()) {
    options.a_shift = a_packer_.dtype() == DType::kU8 ? 128 : -128;
  }
  options.joins_ones = options.sums_columns() && problem_.m < kJoinedRows;
  return options;
}

// Tries the ways to cut the output that are near the fewest blocks, for the one
// whose slowest thread ends first.
void Product::ChooseBlocks(const Problem& problem) {
  const int64_t size = packer_.size();
  const auto a_size = static_cast<double>(a_packer_.size());
  const int64_t batch = Shape(problem.batch).num_elements();
  const auto cost = [&](int64_t rows, int64_t columns) {
    const auto m = static_cast<double>(rows);
    const auto n = static_cast<double>(columns);
    return kBlockNanoseconds +
           static_cast<double>(problem.k) *
               (a_size * m * (n * kMultiplyNanoseconds + kReadNanoseconds / 2) +
                static_cast<double>(size) * n * kReadNanoseconds);
  };
  job_.nanoseconds = static_cast<double>(batch) * cost(problem.m, problem.n);
  const int64_t threads = context_.ThreadsFor(job_.nanoseconds);
  const int64_t width =
      problem.uses_dot ? kDotColumns : packer_.gemm().panel_width;
  const int64_t max_columns =
      problem.packs_b ? std::clamp(PackedBytes(problem.fetches_b) / size /
                                       depth_step_ / width * width,
                                   width, kMaxBlockColumns)
                      : kMaxBlockColumns;
  const int64_t max_rows =
      sums_in_output_ || depth_step_ == problem.k
          ? problem.m
          : kSumsBytes / sum_size_ / std::min(max_columns, problem.n);
  // Threads differ in speed, so the last ends a part of a block late.
  const double lag = threads > 1 && problem.b_lies_ready &&
                             narrow_ != nullptr && problem.m > kStripRows
                         ? 0.25
                         : 0;
  double least = std::numeric_limits<double>::infinity();
  for (int64_t i = 0; i < 2 * threads; i += 1 + i / 16) {
    const int64_t columns = std::min(
        problem.n,
        RoundUp(CeilDiv(problem.n, CeilDiv(problem.n, max_columns) + i),
                width));
    for (int64_t j = 0; j < 2 * threads; j += 1 + j / 16) {
      const int64_t rows =
          std::min(problem.m,
                   RoundUp(CeilDiv(problem.m, CeilDiv(problem.m, max_rows) + j),
                           kGemmTileRows));
      const int64_t blocks =
          batch * CeilDiv(problem.m, rows) * CeilDiv(problem.n, columns);
      const double time =
          (static_cast<double>(CeilDiv(blocks, threads)) + lag) *
          cost(rows, columns);
      if (time >= least) continue;
      least = time;
      block_rows_ = rows;
      block_columns_ = columns;
    }
  }
}

absl::Status Product::PlanEpilogue(const Problem& problem,
                                   const backend::Epilogue& epilogue) {
  const int m_axis = static_cast<int>(problem.batch.size());
  const Stream& output = problem.streams[output_];
  sums_pitch_ = sums_in_output_ ? output.stride(m_axis) : block_columns_;
  if (sums_in_output_ && IsCopy(epilogue.program) && epilogue.inputs.empty()) {
    return absl::OkStatus();
  }
  std::vector<Stream> streams(problem.streams.begin() + inputs_,
                              problem.streams.begin() + output_ + 1);
  for (Stream& stream : streams) {
    stream.strides = {stream.stride(m_axis), stream.stride(m_axis + 1)};
  }
  streams.insert(streams.end() - 1, {sum_dtype_, {sums_pitch_, 1}});
  strip_rows_ = std::min(strip_rows_, kStripRows);
  STRIDA_ASSIGN_OR_RETURN(
      epilogue_, TileProgram::Compile(epilogue.program, streams,
                                      {0, 1, strip_rows_, block_columns_},
                                      context_.routines()));
  return absl::OkStatus();
}

absl::Status Product::Plan(const Problem& problem,
                           const backend::Epilogue& epilogue) {
  problem_ = problem;
  inputs_ = 2 + (problem.has_a_zero ? 1 : 0) + (problem.has_b_zero ? 1 : 0);
  output_ = inputs_ + epilogue.inputs.size();
  const int m_axis = static_cast<int>(problem.batch.size());
  const Stream& output = problem.streams[output_];
  depth_step_ = Packer::DepthStep(problem.k, problem.max_depth);
  const ZeroPoints::Options zeros = DescribeZeroPoints();
  stages_a_ = !a_packer_.IsReady(problem.k == 1 ? 1 : problem.a_depth_stride) ||
              (!problem.uses_dot && problem.k % packer_.run() != 0) ||
              zeros.joins_ones;
  sums_in_output_ = output.dtype == sum_dtype_ &&
                    (problem.n == 1 || output.stride(m_axis + 1) == 1) &&
                    !epilogue.in_place && !zeros.joins_ones;
  ChooseBlocks(problem);
  if (zeros.sums_columns() || zeros.b_stride) {
    zero_points_.emplace(
        zeros,
        ZeroPoints::Blocks{block_rows_, block_columns_, problem.k, depth_step_,
                           problem.uses_dot},
        *narrow_, context_.routines());
  }
  strip_rows_ = stages_a_ || zero_points_ ? std::min(block_rows_, kStripRows)
                                          : block_rows_;
  STRIDA_RETURN_IF_ERROR(PlanEpilogue(problem, epilogue));

  for (int axis = 0; axis < m_axis; ++axis) {
    grid_.AddAxis(problem.streams, axis, problem.batch[axis]);
  }
  rows_ = grid_.AddAxis(problem.streams, m_axis, problem.m, block_rows_);
  columns_ =
      grid_.AddAxis(problem.streams, m_axis + 1, problem.n, block_columns_);
  for (const Stream& stream : problem.streams) {
    row_strides_.push_back(stream.stride(m_axis) * stream.unit());
  }

  ScratchLayout layout;
  if (epilogue_) layout.Add(epilogue_->scratch_bytes());
  const int64_t pitch = packer_.Pitch(depth_step_);
  b_scratch_ = layout.Add(packer_.ScratchBytes(
      packer_.PanelElements(pitch, problem.packs_b ? block_columns_ : 1)));
  const int64_t spare_rows = zeros.joins_ones ? 1 : 0;
  if (stages_a_) {
    a_scratch_ = layout.Add(a_packer_.ScratchBytes(
        (strip_rows_ + spare_rows) * a_packer_.Pitch(depth_step_)));
  }
  if (!sums_in_output_) {
    const int64_t rows = depth_step_ == problem.k ? strip_rows_ : block_rows_;
    sums_scratch_ = layout.Add((rows + spare_rows) * sums_pitch_ * sum_size_);
  }
  if (zero_points_) zeros_scratch_ = layout.Add(zero_points_->scratch_bytes());
  job_.items = grid_.size();
  job_.scratch_bytes = layout.size();
  return absl::OkStatus();
}

absl::Status Product::Run(Bindings operands, Scalars scalars) const {
  Addresses origin = AddressesOf(operands);
  origin.resize(problem_.streams.size());
  if (problem_.b_is_bound_first) {
    std::swap(origin[0], origin[1]);
    std::reverse(origin.begin() + 2, origin.begin() + inputs_);
  }
  return context_.Run(
      job_, [&](int64_t begin, int64_t end, std::byte* scratch) {
        std::optional<TileProgram::Runner> epilogue;
        if (epilogue_) epilogue.emplace(*epilogue_, scalars, scratch);
        for (Grid::Cursor at(grid_, origin, begin);; at.Next()) {
          RunBlock(at, epilogue, scratch);
          if (++begin == end) break;
        }
      });
}

void Product::Multiply(GemmBlock block, const Right& right) const {
  const GemmRoutines& gemm = packer_.gemm();
  if (right.last_panel == nullptr) {
    (problem_.uses_dot ? gemm.dot : gemm.multiply)(block);
    return;
  }
  const int64_t rest = block.n % gemm.panel_width;
  block.n -= rest;
  if (block.n != 0) gemm.multiply(block);
  block.c = static_cast<std::byte*>(block.c) + block.n * sum_size_;
  block.n = rest;
  block.b = right.last_panel;
  block.b_pitch = gemm.panel_width;
  gemm.multiply(block);
}

void Product::RunBlock(const Grid::Cursor& at,
                       std::optional<TileProgram::Runner>& epilogue,
                       std::byte* scratch) const {
  const Address* corner = at.addresses().data();
  const int64_t rows = at.length(rows_);
  const int64_t columns = at.length(columns_);
  const int64_t a_pitch = problem_.streams[0].strides[problem_.batch.size()];
  std::byte* sums =
      sums_in_output_ ? At(corner[output_]) : scratch + sums_scratch_;
  // With one pass, every strip's sums can use the same scratch.
  const int64_t sums_stride =
      sums_in_output_ || depth_step_ < problem_.k ? sums_pitch_ * sum_size_ : 0;
  for (int64_t depth = 0; depth < problem_.k; depth += depth_step_) {
    const int64_t k = std::min(depth_step_, problem_.k - depth);
    const Right right = LoadRight(
        {corner, depth, at.start(columns_), k, columns, scratch + b_scratch_});
    for (int64_t row = 0; row < rows; row += strip_rows_) {
      const Address a =
          corner[0] + row * row_strides_[0] +
          depth * problem_.a_depth_stride * a_packer_.source_size();
      GemmBlock block{.m = std::min(strip_rows_, rows - row),
                      .n = columns,
                      .k = k,
                      .a = At(a),
                      .a_pitch = a_pitch,
                      .b = right.data,
                      .b_pitch = right.pitch,
                      .b_panel_stride = right.panel_stride,
                      .c = sums + row * sums_stride,
                      .c_pitch = sums_pitch_,
                      .accumulate = depth != 0};
      if (stages_a_) {
        a_packer_.Stage({a, a_pitch, problem_.a_depth_stride}, block.m, k,
                        scratch + a_scratch_);
        block.a = scratch + a_scratch_;
        block.a_pitch = a_packer_.Pitch(k);
      }
      if (const Runs& runs = right.upcoming; runs.count != 0) {
        const int64_t done = runs.count * row / rows;
        block.upcoming = {runs.first + done * runs.pitch, runs.pitch,
                          runs.count * (row + block.m) / rows - done,
                          runs.length};
      }
      if (zero_points_) {
        zero_points_->Multiply(block, row, depth, corner + 2,
                               scratch + zeros_scratch_);
      } else {
        Multiply(block, right);
      }
      if (!epilogue || depth + k < problem_.k) continue;
      Addresses operands;
      for (size_t i = inputs_; i <= output_; ++i) {
        if (i == output_) operands.push_back(AddressOf(block.c));
        operands.push_back(corner[i] + row * row_strides_[i]);
      }
      epilogue->Run(operands.data(), block.m, columns);
    }
  }
}

}  // namespace strida::internal::cpu
