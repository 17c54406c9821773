// Winograd's F(2x2, 3x3). Each quad of 2 by 2 outputs reads 4 by 4 inputs.
// Those and the filters are transformed to 16 terms each, the terms are summed
// over the channels by 16 matrix products, and the sums are transformed back.
// Larger quads would save more, but lose accuracy. WinogradGuard then replaces
// the outputs that this method gets wrong.

#include "strida/device/cpu/kernels/winograd.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>

#include "absl/status/status.h"
#include "strida/device/cpu/kernels/grid.h"
#include "strida/device/cpu/kernels/kernels.h"
#include "strida/device/cpu/kernels/packed_matrix.h"
#include "strida/device/cpu/kernels/packer.h"
#include "strida/device/cpu/kernels/tiled_convolution.h"
#include "strida/device/cpu/kernels/winograd_guard.h"
#include "strida/device/cpu/runtime/context.h"
#include "strida/device/cpu/simd/routines.h"
#include "strida/tensor/backend/kernel.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/core/status_macros.h"

namespace strida::internal::cpu {
namespace {

using backend::ConvolutionKernel;

constexpr int64_t kTaps = 9;
constexpr int64_t kSide = 4;  // Of the terms.
constexpr int64_t kTerms = kSide * kSide;
constexpr int64_t kMinChannels = 32;  // See ConvolutionKernel.
// A product takes all of the channels in one pass.
constexpr int64_t kMaxChannels = 512;
// With fewer outputs in a plane, the larger weights take too long to read.
constexpr int64_t kMinPixels = 128;
constexpr int64_t kMaxTileWidth = 64;

// The input's transform down the image; the routines do that along it. A row of
// terms comes from two of a quad's four input lines.
struct TermRow {
  int64_t first, second;
  float second_weight;
};
constexpr TermRow kTermRows[kSide] = {
    {0, 2, -1}, {1, 2, 1}, {2, 1, -1}, {1, 3, -1}};

// The filters' terms: a pass of the matrix for each, whose rows are channels.
class FilterTerms final : public PackedMatrix {
 public:
  FilterTerms(const Packer& packer, int64_t channels, int64_t filters,
              const WinogradRoutines& routines)
      : PackedMatrix(packer, kTerms * channels, filters, channels),
        routines_(routines) {}

 private:
  int64_t method() const override { return 1; }

  absl::Status ForEachPanel(const Packer::Matrix& from, Context& context,
                            PanelUse use) const override {
    const int64_t channels = depth_step();
    const int64_t width = packer().gemm().panel_width;
    const int64_t panel = channels * width;
    const Job job{CeilDiv(columns(), width), static_cast<double>(bytes()) / 8,
                  packer().ScratchBytes((kTaps + kTerms) * panel)};
    return context.Run(job, [&](int64_t i, int64_t end, std::byte* scratch) {
      auto* taps = reinterpret_cast<float*>(scratch);
      float* terms = taps + kTaps * panel;
      for (; i < end; ++i) {
        const int64_t column = i * width;
        Packer::Matrix part = from;
        part.data += column * from.column_stride * packer().size();
        packer().Pack(part, kTaps * channels,
                      std::min(width, columns() - column), scratch);
        routines_.filters(taps, channels, width, terms);
        for (int64_t term = 0; term < kTerms; ++term) {
          use(Offset(term * channels, column),
              reinterpret_cast<const std::byte*>(terms + term * panel),
              panel * sizeof(float));
        }
      }
    });
  }

  const WinogradRoutines& routines_;
};

class Winograd final : public TiledConvolution {
 public:
  Winograd(const ConvolutionKernel& kernel, Context& context)
      : Winograd(kernel, Axis(kernel, 0, kMaxTileWidth, 2), context) {}

  // Only one image's shape has a say, so that its result is the same in any
  // batch, and whether or not the weights are constant or packed ahead.
  bool Suits(const ConvolutionKernel& kernel) const {
    return FillsPanels(kernel) && std::min(y().output, x().output) > 1 &&
           y().output * x().output >= kMinPixels;
  }

  absl::Status Plan(const ConvolutionKernel& kernel) {
    ShareWeights(kernel);
    STRIDA_RETURN_IF_ERROR(PlanTiles(kernel));
    const int64_t quads = y().tile / 2 * (x().tile / 2);
    padded_ = AddScratch((y().tile + 2) * line_pitch_);
    terms_ = AddScratch(kSide * quads * pitch_);
    term_sums_ = AddScratch(kSide * quads * sums_pitch());
    peaks_ = AddScratch((y().tile + 2) * (x().tile + 2));
    magnitudes_ = AddScratch(quads * sums_pitch());
    guard_scratch_ = AddScratch(guard_.scratch_elements());
    return absl::OkStatus();
  }

 private:
  static_assert(kTilePixels <= 4 * WinogradGuard::kMaxQuads);
  static_assert(kBlockBytes / sizeof(float) <= 64 * kWinogradDoubtWords);

  Winograd(const ConvolutionKernel& kernel, const Axis& along, Context& context)
      : TiledConvolution(kernel, Axis(kernel, 1, kTilePixels / along.tile, 2),
                         along, context),
        routines_(context.routines().winograd),
        pitch_(packer().Pitch(kernel.in_channels)),
        line_pitch_((x().tile + 2) * pitch_),
        layout_(packer(), kernel.in_channels,
                kernel.groups * kernel.out_channels, routines_),
        guard_(packer(), kernel.in_channels, pitch_, line_pitch_) {}

