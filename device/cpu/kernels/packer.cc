#include "strida/device/cpu/kernels/packer.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "strida/device/cpu/kernels/grid.h"
#include "strida/device/cpu/kernels/kernels.h"
#include "strida/device/cpu/runtime/memory.h"
#include "strida/device/cpu/simd/routines.h"
#include "strida/tensor/core/dtype.h"

namespace strida::internal::cpu {

Packer::Packer(DType dtype, const Routines& routines)
    : gemm_(routines.gemm[ComputeDType(dtype)]),
      copy_(routines.copy[dtype]),
      widen_(ComputeDType(dtype) == dtype ? nullptr
                                          : routines.casts[dtype][DType::kF32]),
      source_dtype_(dtype),
      source_size_(SizeOf(dtype)),
      size_(SizeOf(ComputeDType(dtype))) {}

int64_t Packer::DepthStep(int64_t k, int64_t most) {
  return std::min(
      k, RoundUp(CeilDiv(k, CeilDiv(k, most)), std::min(kGranule, most)));
}

int64_t Packer::Pitch(int64_t columns) const {
  const int64_t line = kCacheLine / size_;
  return columns < line ? columns : (CeilDiv(columns, line) | 1) * line;
}

int64_t Packer::PanelElements(int64_t rows, int64_t columns) const {
  return rows * RoundUp(columns, gemm_.panel_width);
}

int64_t Packer::ScratchBytes(int64_t elements) const {
  return RoundUp(elements, kGranule) * (size_ + (widens() ? source_size_ : 0));
}

std::byte* Packer::Source(int64_t elements, std::byte* scratch) const {
  return widens() ? scratch + RoundUp(elements, kGranule) * size_ : scratch;
}

void Packer::Finish(int64_t elements, std::byte* scratch) const {
  if (!widens()) return;
  widen_(scratch, Source(elements, scratch), nullptr, nullptr,
         RoundUp(elements, kGranule), 0);
}

void Packer::Stage(const Matrix& from, int64_t rows, int64_t columns,
                   std::byte* scratch) const {
  const int64_t pitch = Pitch(columns);
  if (widens() && from.column_stride == 1 && columns % kGranule == 0) {
    for (int64_t row = 0; row < rows; ++row) {
      widen_(scratch + row * pitch * size_,
             At(from.data + row * from.row_stride * source_size_), nullptr,
             nullptr, columns, 0);
    }
    return;
  }
  copy_({Source(rows * pitch, scratch), pitch, 1},
        {At(from.data), from.row_stride, from.column_stride}, rows, columns);
  Finish(rows * pitch, scratch);
}

void Packer::Pack(const Matrix& from, int64_t rows, int64_t columns,
                  std::byte* scratch) const {
  const int64_t width = gemm_.panel_width;
  if (IsReady(from.column_stride)) {
    gemm_.pack({At(from.data), from.row_stride, rows, columns}, scratch,
               rows * width);
    return;
  }
  const int64_t elements = PanelElements(rows, columns);
  std::byte* panels = Source(elements, scratch);
  for (int64_t column = 0; column < columns; column += width) {
    std::byte* panel = panels + column * rows * source_size_;
    const int64_t count = std::min(width, columns - column);
    if (count < width) std::memset(panel, 0, rows * width * source_size_);
    copy_({panel, width, 1},
          {At(from.data + column * from.column_stride * source_size_),
           from.row_stride, from.column_stride},
          rows, count);
  }
  Finish(elements, scratch);
}

}  // namespace strida::internal::cpu
