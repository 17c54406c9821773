#include "strida/device/cpu/kernels/packed_matrix.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "absl/status/status.h"
#include "strida/device/cpu/kernels/kernels.h"
#include "strida/device/cpu/kernels/packer.h"
#include "strida/device/cpu/runtime/context.h"
#include "strida/device/cpu/runtime/weight_cache.h"
#include "strida/device/cpu/simd/routines.h"
#include "strida/tensor/backend/buffer.h"

namespace strida::internal::cpu {

PackedMatrix::PackedMatrix(const Packer& packer, int64_t k, int64_t n,
                           int64_t depth_step)
    : packer_(packer),
      k_(k),
      padded_k_(RoundUp(k, packer.run())),
      n_(n),
      depth_step_(RoundUp(depth_step, packer.run())),
      row_bytes_(RoundUp(n, packer.gemm().panel_width) * packer.size()) {}

int64_t PackedMatrix::Offset(int64_t depth, int64_t column) const {
  return depth * row_bytes_ +
         column * std::min(depth_step_, padded_k_ - depth) * packer_.size();
}

Runs PackedMatrix::Upcoming(const std::byte* packed, int64_t depth,
                            int64_t column, int64_t columns) const {
  depth += depth_step_;
  if (depth >= k_) {
    depth = 0;
    column = column + columns < n_ ? column + columns : 0;
  }
  const int64_t length =
      RoundUp(std::min(columns, n_ - column), packer_.gemm().panel_width) *
      packer_.size();
  return {reinterpret_cast<uintptr_t>(packed + Offset(depth, column)), length,
          std::min(depth_step_, k_ - depth), length};
}

absl::Status PackedMatrix::ForEachPanel(const Packer::Matrix& from,
                                        Context& context, PanelUse use) const {
  // Several panels at a time, so that rows are read in runs.
  const int64_t width = 4 * packer_.gemm().panel_width;
  const int64_t across = CeilDiv(n_, width);
  const Job job{CeilDiv(k_, depth_step_) * across,
                static_cast<double>(bytes()) / 8,
                packer_.ScratchBytes(depth_step_ * width)};
  return context.Run(job, [&](int64_t i, int64_t end, std::byte* scratch) {
    for (; i < end; ++i) {
      const int64_t depth = i / across * depth_step_;
      const int64_t column = i % across * width;
      const int64_t k = std::min(depth_step_, k_ - depth);
      const int64_t n = std::min(width, n_ - column);
      Packer::Matrix part = from;
      part.data += (depth * from.row_stride + column * from.column_stride) *
                   packer_.source_size();
      packer_.Pack(part, k, n, scratch);
      use(Offset(depth, column), scratch,
          packer_.PanelElements(k, n) * packer_.size());
    }
  });
}

absl::Status PackedMatrix::Pack(const Packer::Matrix& from, std::byte* to,
                                Context& context) const {
  return ForEachPanel(from, context,
                      [&](int64_t offset, const std::byte* panel, size_t size) {
                        std::memcpy(to + offset, panel, size);
                      });
}

WeightCache::Copy PackedMatrix::Share(backend::Buffer& buffer,
                                      const Packer::Matrix& from,
                                      Context& context) const {
  const int64_t dtypes = static_cast<int64_t>(packer_.source_dtype()) << 8 |
                         static_cast<int64_t>(packer_.dtype());
  const WeightCache::Key key = {static_cast<int64_t>(buffer.Version()),
                                from.data,
                                from.row_stride,
                                from.column_stride,
                                k_,
                                n_,
                                depth_step_,
                                dtypes,
                                method()};
  if (key[0] == 0) return nullptr;
  if (WeightCache::Copy copy = context.weights().Find(key)) return copy;
  return context.weights().Add(key, bytes(), [&](std::byte* to) {
    return Pack(from, to, context).ok();
  });
}

}  // namespace strida::internal::cpu
