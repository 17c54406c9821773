#ifndef STRIDA_DEVICE_CPU_KERNELS_TILE_PROGRAM_H_
#define STRIDA_DEVICE_CPU_KERNELS_TILE_PROGRAM_H_

#include <cstddef>
#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strida/device/cpu/kernels/block_program.h"
#include "strida/device/cpu/kernels/grid.h"
#include "strida/device/cpu/simd/routines.h"
#include "strida/tensor/backend/program.h"
#include "strida/tensor/core/dtype.h"

namespace strida::internal::cpu {

// Whether the program only gives back the bits of its one input.
bool IsCopy(const backend::Program& program);

// A Program over matrices of any strides. An operand that BlockProgram cannot
// use where it lies goes through a panel in scratch memory.
class TileProgram {
 public:
  // Below this many columns, several rows are run as one array.
  static constexpr int64_t kShortRow = 128;

  // The axes of the streams that a tile spans, and its largest extents. An axis
  // that the streams lack has stride 0.
  struct Tile {
    int row_axis;
    int column_axis;
    int64_t rows;
    int64_t columns;
  };

  // `streams` are the inputs and then the outputs.
  static absl::StatusOr<TileProgram> Compile(const backend::Program& program,
                                             absl::Span<const Stream> streams,
                                             const Tile& tile,
                                             const Routines& routines);

  int64_t scratch_bytes() const { return scratch_bytes_; }
  double nanoseconds_per_element() const { return nanoseconds_; }
  // A tile runs best if its extents are multiples of these.
  int64_t panel_rows() const { return panel_rows_; }
  int64_t panel_columns() const { return panel_columns_; }

  // One thread's use of the program.
  class Runner {
   public:
    Runner(const TileProgram& program, absl::Span<const uint64_t> scalars,
           std::byte* scratch);

    void Run(const Address* operands, int64_t rows, int64_t columns);

   private:
    void RunPanel(const Address* operands, int64_t row, int64_t column,
                  int64_t rows, int64_t columns);

    const TileProgram& program_;
    std::byte* scratch_;
    BlockProgram::Runner blocks_;
  };

 private:
  struct Operand {
    int64_t row_stride;
    int64_t column_stride;
    int64_t size;  // Of an element.
    int64_t unit;  // As Stream::unit.
    CopyTile copy;
    bool is_position;
    bool is_output;
    bool uniform;
    int64_t panel;  // An offset in scratch, or -1 if it never needs one.
    int64_t panel_pitch;
  };
  // Where each operand's rows lie while a panel runs.
  struct Place {
    std::byte* data;
    int64_t pitch;  // In bytes.
    // What a panel of equal rows holds, so that it is filled only once.
    Address source;
    int64_t columns;
  };

  static void Fill(const Operand& operand, Address from, std::byte* panel,
                   int64_t pitch, int64_t rows, int64_t columns);

  BlockProgram blocks_;
  std::vector<Operand> operands_;
  bool joins_rows_ = false;
  bool copies_directly_ = false;
  bool has_panels_ = false;
  int64_t panel_rows_ = 1;
  int64_t panel_columns_ = 1;
  int64_t places_ = 0;  // An offset in scratch.
  int64_t scratch_bytes_ = 0;
  double nanoseconds_ = 0;
};

}  // namespace strida::internal::cpu

#endif  // STRIDA_DEVICE_CPU_KERNELS_TILE_PROGRAM_H_
