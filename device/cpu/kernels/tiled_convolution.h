#ifndef STRIDA_DEVICE_CPU_KERNELS_TILED_CONVOLUTION_H_
#define STRIDA_DEVICE_CPU_KERNELS_TILED_CONVOLUTION_H_

#include <cstddef>
#include <cstdint>
#include <vector>

#include "absl/status/status.h"
#include "strida/device/cpu/kernels/grid.h"
#include "strida/device/cpu/kernels/kernels.h"
#include "strida/device/cpu/kernels/packed_matrix.h"
#include "strida/device/cpu/kernels/packer.h"
#include "strida/device/cpu/kernels/spatial_axis.h"
#include "strida/device/cpu/kernels/tile_program.h"
#include "strida/device/cpu/runtime/context.h"
#include "strida/device/cpu/runtime/memory.h"
#include "strida/device/cpu/runtime/weight_cache.h"
#include "strida/tensor/backend/kernel.h"

namespace strida::internal::cpu {

// A convolution over one or two axes, with vectors along the filters. A thread
// stages the input of a tile of pixels, sums it against packed weights a block
// of filters at a time, and runs the epilogue, which transposes the sums. A
// subclass says how the input is staged and summed.
class TiledConvolution : public CpuKernel {
 public:
  absl::Status Run(Bindings operands, Scalars scalars) const final;

 protected:
  static constexpr int64_t kTilePixels = 256;
  // Of one pixel's sums. A pass then reads 128 to 256 KiB of weights.
  static constexpr int64_t kBlockBytes = 512;

  struct Axis : SpatialAxis {
    // Tiles are a multiple of `unit` outputs, up to `most`, which is no less.
    Axis(const backend::ConvolutionKernel& kernel, size_t from_last,
         int64_t most, int64_t unit = 1);

    // How much of the padded input so many outputs read.
    int64_t Reach(int64_t outputs) const {
      return (outputs - 1) * stride + (window - 1) * dilation + 1;
    }

    int64_t tile;
  };
  struct Tile {
    int64_t height, width;  // In outputs.
    // Of the input, the part that the tile reads: its first element in the
    // first plane, its extents, which may be 0 or less, and the padding before
    // it.
    Address input;
    int64_t rows, columns;
    int64_t above, before;
    std::byte* scratch;
  };
  // The filters from `first` on, whose sums go to `sums`: a row for each pixel
  // of the tile, with kGemmTileRows more to spare.
  struct Block {
    const std::byte* weights;  // All of them, packed.
    int64_t first;
    int64_t count;  // Whole panels.
    std::byte* sums;
    int64_t filters;               // Without the last panel's idle columns.
    Packer::Matrix bound_weights;  // Of those, as the kernel was given them.
  };

  TiledConvolution(const backend::ConvolutionKernel& kernel, const Axis& y,
                   const Axis& x, Context& context);

  // Whether few columns of the filters' panels would be idle.
  bool FillsPanels(const backend::ConvolutionKernel& kernel) const;
  // Packs the weights if they are constant and the device has room for them.
  bool ShareWeights(const backend::ConvolutionKernel& kernel);
  absl::Status PlanTiles(const backend::ConvolutionKernel& kernel);
  // After PlanTiles. Returns an offset in Tile::scratch.
  int64_t AddScratch(int64_t elements);

  virtual const PackedMatrix& layout() const = 0;
  virtual void Stage(const Tile& tile) const = 0;
  virtual void Sum(const Tile& tile, const Block& block) const = 0;

  const Packer& packer() const { return packer_; }
  const Axis& y() const { return y_; }
  const Axis& x() const { return x_; }
  int64_t in_channels() const { return in_channels_; }
  int64_t sums_pitch() const { return sums_pitch_; }

 private:
  Packer::Matrix Weights(const backend::Binding& binding) const;
  void PlanJob(const backend::ConvolutionKernel& kernel,
               const std::vector<Stream>& streams);
  absl::Status PlanEpilogue(const backend::ConvolutionKernel& kernel,
                            const std::vector<Stream>& streams);
  Tile TileAt(const Grid::Cursor& at, std::byte* scratch) const;
  void Finish(const Grid::Cursor& at, int64_t first, int64_t channels,
              TileProgram::Runner& epilogue, const std::byte* sums) const;

  Context& context_;
  const Packer packer_;
  const Axis y_;
  const Axis x_;
  const int64_t in_channels_;
  WeightCache::Copy packed_;  // Null if each run packs the weights.
  std::vector<Stream> tail_;  // The epilogue's inputs, and the output.
  TileProgram epilogue_;
  bool joins_lines_ = false;  // Whether the epilogue takes a tile as one line.
  int64_t block_channels_ = 0;
  int64_t sums_pitch_ = 0;
  ScratchLayout scratch_;
  int64_t sums_ = 0;  // An offset in scratch.
  Grid grid_;
  Job job_{};
};

}  // namespace strida::internal::cpu

#endif  // STRIDA_DEVICE_CPU_KERNELS_TILED_CONVOLUTION_H_
