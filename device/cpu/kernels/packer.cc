#include "strida/device/cpu/kernels/packer.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "strida/device/cpu/kernels/grid.h"
#include "strida/device/cpu/kernels/kernels.h"
#include "strida/device/cpu/runtime/memory.h"
#include "strida/device/cpu/simd/narrow_gemm.h"
#include "strida/device/cpu/simd/routines.h"
#include "strida/tensor/core/dtype.h"

namespace strida::internal::cpu {

Packer::Packer(DType dtype, const Routines& routines)
    : gemm_(routines.gemm[ComputeDType(dtype)]),
      copy_(routines.copy[dtype]),
      convert_(ComputeDType(dtype) == dtype
                   ? nullptr
                   : routines.casts[dtype][DType::kF32]),
      source_dtype_(dtype),
      dtype_(ComputeDType(dtype)),
      source_size_(SizeOf(dtype)),
      size_(SizeOf(dtype_)) {}

Packer::Packer(DType dtype, DType target, const NarrowGemm& narrow,
               const Routines& routines)
    : gemm_(narrow.gemm),
      copy_(routines.copy[dtype]),
      copy_runs_(routines.copy[DType::kU32]),
      convert_(dtype == target    ? nullptr
               : IsInteger(dtype) ? narrow.flip
                                  : routines.casts[dtype][target]),
      source_dtype_(dtype),
      dtype_(target),
      source_size_(SizeOf(dtype)),
      size_(SizeOf(target)),
      run_(narrow.run) {}

int64_t Packer::DepthStep(int64_t k, int64_t most) {
  return std::min(
      k, RoundUp(CeilDiv(k, CeilDiv(k, most)), std::min(kGranule, most)));
}

int64_t Packer::Pitch(int64_t columns) const {
  const int64_t line = kCacheLine / size_;
  return columns < line ? RoundUp(columns, run_)
                        : (CeilDiv(columns, line) | 1) * line;
}

int64_t Packer::PanelElements(int64_t rows, int64_t columns) const {
  return RoundUp(rows, run_) * RoundUp(columns, gemm_.panel_width);
}

int64_t Packer::ScratchBytes(int64_t elements) const {
  const bool takes_two_steps = widens() || run_ > 1;
  return RoundUp(elements, kGranule) *
         (size_ + (takes_two_steps ? source_size_ : 0));
}

std::byte* Packer::Source(int64_t elements, std::byte* scratch) const {
  return widens() ? scratch + RoundUp(elements, kGranule) * size_ : scratch;
}

void Packer::Finish(int64_t elements, std::byte* scratch) const {
  if (!widens()) return;
  convert_(scratch, Source(elements, scratch), nullptr, nullptr,
           RoundUp(elements, kGranule), 0);
}

void Packer::Stage(const Matrix& from, int64_t rows, int64_t columns,
                   std::byte* scratch) const {
  const int64_t pitch = Pitch(columns);
  if (widens() && from.column_stride == 1 && columns % kGranule == 0) {
    for (int64_t row = 0; row < rows; ++row) {
      convert_(scratch + row * pitch * size_,
               At(from.data + row * from.row_stride * source_size_), nullptr,
               nullptr, columns, 0);
    }
    return;
  }
  copy_({Source(rows * pitch, scratch), pitch, 1},
        {At(from.data), from.row_stride, from.column_stride}, rows, columns);
  Finish(rows * pitch, scratch);
  const int64_t padding = RoundUp(columns, run_) - columns;
  for (int64_t row = 0; padding != 0 && row < rows; ++row) {
    std::memset(scratch + (row * pitch + columns) * size_, 0, padding * size_);
  }
}

// The runs of a contiguous column are words, so a panel is their transpose.
void Packer::PackRuns(const Matrix& from, int64_t rows, int64_t columns,
                      std::byte* scratch) const {
  const int64_t width = gemm_.panel_width;
  const int64_t depth = RoundUp(rows, run_);
  const int64_t panel_bytes = depth * width * size_;
  const bool lies_in_words = from.row_stride == 1 && depth == rows &&
                             from.column_stride % run_ == 0 &&
                             from.data % (run_ * size_) == 0;
  std::byte* staged = scratch + PanelElements(rows, columns) * size_;
  for (int64_t column = 0; column < columns; column += width) {
    const int64_t count = std::min(width, columns - column);
    Strided<const void*> words = {
        At(from.data + column * from.column_stride * size_), 1,
        from.column_stride / run_};
    if (!lies_in_words) {
      if (depth != rows) std::memset(staged, 0, panel_bytes);
      copy_({staged, depth, 1},
            {words.data, from.column_stride, from.row_stride}, count, rows);
      words = {staged, 1, depth / run_};
    }
    if (count < width) std::memset(scratch, 0, panel_bytes);
    copy_runs_({scratch, width, 1}, words, depth / run_, count);
    scratch += panel_bytes;
  }
}

void Packer::Pack(const Matrix& from, int64_t rows, int64_t columns,
                  std::byte* scratch) const {
  const int64_t width = gemm_.panel_width;
  if (IsReady(from.column_stride)) {
    gemm_.pack({At(from.data), from.row_stride, rows, columns}, scratch,
               PanelElements(rows, 1));
    return;
  }
  if (run_ > 1) return PackRuns(from, rows, columns, scratch);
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
