// Attention a block of queries at a time, with a running softmax over blocks of
// keys, so that the scores never leave the cache.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>
#include <memory>
#include <optional>
#include <vector>

#include "absl/status/status.h"
#include "strida/device/cpu/kernels/grid.h"
#include "strida/device/cpu/kernels/kernels.h"
#include "strida/device/cpu/kernels/packer.h"
#include "strida/device/cpu/kernels/tile_program.h"
#include "strida/device/cpu/runtime/context.h"
#include "strida/device/cpu/runtime/memory.h"
#include "strida/device/cpu/simd/few_queries.h"
#include "strida/device/cpu/simd/routines.h"
#include "strida/tensor/backend/kernel.h"
#include "strida/tensor/backend/program.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/scalar.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/core/status_macros.h"

namespace strida::internal::cpu {
namespace {

using backend::AttentionKernel;
using backend::Op;

constexpr int64_t kMaxQueries = 192;
constexpr int64_t kMaxKeys = 256;
constexpr int64_t kStripRows = 4 * kGemmTileRows;
// Up to so many queries read keys and values without packing them.
constexpr int64_t kFewQueries = 8;
// Few heads of those would leave threads idle, so their keys are cut into
// segments, by their number alone.
constexpr int64_t kFewHeads = 64;
constexpr int64_t kMaxSegments = 8;

int64_t SegmentsFor(int64_t keys) {
  return keys < 128 ? 1 : keys < 512 ? 2 : keys < 2048 ? 4 : kMaxSegments;
}

// What some of the keys give a block of queries.
struct Partial {
  double* maxima;
  double* sums;
  std::byte* weighted;
};

class Attention final : public CpuKernel {
 public:
  Attention(const AttentionKernel& kernel, Context& context)
      : kernel_(kernel),
        context_(context),
        packer_(kernel.query.dtype, context.routines()),
        cache_packer_(kernel.key.dtype, context.routines()),
        few_(FewQueryRoutinesFor(kernel.key.dtype, context.routines())),
        wide_(ComputeDType(kernel.query.dtype)),
        row_axis_(static_cast<int>(kernel.batch.size())),
        keys_(std::min(kernel.keys, kMaxKeys)),
        queries_(std::min(kernel.queries,
                          RoundUp(CeilDiv(kernel.queries,
                                          CeilDiv(kernel.queries, kMaxQueries)),
                                  kGemmTileRows))),
        scores_pitch_(packer_.Pitch(keys_)) {}

  absl::Status Plan() {
    STRIDA_RETURN_IF_ERROR(PlanPrograms());
    std::vector<Stream> streams = {StreamOf(kernel_.query),
                                   StreamOf(kernel_.key),
                                   StreamOf(kernel_.value)};
    streams[1].strides[row_axis_] = streams[2].strides[row_axis_] = 0;
    if (kernel_.mask) streams.push_back(StreamOf(*kernel_.mask));
    first_range_ = streams.size();
    for (const auto* range : {&kernel_.key_length, &kernel_.causal_offset}) {
      if (!*range) continue;
      streams.push_back(StreamOf(**range));
      streams.back().strides.push_back(0);
    }
    streams.push_back(StreamOf(kernel_.output));
    for (int axis = 0; axis < row_axis_; ++axis) {
      grid_.AddAxis(streams, axis, kernel_.batch[axis]);
    }
    grid_.AddAxis(streams, row_axis_, kernel_.queries, queries_);

    ScratchLayout layout;
    const auto add = [&](int64_t elements) {
      return layout.Add(packer_.ScratchBytes(elements));
    };
    layout.Add(finish_->scratch_bytes());
    mask_scratch_ = layout.Add(mask_ ? mask_->scratch_bytes() : 0);
    query_scratch_ = add(queries_ * packer_.Pitch(kernel_.key_size));
    const auto add_panels = [&](int64_t rows, int64_t columns) {
      return layout.Add(cache_packer_.ScratchBytes(
          cache_packer_.PanelElements(rows, columns)));
    };
    key_scratch_ = add_panels(kernel_.key_size, keys_);
    value_scratch_ = add_panels(keys_, kernel_.value_size);
    scores_scratch_ = add(kStripRows * scores_pitch_);
    weighted_scratch_ = add(queries_ * kernel_.value_size);
    job_ = {grid_.size(),
            0.03 * static_cast<double>(Shape(kernel_.batch).num_elements()) *
                static_cast<double>(kernel_.queries + 8) *
                static_cast<double>(kernel_.keys) *
                static_cast<double>(kernel_.key_size + kernel_.value_size + 16),
            layout.size()};
    return absl::OkStatus();
  }

