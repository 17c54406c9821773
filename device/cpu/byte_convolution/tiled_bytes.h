#ifndef STRIDA_DEVICE_CPU_BYTE_CONVOLUTION_TILED_BYTES_H_
#define STRIDA_DEVICE_CPU_BYTE_CONVOLUTION_TILED_BYTES_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "absl/status/status.h"
#include "strida/device/cpu/byte_convolution/byte_loops.h"
#include "strida/device/cpu/byte_convolution/chain_program.h"
#include "strida/device/cpu/byte_convolution/patch_stager.h"
#include "strida/device/cpu/kernels/grid.h"
#include "strida/device/cpu/kernels/kernels.h"
#include "strida/device/cpu/kernels/tile_program.h"
#include "strida/device/cpu/runtime/context.h"
#include "strida/device/cpu/runtime/memory.h"
#include "strida/tensor/backend/kernel.h"

namespace strida::internal::cpu {

// A convolution of bytes with vectors along the pixels, so that the weights are
// read as they lie and the sums need no transposing. A thread takes a tile of
// pixels and a share of the filters at a time. A subclass sums them.
class TiledBytes : public CpuKernel {
 public:
  absl::Status Run(Bindings operands, Scalars scalars) const final;

 protected:
  struct Tiling {
    int64_t height, width;  // Of the largest PixelTile.
    int64_t shares;         // Of all groups' filters.
    // The most filters that Finish is given, and how far apart their sums are.
    int64_t finished_filters, sums_pitch;
    double nanoseconds;  // Of all the sums.
  };
  struct Weights {
    // Flipped, as the weights will be.
    int8_t Zero(int64_t filter) const {
      return static_cast<int8_t>((zeros != nullptr ? zeros[filter] : 0) ^ flip);
    }

    const uint8_t* data;
    const uint8_t* zeros;
    uint8_t flip;
  };
  struct Work {
    InputBytes input;
    Weights weights;
    Bindings tail;                  // The epilogue's inputs, and the output.
    TileProgram::Runner* epilogue;  // Null if it is a chain.
    const std::byte* uniforms;      // Of a chain.
    std::byte* scratch;
    int64_t image, share;
    PixelTile tile;
  };

  TiledBytes(const backend::ConvolutionKernel& kernel, Context& context);

  absl::Status PlanTiles(const backend::ConvolutionKernel& kernel,
                         const Tiling& tiling);
  // Returns an offset in Work::scratch.
  int64_t AddScratch(int64_t bytes) { return scratch_.Add(bytes); }

  // Calls Finish for each filter of the share.
  virtual void Sum(const Work& work) const = 0;
  // Runs the epilogue. Filters count through all groups, and `sums` has kSlack.
  void Finish(const Work& work, int64_t first_filter, int64_t filters,
              const uint32_t* sums) const;

  const ByteLoops& loops() const { return loops_; }
  const SpatialAxes& axes() const { return axes_; }
  const Tiling& tiling() const { return tiling_; }
  int64_t groups() const { return groups_; }
  int64_t in_channels() const { return in_channels_; }
  int64_t out_channels() const { return out_channels_; }

 private:
  // Whether each of the tail's lines along `axis` follows the one before.
  bool TailIsEvenAlong(int axis) const;

  Context& context_;
  const ByteLoops& loops_;
  const backend::ConvolutionKernel::Bytes bytes_;
  const uint8_t input_flip_;
  const int64_t batch_, groups_, in_channels_, out_channels_;
  SpatialAxes axes_;
  std::vector<Stream> tail_;  // Over [image, filter, z, y, x].
  Tiling tiling_{};
  std::optional<ChainProgram> chain_;
  TileProgram epilogue_;      // If no chain can do it.
  bool joins_lines_ = false;  // Whether the epilogue takes a tile as one line.
  ScratchLayout scratch_;
  int64_t epilogue_scratch_ = 0;
  Grid grid_;
  double nanoseconds_ = 0;
};

}  // namespace strida::internal::cpu

#endif  // STRIDA_DEVICE_CPU_BYTE_CONVOLUTION_TILED_BYTES_H_
