#ifndef STRIDA_DEVICE_CPU_KERNELS_PACKED_MATRIX_H_
#define STRIDA_DEVICE_CPU_KERNELS_PACKED_MATRIX_H_

#include <cstddef>
#include <cstdint>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "strida/device/cpu/kernels/packer.h"
#include "strida/device/cpu/runtime/context.h"
#include "strida/device/cpu/runtime/weight_cache.h"
#include "strida/device/cpu/simd/routines.h"
#include "strida/tensor/backend/buffer.h"

namespace strida::internal::cpu {

// The layout of a whole `b`, k by n, packed ahead of its product: for each
// `depth_step` rows, the dense panels of all its columns.
class PackedMatrix {
 public:
  PackedMatrix(const Packer& packer, int64_t k, int64_t n, int64_t depth_step);
  virtual ~PackedMatrix() = default;

  int64_t bytes() const { return padded_k_ * row_bytes_; }
  // Where the panels from `column` on lie, for the rows from `depth` on.
  int64_t Offset(int64_t depth, int64_t column) const;
  // What the pass after that one, over `columns` of them, reads of `packed`, in
  // a product that goes down each block of columns in turn.
  Runs Upcoming(const std::byte* packed, int64_t depth, int64_t column,
                int64_t columns) const;

  absl::Status Pack(const Packer::Matrix& from, std::byte* to,
                    Context& context) const;
  // A constant in `buffer`, packed, in memory that other kernels may hold too.
  // Null if the device has no room for it.
  WeightCache::Copy Share(backend::Buffer& buffer, const Packer::Matrix& from,
                          Context& context) const;

 protected:
  // Takes the offset, contents and size of one or more panels.
  using PanelUse = absl::FunctionRef<void(int64_t, const std::byte*, size_t)>;

  // Shows `use` all of the panels, on many threads. A subclass may compute them
  // from `from`, which then need not be k by n.
  virtual absl::Status ForEachPanel(const Packer::Matrix& from,
                                    Context& context, PanelUse use) const;

  // Tells apart the ways in which subclasses compute them.
  virtual int64_t method() const { return 0; }

  const Packer& packer() const { return packer_; }
  int64_t columns() const { return n_; }
  int64_t depth_step() const { return depth_step_; }

 private:
  const Packer packer_;
  const int64_t k_;
  const int64_t padded_k_;  // To whole runs.
  const int64_t n_;
  const int64_t depth_step_;
  const int64_t row_bytes_;
};

}  // namespace strida::internal::cpu

#endif  // STRIDA_DEVICE_CPU_KERNELS_PACKED_MATRIX_H_
