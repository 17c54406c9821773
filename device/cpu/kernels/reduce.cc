// A reduction is a binary tree over leaves: tiles that one SIMD routine folds.
// Threads take whole subtrees, so their number does not change the result.

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "strida/device/cpu/kernels/grid.h"
#include "strida/device/cpu/kernels/kernels.h"
#include "strida/device/cpu/kernels/tile_program.h"
#include "strida/device/cpu/runtime/context.h"
#include "strida/device/cpu/runtime/memory.h"
#include "strida/device/cpu/simd/routines.h"
#include "strida/tensor/backend/kernel.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/core/status_macros.h"

namespace strida::internal::cpu {
namespace {

using backend::ReduceKernel;
using backend::Reduction;

// A leaf that is computed first must fit in L1. One that is folded where it
// lies is larger, to be read as several long streams.
constexpr int64_t kLeafElements = 4096;
constexpr int64_t kDirectLeafElements = 64 << 10;
constexpr int64_t kMaxWidth = kMaxFoldedColumns;

// The axis from `first` to `last` that is cheapest to run vectors along: short
// strides, and long enough to pay for starting a row.
std::pair<int, double> BestAxis(const ReduceKernel& kernel, int first,
                                int last) {
  std::pair<int, double> best = {-1, 1e9};
  for (int axis = first; axis < last; ++axis) {
    double cost = 128 / static_cast<double>(kernel.shape[axis]);
    for (const backend::Operand& input : kernel.inputs) {
      cost += static_cast<double>(
          std::clamp<int64_t>(std::abs(input.strides[axis]), 1, 16));
    }
    if (cost <= best.second) best = {axis, cost};
  }
  return best;
}

// A leaf spans one kept and one reduced axis.
struct Leaf {
  explicit Leaf(const ReduceKernel& kernel) {
    const int rank = static_cast<int>(kernel.shape.size());
    const int num_kept = rank - kernel.num_reduced;
    const auto [kept, kept_cost] = BestAxis(kernel, 0, num_kept);
    const auto [reduced, reduced_cost] = BestAxis(kernel, num_kept, rank);
    kept_axis = kept;
    reduced_axis = reduced;
    folds_rows = reduced_cost <= kept_cost;
    width = kept < 0 ? 1 : kernel.shape[kept];
    depth = kernel.shape[reduced];
    is_direct = IsCopy(kernel.program) && kernel.inputs.size() == 1 &&
                kernel.inputs[0].strides[column_axis()] == 1;
    if (folds_rows && is_direct) {
      depth = std::min(depth, kDirectLeafElements);
      width = std::min({width, kDirectLeafElements / depth, kMaxWidth});
    } else if (folds_rows) {
      // Rows that lie interleaved are taken together.
      const bool interleaved =
          kept >= 0 &&
          std::ranges::any_of(kernel.inputs, [&](const auto& input) {
            return input.strides[kept_axis] != 0 &&
                   std::abs(input.strides[kept_axis]) <
                       std::abs(input.strides[reduced_axis]);
          });
      depth = std::min(
          depth, interleaved
                     ? kLeafElements / std::min<int64_t>(width, 16) & -kGranule
                     : kLeafElements);
      width = std::min(width, kLeafElements / depth);
    } else {
      width = std::min(
          width, RoundUp(CeilDiv(width, CeilDiv(width, kMaxWidth)), kGranule));
      // Indices are slow to merge, so their leaves are deeper.
      const bool gives_index = kernel.reduction >= Reduction::kArgMinimum;
      const int64_t most = gives_index && is_direct ? 128 : 32;
      const int64_t least = gives_index ? most : 8;
      depth = std::min(depth, std::clamp(kLeafElements / width, least, most));
    }
  }

  int row_axis() const { return folds_rows ? kept_axis : reduced_axis; }
  int column_axis() const { return folds_rows ? reduced_axis : kept_axis; }
  int64_t rows() const { return folds_rows ? width : depth; }
  int64_t columns() const { return folds_rows ? depth : width; }

  int kept_axis;  // -1 if there is none.
  int reduced_axis;
  bool folds_rows;
  bool is_direct;
  int64_t width;  // Along the kept axis.
  int64_t depth;
};

class Reduce final : public CpuKernel {
 public:
  Reduce(const ReduceKernel& kernel, Context& context)
      : context_(context),
        leaf_(kernel),
        num_inputs_(kernel.inputs.size()),
        dtype_(kernel.program.instructions[kernel.program.results[0]].dtype),
        gives_index_(kernel.reduction >= Reduction::kArgMinimum),
        folds_(context.routines().folds[kernel.reduction][dtype_]),
        store_(context.routines().copy[kernel.output.dtype]) {}