  absl::Status Run(Bindings operands, Scalars /*scalars*/) const override {
    const Addresses origin = AddressesOf(operands);
    // The first length is a fair guess at the others.
    Job job = job_;
    job.nanoseconds *= static_cast<double>(RangeAt(origin.data()).length) /
                       static_cast<double>(kernel_.keys);
    if (kernel_.queries <= kFewQueries && grid_.size() < kFewHeads &&
        wide_ == DType::kF32 && SegmentsFor(kernel_.keys) > 1) {
      return RunInSegments(origin, job);
    }
    return context_.Run(
        job, [&](int64_t begin, int64_t end, std::byte* scratch) {
          double maxima[kMaxQueries];
          double sums[kMaxQueries];
          const Partial whole = {maxima, sums, scratch + weighted_scratch_};
          for (Grid::Cursor at(grid_, origin, begin); begin < end;
               ++begin, at.Next()) {
            Attend(at, 0, kernel_.keys, whole, scratch);
            Finish(at, whole, scratch);
          }
        });
  }

 private:
  struct KeyRange {
    int64_t length;
    int64_t offset;
  };

  KeyRange RangeAt(const Address* operands) const {
    const Address* next = operands + first_range_;
    const auto read = [&] {
      return *reinterpret_cast<const int32_t*>(At(*next++));
    };
    return {kernel_.key_length ? read() : kernel_.keys,
            kernel_.causal_offset ? read() : 0};
  }

  Stream MatrixOf(const backend::Operand& operand) const {
    return {operand.dtype,
            {operand.strides[row_axis_], operand.strides[row_axis_ + 1]}};
  }

  // The part of an operand from `row` and `column` on.
  Packer::Matrix Part(const backend::Operand& operand, Address origin,
                      int64_t row, int64_t column = 0) const {
    const int64_t* strides = &operand.strides[row_axis_];
    return {origin + (row * strides[0] + column * strides[1]) *
                         SizeOf(operand.dtype),
            strides[0], strides[1]};
  }

  absl::Status PlanPrograms() {
    const backend::Program divide = {{{Op::kInput, wide_, {}, 0},
                                      {Op::kInput, DType::kF64, {}, 1},
                                      {Op::kCast, wide_, {1}},
                                      {Op::kDivide, wide_, {0, 2}},
                                      {Op::kCast, kernel_.output.dtype, {3}}},
                                     {4}};
    STRIDA_ASSIGN_OR_RETURN(
        finish_, TileProgram::Compile(divide,
                                      {{wide_, {kernel_.value_size, 1}},
                                       {DType::kF64, {1, 0}},
                                       MatrixOf(kernel_.output)},
                                      {0, 1, queries_, kernel_.value_size},
                                      context_.routines()));
    if (!kernel_.mask) return absl::OkStatus();
    backend::Program add_mask = {
        {{Op::kInput, wide_, {}, 0},
         {Op::kInput, kernel_.mask->dtype, {}, 1},
         {Op::kCast, wide_, {1}},
         {Op::kLiteral, wide_, {}, Scalar(kernel_.scale).BitsAs(wide_)},
         {Op::kMultiply, wide_, {0, 3}},
         {Op::kAdd, wide_, {4, 2}}},
        {5}};
    if (kernel_.lowest_replaces) {
      const Scalar lowest = LowestFinite(kernel_.mask->dtype);
      add_mask.instructions.insert(
          add_mask.instructions.end(),
          {{Op::kLiteral, wide_, {}, lowest.BitsAs(wide_)},
           {Op::kLessEqual, DType::kBool, {2, 6}},
           {Op::kSelect, wide_, {7, 2, 5}}});
      add_mask.results = {8};
    }
    const Stream scores = {wide_, {scores_pitch_, 1}};
    STRIDA_ASSIGN_OR_RETURN(
        mask_, TileProgram::Compile(
                   add_mask, {scores, MatrixOf(*kernel_.mask), scores},
                   {0, 1, std::min(kStripRows, queries_), keys_},
                   context_.routines()));
    return absl::OkStatus();
  }

  // Points `block` at `b`, which is packed unless few rows would use it.
  // Returns the routine that multiplies by it.
  auto SetRight(const Packer::Matrix& b, int64_t queries, std::byte* scratch,
                GemmBlock& block) const {
    const GemmRoutines& gemm = packer_.gemm();
    const bool few = queries <= kFewQueries;
    block.b = At(b.data);
    if (few && cache_packer_.IsReady(b.row_stride)) {
      block.b_pitch = b.column_stride;
      return gemm.dot;
    }
    if (few && cache_packer_.IsReady(b.column_stride) &&
        block.n % gemm.panel_width == 0) {
      block.b_pitch = b.row_stride;
      block.b_panel_stride = gemm.panel_width;
      return gemm.multiply;
    }
    cache_packer_.Pack(b, block.k, block.n, scratch);
    block.b = scratch;
    block.b_pitch = gemm.panel_width;
    block.b_panel_stride = block.k * gemm.panel_width;
    return gemm.multiply;
  }