  const PackedMatrix& layout() const override { return layout_; }

  static float* Floats(const Tile& tile, int64_t offset) {
    return reinterpret_cast<float*>(tile.scratch + offset);
  }

  // Transposes what whole quads read, so that a pixel's channels lie together.
  void Stage(const Tile& tile) const override {
    const int64_t width = RoundUp(tile.width, 2) + 2;
    const auto clear = [&](float* from, int64_t pixels) {
      std::memset(from, 0, pixels * pitch_ * sizeof(float));
    };
    for (int64_t line = 0; line < RoundUp(tile.height, 2) + 2; ++line) {
      float* to = Floats(tile, padded_) + line * line_pitch_;
      float* peaks = Floats(tile, peaks_) + line * width;
      const int64_t row = line - tile.above;
      if (row < 0 || row >= tile.rows || tile.columns <= 0) {
        clear(to, width);
        std::fill_n(peaks, width, 0);
        continue;
      }
      const int64_t end = tile.before + tile.columns;
      clear(to, tile.before);
      packer().copy()(
          {to + tile.before * pitch_, pitch_, 1},
          {At<float>(tile.input) + row * x().input, 1, y().input * x().input},
          tile.columns, in_channels());
      clear(to + end * pitch_, width - end);
      routines_.peaks({to, pitch_, width, in_channels()}, peaks);
    }
  }

  // A row of terms at a time, which keeps the terms and their sums in L2.
  void Sum(const Tile& tile, const Block& block) const override {
    const int64_t across = CeilDiv(tile.width, 2);
    const int64_t quads = across * CeilDiv(tile.height, 2);
    float* const terms = Floats(tile, terms_);
    float* const sums = Floats(tile, term_sums_);
    float* const magnitudes = Floats(tile, magnitudes_);
    auto* const outputs = reinterpret_cast<float*>(block.sums);
    uint64_t doubts[WinogradGuard::kMaxQuads * kWinogradDoubtWords];
    int64_t depth = 0;
    for (int64_t i = 0; i < kSide; ++i) {
      const TermRow& row = kTermRows[i];
      for (int64_t line = 0; line < tile.height; line += 2) {
        const float* input = Floats(tile, padded_) + line * line_pitch_;
        routines_.inputs(input + row.first * line_pitch_,
                         input + row.second * line_pitch_, row.second_weight,
                         {terms + line / 2 * across * pitch_, pitch_,
                          quads * pitch_, in_channels()},
                         across);
      }
      for (int64_t term = 0; term < kSide; ++term, depth += in_channels()) {
        const int64_t width = packer().gemm().panel_width;
        packer().gemm().multiply(
            {.m = quads,
             .n = block.count,
             .k = in_channels(),
             .a = terms + term * quads * pitch_,
             .a_pitch = pitch_,
             .b = block.weights + layout_.Offset(depth, block.first),
             .b_pitch = width,
             .b_panel_stride = in_channels() * width,
             .c = sums + term * quads * sums_pitch(),
             .c_pitch = sums_pitch(),
             .accumulate = false,
             .upcoming = layout_.Upcoming(block.weights, depth, block.first,
                                          block.count)});
      }
      for (int64_t line = 0; line < tile.height; line += 2) {
        const int64_t quad = line / 2 * across;
        routines_.outputs[i](
            {sums + quad * sums_pitch(), sums_pitch(), quads * sums_pitch(),
             block.count},
            {.pixels = outputs + line * tile.width * sums_pitch(),
             .lines = std::min<int64_t>(2, tile.height - line),
             .width = tile.width,
             .magnitudes = magnitudes + quad * sums_pitch(),
             .doubts = doubts + quad * kWinogradDoubtWords});
      }
    }
    guard_.Repair({.height = tile.height,
                   .width = tile.width,
                   .pixels = Floats(tile, padded_),
                   .peaks = Floats(tile, peaks_),
                   .weights = block.bound_weights,
                   .filters = block.filters,
                   .values = outputs,
                   .pitch = sums_pitch(),
                   .magnitudes = magnitudes,
                   .doubts = doubts},
                  tile.scratch + guard_scratch_);
  }

  const WinogradRoutines& routines_;
  const int64_t pitch_;       // From a pixel's channels to the next's.
  const int64_t line_pitch_;  // Of the padded tile.
  const FilterTerms layout_;
  const WinogradGuard guard_;
  int64_t padded_ = 0;  // Offsets in scratch.
  int64_t terms_ = 0;
  int64_t term_sums_ = 0;
  int64_t peaks_ = 0;
  int64_t magnitudes_ = 0;
  int64_t guard_scratch_ = 0;
};

}  // namespace

KernelOr TryWinograd(const ConvolutionKernel& kernel, Context& context) {
  if (kernel.dtype != DType::kF32 || kernel.window != Dims{3, 3} ||
      kernel.stride != Dims{1, 1} || kernel.dilation != Dims{1, 1} ||
      kernel.in_channels < kMinChannels || kernel.in_channels > kMaxChannels) {
    return nullptr;
  }
  auto convolution = std::make_unique<Winograd>(kernel, context);
  if (!convolution->Suits(kernel)) return nullptr;
  STRIDA_RETURN_IF_ERROR(convolution->Plan(kernel));
  return convolution;
}

}  // namespace strida::internal::cpu