  absl::Status Plan(const ReduceKernel& kernel) {
    std::vector<Stream> streams = StreamsOf(kernel.program, kernel.inputs);
    ChooseTraffic(kernel.shape, 0, absl::MakeSpan(streams));
    STRIDA_RETURN_IF_ERROR(PlanLeaves(kernel, streams));
    const int rank = static_cast<int>(kernel.shape.size());
    const int num_kept = rank - kernel.num_reduced;
    Stream index{DType::kI64, Dims(rank), /*is_position=*/true};
    for (int64_t axis = rank - 1, stride = 1; axis >= num_kept; --axis) {
      index.strides[axis] = std::exchange(stride, stride * kernel.shape[axis]);
    }
    index_stride_ = index.stride(leaf_.reduced_axis);
    streams.push_back(StreamOf(kernel.output));
    output_stride_ = streams.back().stride(leaf_.kept_axis);
    streams.push_back(index);
    for (int axis = 0; axis < rank; ++axis) {
      if (axis == leaf_.kept_axis || axis == leaf_.reduced_axis) continue;
      (axis < num_kept ? groups_ : leaves_)
          .AddAxis(streams, axis, kernel.shape[axis]);
    }
    width_axis_ = groups_.AddAxis(
        streams, leaf_.kept_axis,
        num_kept == 0 ? 1 : kernel.shape[leaf_.kept_axis], leaf_.width);
    depth_axis_ =
        leaves_.AddAxis(streams, leaf_.reduced_axis,
                        kernel.shape[leaf_.reduced_axis], leaf_.depth);
    PlanJob(Shape(kernel.shape).num_elements());
    return absl::OkStatus();
  }

  absl::Status Run(Bindings operands, Scalars scalars) const override {
    Addresses origin = AddressesOf(operands);
    origin.push_back(0);
    const int64_t bytes = splits_ == 1 ? 0 : job_.items * partials_bytes_;
    const Scratch subtrees(bytes, context_.memory());
    if (subtrees.data() == nullptr) return OutOfMemory(bytes);
    STRIDA_RETURN_IF_ERROR(
        context_.Run(job_, [&](int64_t begin, int64_t end, std::byte* scratch) {
          RunItems(origin, scalars, begin, end, scratch, subtrees.data());
        }));
    if (splits_ == 1) return absl::OkStatus();
    Grid::Cursor group(groups_, origin, 0);
    for (int64_t i = 0; i < groups_.size(); ++i, group.Next()) {
      std::byte* all = subtrees.data() + i * splits_ * partials_bytes_;
      for (int64_t gap = 1; gap < splits_; gap *= 2) {
        for (int64_t j = 0; j + gap < splits_; j += 2 * gap) {
          folds_.merge(PartialsAt(all, j), PartialsAt(all, j + gap),
                       group.length(width_axis_));
        }
      }
      Store(PartialsAt(all, 0), group);
    }
    return absl::OkStatus();
  }

 private:
  absl::Status PlanLeaves(const ReduceKernel& kernel,
                          absl::Span<const Stream> inputs) {
    if (leaf_.is_direct) {
      pitch_ = inputs[0].stride(leaf_.row_axis());
      return absl::OkStatus();
    }
    pitch_ = leaf_.columns();
    std::vector<Stream> streams(inputs.begin(), inputs.end());
    for (Stream& stream : streams) {
      stream.strides = {stream.stride(leaf_.row_axis()),
                        stream.stride(leaf_.column_axis())};
    }
    streams.push_back({dtype_, {pitch_, 1}});
    STRIDA_ASSIGN_OR_RETURN(
        program_, TileProgram::Compile(kernel.program, streams,
                                       {0, 1, leaf_.rows(), leaf_.columns()},
                                       context_.routines()));
    return absl::OkStatus();
  }

  void PlanJob(int64_t elements) {
    job_.nanoseconds =
        static_cast<double>(elements) *
        (0.05 + (program_ ? program_->nanoseconds_per_element() : 0));
    const int64_t threads = context_.ThreadsFor(job_.nanoseconds);
    const int64_t wanted =
        threads == 1 ? 1 : CeilDiv(8 * threads, groups_.size());
    subtree_leaves_ = static_cast<int64_t>(
        std::bit_ceil(static_cast<uint64_t>(CeilDiv(leaves_.size(), wanted))));
    splits_ = CeilDiv(leaves_.size(), subtree_leaves_);
    job_.items = groups_.size() * splits_;

    ScratchLayout partials;
    partials.Add(leaf_.width * SizeOf(dtype_));
    indices_ = partials.Add(gives_index_ ? leaf_.width * 8 : 0);
    partials_bytes_ = partials.size();
    ScratchLayout layout;
    if (program_) {
      layout.Add(program_->scratch_bytes());
      terms_ = layout.Add(leaf_.width * leaf_.depth * SizeOf(dtype_));
    }
    stack_ = layout.Add(partials_bytes_ *
                        std::bit_width(static_cast<uint64_t>(subtree_leaves_)));
    job_.scratch_bytes = layout.size();
  }