  bool SuitsFewQueryRoutines(int64_t queries, const Packer::Matrix& rows,
                             int64_t length) const {
    return few_.score != nullptr && queries <= kFewQueries &&
           rows.column_stride == 1 && length % few_.lanes == 0;
  }

  // As SetRight. The `values` of these keys may be fetched meanwhile.
  auto SetKeys(const Packer::Matrix& keys, const Packer::Matrix& values,
               int64_t queries, std::byte* scratch, GemmBlock& block) const {
    if (!SuitsFewQueryRoutines(queries, keys, kernel_.key_size)) {
      return SetRight({keys.data, keys.column_stride, keys.row_stride}, queries,
                      scratch, block);
    }
    block.b = At(keys.data);
    block.b_pitch = keys.row_stride;
    if (values.column_stride == 1) {
      const int64_t size = cache_packer_.source_size();
      block.upcoming = {static_cast<uintptr_t>(values.data),
                        values.row_stride * size, block.n,
                        kernel_.value_size * size};
    }
    return few_.score;
  }

  auto SetValues(const Packer::Matrix& values, int64_t queries,
                 std::byte* scratch, GemmBlock& block) const {
    if (!SuitsFewQueryRoutines(queries, values, kernel_.value_size)) {
      return SetRight(values, queries, scratch, block);
    }
    block.b = At(values.data);
    block.b_pitch = values.row_stride;
    return few_.weigh;
  }

  // Each head has kMaxSegments items, over which its segments are spread.
  absl::Status RunInSegments(const Addresses& origin, Job job) const {
    const int64_t bytes =
        RoundUp(queries_ * (2 * 8 + kernel_.value_size * 4), kCacheLine);
    job.items = grid_.size() * kMaxSegments;
    const int64_t all_bytes = job.items * bytes + finish_->scratch_bytes();
    const Scratch partials(all_bytes, context_.memory());
    if (partials.data() == nullptr) return OutOfMemory(all_bytes);
    const auto partial = [&](int64_t item) -> Partial {
      std::byte* data = partials.data() + item * bytes;
      auto* maxima = reinterpret_cast<double*>(data);
      return {maxima, maxima + queries_, data + queries_ * 2 * 8};
    };
    STRIDA_RETURN_IF_ERROR(context_.Run(job, [&](int64_t item, int64_t end,
                                                 std::byte* scratch) {
      for (Grid::Cursor at(grid_, origin, item / kMaxSegments); item < end;) {
        const int64_t keys = RangeAt(at.addresses().data()).length;
        const int64_t step = kMaxSegments / SegmentsFor(keys);
        if (const int64_t i = item % kMaxSegments; i % step == 0) {
          Attend(at, keys * i / kMaxSegments, keys * (i + step) / kMaxSegments,
                 partial(item), scratch);
        }
        if (++item % kMaxSegments == 0) at.Next();
      }
    }));
    Grid::Cursor at(grid_, origin, 0);
    for (int64_t item = 0; item < job.items; item += kMaxSegments, at.Next()) {
      const int64_t step =
          kMaxSegments / SegmentsFor(RangeAt(at.addresses().data()).length);
      for (int64_t i = step; i < kMaxSegments; i += step) {
        Merge(partial(item), partial(item + i));
      }
      Finish(at, partial(item), partials.data() + job.items * bytes);
    }
    return absl::OkStatus();
  }

  void Merge(const Partial& into, const Partial& other) const {
    const int64_t width = kernel_.value_size;
    for (int64_t i = 0; i < queries_; ++i) {
      const double largest = std::max(into.maxima[i], other.maxima[i]);
      const auto decay = [&](double maximum) {
        return maximum == largest
                   ? 1.0F
                   : std::exp(static_cast<float>(maximum - largest));
      };
      const float own = decay(into.maxima[i]);
      const float theirs = decay(other.maxima[i]);
      into.maxima[i] = largest;
      into.sums[i] = own * into.sums[i] + theirs * other.sums[i];
      float* to = reinterpret_cast<float*>(into.weighted) + i * width;
      const float* from = reinterpret_cast<float*>(other.weighted) + i * width;
      for (int64_t j = 0; j < width; ++j)
        to[j] = own * to[j] + theirs * from[j];
    }
  }