  Partials PartialsAt(std::byte* array, int64_t i) const {
    std::byte* at = array + i * partials_bytes_;
    return {at, reinterpret_cast<int64_t*>(at + indices_)};
  }

  void Store(Partials result, const Grid::Cursor& group) const {
    store_({At(group.addresses()[num_inputs_]), 0, output_stride_},
           {gives_index_ ? result.indices : result.values, 0, 1}, 1,
           group.length(width_axis_));
  }

  void FoldLeaf(const Grid::Cursor& leaf, int64_t width,
                std::optional<TileProgram::Runner>& runner, std::byte* scratch,
                Partials out) const {
    const int64_t depth = leaf.length(depth_axis_);
    Rows terms{At(leaf.addresses()[0]), pitch_,
               leaf_.folds_rows ? width : depth,
               leaf_.folds_rows ? depth : width};
    if (runner) {
      Addresses operands = leaf.addresses();
      terms.data = scratch + terms_;
      operands[num_inputs_] = AddressOf(terms.data);
      runner->Run(operands.data(), terms.rows, terms.columns);
    }
    (leaf_.folds_rows ? folds_.each_row : folds_.each_column)(terms, out);
    if (!gives_index_) return;
    const int64_t first = leaf.addresses().back();
    for (int64_t& index : absl::MakeSpan(out.indices, width)) {
      index = first + index * index_stride_;
    }
  }

  void RunItems(const Addresses& origin, Scalars scalars, int64_t begin,
                int64_t end, std::byte* scratch, std::byte* subtrees) const {
    std::optional<TileProgram::Runner> runner;
    if (program_) runner.emplace(*program_, scalars, scratch);
    std::byte* stack = scratch + stack_;
    Grid::Cursor group(groups_, origin, begin / splits_);
    for (int64_t item = begin, split = begin % splits_; item < end; ++item) {
      const int64_t width = group.length(width_axis_);
      const int64_t first = split * subtree_leaves_;
      const int64_t count = std::min(subtree_leaves_, leaves_.size() - first);
      Grid::Cursor leaf(leaves_, group.addresses(), first);
      int64_t top = 0;
      for (int64_t done = 1; done <= count; ++done, leaf.Next()) {
        FoldLeaf(leaf, width, runner, scratch, PartialsAt(stack, top++));
        // Subtrees of equal size merge, and at the end all do.
        const int keep =
            done == count ? 1 : std::popcount(static_cast<uint64_t>(done));
        for (; top > keep; --top) {
          folds_.merge(PartialsAt(stack, top - 2), PartialsAt(stack, top - 1),
                       width);
        }
      }
      if (splits_ == 1) {
        Store(PartialsAt(stack, 0), group);
      } else {
        std::memcpy(subtrees + item * partials_bytes_, stack, partials_bytes_);
      }
      if (++split == splits_) {
        split = 0;
        group.Next();
      }
    }
  }

  Context& context_;
  const Leaf leaf_;
  const size_t num_inputs_;
  const DType dtype_;
  const bool gives_index_;
  const Folds folds_;
  const CopyTile store_;
  std::optional<TileProgram> program_;  // Unless the input is folded in place.
  int64_t pitch_ = 0;
  // Both walk the inputs, the output and the index among the reduced elements.
  Grid groups_;  // Of outputs.
  Grid leaves_;  // Of one group.
  int width_axis_ = 0;
  int depth_axis_ = 0;
  int64_t index_stride_ = 0;
  int64_t output_stride_ = 0;
  int64_t subtree_leaves_ = 1;
  int64_t splits_ = 1;  // Subtrees in a group.
  int64_t partials_bytes_ = 0;
  int64_t indices_ = 0;  // An offset in Partials.
  int64_t terms_ = 0;    // Offsets in scratch.
  int64_t stack_ = 0;
  Job job_{};
};

}  // namespace

KernelOr Prepare(const ReduceKernel& kernel, Context& context) {
  auto reduce = std::make_unique<Reduce>(kernel, context);
  STRIDA_RETURN_IF_ERROR(reduce->Plan(kernel));
  return reduce;
}

}  // namespace strida::internal::cpu