  // Sets `out` to what the keys from `begin` to `end` give.
  void Attend(const Grid::Cursor& at, int64_t begin, int64_t end,
              const Partial& out, std::byte* scratch) const {
    const Address* operands = at.addresses().data();
    const int64_t first = at.start(row_axis_);
    const int64_t queries = at.length(row_axis_);
    const int64_t size = packer_.size();
    const int64_t width = kernel_.value_size;
    const int64_t query_pitch = packer_.Pitch(kernel_.key_size);
    std::byte* scores = scratch + scores_scratch_;
    const auto [maxima, sums, weighted] = out;
    packer_.Stage(Part(kernel_.query, operands[0], 0), queries,
                  kernel_.key_size, scratch + query_scratch_);
    std::fill_n(maxima, queries, -std::numeric_limits<double>::infinity());
    std::fill_n(sums, queries, 0);
    // Where the keys end that the first `count` queries see.
    const auto seen = [&, range = RangeAt(operands)](int64_t count) {
      const int64_t last = std::min(end, range.length);
      return kernel_.causal
                 ? std::clamp<int64_t>(first + count + range.offset, 0, last)
                 : last;
    };
    if (seen(1) <= begin) std::memset(weighted, 0, queries * width * size);
    for (int64_t key = begin; key < seen(queries); key += keys_) {
      const int64_t keys = std::min(keys_, seen(queries) - key);
      const Packer::Matrix k = Part(kernel_.key, operands[1], key);
      const Packer::Matrix v = Part(kernel_.value, operands[2], key);
      GemmBlock score{.n = keys,
                      .k = kernel_.key_size,
                      .a_pitch = query_pitch,
                      .c = scores,
                      .c_pitch = scores_pitch_};
      GemmBlock weigh{.n = width,
                      .k = keys,
                      .a = scores,
                      .a_pitch = scores_pitch_,
                      .c_pitch = width,
                      .accumulate = key != begin};
      const auto run_score =
          SetKeys(k, v, queries, scratch + key_scratch_, score);
      const auto run_weigh =
          SetValues(v, queries, scratch + value_scratch_, weigh);
      for (int64_t row = 0; row < queries; row += kStripRows) {
        const int64_t rows = score.m = weigh.m =
            std::min(kStripRows, queries - row);
        const int64_t count = score.n = weigh.k =
            std::min(keys, seen(row + rows) - key);
        if (count <= 0) continue;
        score.a = scratch + query_scratch_ + row * query_pitch * size;
        run_score(score);
        if (mask_) {
          const Address tile[] = {
              AddressOf(scores),
              Part(*kernel_.mask, operands[3], row, key).data,
              AddressOf(scores)};
          TileProgram::Runner(*mask_, {}, scratch + mask_scratch_)
              .Run(tile, rows, count);
        }
        for (int64_t i = row; i < row + rows; ++i) {
          std::byte* own = scores + (i - row) * scores_pitch_ * size;
          const int64_t visible =
              std::clamp<int64_t>(seen(i + 1) - key, 0, count);
          context_.routines().rows[wide_].softmax_step(
              own, visible, mask_ ? 1 : kernel_.scale, &maxima[i], &sums[i],
              weighted + i * width * size, width);
          std::memset(own + visible * size, 0, (count - visible) * size);
        }
        weigh.c = weighted + row * width * size;
        run_weigh(weigh);
      }
    }
  }

  void Finish(const Grid::Cursor& at, const Partial& whole,
              std::byte* scratch) const {
    const int64_t queries = at.length(row_axis_);
    if (!kernel_.nan_if_unseen) {
      std::replace(whole.sums, whole.sums + queries, 0.0, 1.0);
    }
    const Address tile[] = {AddressOf(whole.weighted), AddressOf(whole.sums),
                            at.addresses().back()};
    TileProgram::Runner(*finish_, {}, scratch)
        .Run(tile, queries, kernel_.value_size);
  }

  const AttentionKernel kernel_;
  Context& context_;
  const Packer packer_;
  const Packer cache_packer_;  // For keys and values.
  const FewQueryRoutines few_;
  const DType wide_;
  const int row_axis_;  // Of the operands, and the queries' axis of the grid.
  const int64_t keys_;  // In a block.
  const int64_t queries_;
  const int64_t scores_pitch_;
  std::optional<TileProgram> mask_;
  std::optional<TileProgram> finish_;
  Grid grid_;
  size_t first_range_ = 0;    // Among the operands.
  int64_t mask_scratch_ = 0;  // Offsets in scratch.
  int64_t query_scratch_ = 0;
  int64_t key_scratch_ = 0;
  int64_t value_scratch_ = 0;
  int64_t scores_scratch_ = 0;
  int64_t weighted_scratch_ = 0;
  Job job_{};
};

}  // namespace

KernelOr Prepare(const AttentionKernel& kernel, Context& context) {
  auto attention = std::make_unique<Attention>(kernel, context);
  STRIDA_RETURN_IF_ERROR(attention->Plan());
  return attention;
}

}  // namespace strida::internal::cpu
