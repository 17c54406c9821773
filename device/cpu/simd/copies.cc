// Copies between strided matrices: the way in and out for every operand that
// the other loops cannot read where it lies.

#include <cstdint>
#include <cstring>
#include <utility>

#include "strida/device/cpu/simd/routines.h"
#include "strida/tensor/core/dtype.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "device/cpu/simd/copies.cc"
#include "hwy/foreach_target.h"  // IWYU pragma: keep
// These must follow foreach_target.h.
#include "hwy/cache_control.h"
#include "hwy/highway.h"
#include "strida/device/cpu/simd/loops-inl.h"

HWY_BEFORE_NAMESPACE();
namespace strida::internal::cpu::HWY_NAMESPACE {
namespace {

// Element types here are unsigned integers that stand for any of their size.
template <typename U>
using Source = Strided<const U*>;
template <typename U>
using Target = Strided<U*>;

template <typename U>
HWY_NOINLINE void CopyElements(Target<U> to, Source<U> from, int64_t rows,
                               int64_t columns) {
  if (columns < 8 && rows > columns) {
    std::swap(to.row_stride, to.column_stride);
    std::swap(from.row_stride, from.column_stride);
    std::swap(rows, columns);
  }
  for (int64_t row = 0; row < rows; ++row) {
    const U* in = from.data + row * from.row_stride;
    U* out = to.data + row * to.row_stride;
    HWY_UNROLL(4)
    for (int64_t i = 0; i < columns; ++i) {
      std::memcpy(out + i * to.column_stride, in + i * from.column_stride,
                  sizeof(U));
    }
  }
}

// Each row from `kStride`: 1, 2, -1 or 0. Rows hold at least one vector of D,
// and their last vector overlaps the one before.
template <int kStride, typename D, typename U>
void CopyRows(D d, Target<U> to, Source<U> from, int64_t rows,
              int64_t columns) {
  constexpr int64_t kStep = hn::MaxLanes(D());
  const auto copy = [&](int64_t row, int64_t i) HWY_ATTR {
    const U* in = from.data + row * from.row_stride;
    U* out = to.data + row * to.row_stride + i;
    if constexpr (kStride == 1) {
      hn::StoreU(hn::LoadU(d, in + i), d, out);
    } else if constexpr (kStride == 2) {
      // The second half is loaded one back, so as not to pass the last element.
      const auto low = hn::LoadU(d, in + 2 * i);
      const auto high = hn::LoadU(d, in + 2 * i + kStep - 1);
      if constexpr (kStep == 1) {
        hn::StoreU(low, d, out);
      } else {
        hn::StoreU(ConcatEven(d, Reverse2(d, high), low), d, out);
      }
    } else if constexpr (kStride == -1) {
      hn::StoreU(hn::Reverse(d, hn::LoadU(d, in - i - (kStep - 1))), d, out);
    } else {
      U bits;
      std::memcpy(&bits, in, sizeof(U));
      hn::StoreU(hn::Set(d, bits), d, out);
    }
  };
  if (columns <= 2 * kStep) {
    for (int64_t row = 0; row < rows; ++row) {
      copy(row, 0);
      copy(row, columns - kStep);
    }
    return;
  }
  for (int64_t row = 0; row < rows; ++row) {
    HWY_UNROLL(2)
    for (int64_t i = 0; i < columns - kStep; i += kStep) copy(row, i);
    copy(row, columns - kStep);
  }
}

// The same with the widest vector that fits.
template <int kStride, typename U>
void CopyRows(Target<U> to, Source<U> from, int64_t rows, int64_t columns) {
  constexpr int64_t kNarrow = sizeof(U) == 8 ? 2 : 4;
  if (columns >= kLanes<U>) {
    CopyRows<kStride>(Tag<U>(), to, from, rows, columns);
  } else if (columns >= kNarrow) {
    CopyRows<kStride>(hn::CappedTag<U, kNarrow>(), to, from, rows, columns);
  } else {
    CopyElements(to, from, rows, columns);
  }
}

// Splits `count` groups of kWays neighbours into kWays rows, or the reverse.
template <int kWays, bool kSplit, typename U>
void Interleave(const U* in, U* out, int64_t pitch, int64_t count) {
  const hn::CappedTag<U, 32 / sizeof(U)> d;
  constexpr int64_t kStep = hn::MaxLanes(decltype(d)());
  constexpr int64_t kFetchAhead = 2048 / sizeof(U);
  for (int64_t next = 0; next < count; next += kStep) {
    const int64_t i = HWY_MIN(next, count - kStep);
    hn::Vec<decltype(d)> v[4];
    if constexpr (kSplit) {
      const U* at = in + i * kWays;
      for (int j = 0; j < kWays; j += 2)
        hwy::Prefetch(at + kFetchAhead + j * kStep);
      if (kWays == 2) hn::LoadInterleaved2(d, at, v[0], v[1]);
      if (kWays == 3) hn::LoadInterleaved3(d, at, v[0], v[1], v[2]);
      if (kWays == 4) hn::LoadInterleaved4(d, at, v[0], v[1], v[2], v[3]);
      for (int j = 0; j < kWays; ++j) hn::StoreU(v[j], d, out + j * pitch + i);
    } else {
      for (int j = 0; j < kWays; ++j) v[j] = hn::LoadU(d, in + j * pitch + i);
      U* at = out + i * kWays;
      if (kWays == 2) hn::StoreInterleaved2(v[0], v[1], d, at);
      if (kWays == 3) hn::StoreInterleaved3(v[0], v[1], v[2], d, at);
      if (kWays == 4) hn::StoreInterleaved4(v[0], v[1], v[2], v[3], d, at);
    }
  }
}

template <bool kSplit, typename U>
void Interleave(int64_t ways, const U* in, U* out, int64_t pitch,
                int64_t count) {
  if (ways == 2) Interleave<2, kSplit>(in, out, pitch, count);
  if (ways == 3) Interleave<3, kSplit>(in, out, pitch, count);
  if (ways == 4) Interleave<4, kSplit>(in, out, pitch, count);
}

#if HWY_TARGET != HWY_SCALAR
// Transposes 16 bytes of each of as many source rows as D has lanes. Loading
// the halves of a vector from two rows leaves only shuffles within halves.
template <typename D, typename U>
HWY_INLINE void TransposeBlock(D d, const U* in, int64_t in_pitch, U* out,
                               int64_t out_pitch) {
  constexpr int kSide = 16 / sizeof(U);
  const hn::Full128<U> half;
  hn::Vec<D> v[kSide];
  HWY_UNROLL(16)
  for (int i = 0; i < kSide; ++i) {
    const auto low = hn::LoadU(half, in + i * in_pitch);
    if constexpr (hn::MaxLanes(D()) == kSide) {
      v[i] = low;
    } else {
      v[i] = hn::Combine(d, hn::LoadU(half, in + (i + kSide) * in_pitch), low);
    }
  }
  HWY_UNROLL(4)
  for (int round = 1; round < kSide; round *= 2) {
    hn::Vec<D> mixed[kSide];
    HWY_UNROLL(8)
    for (int i = 0; i < kSide / 2; ++i) {
      mixed[2 * i] = hn::InterleaveLower(d, v[i], v[i + kSide / 2]);
      mixed[2 * i + 1] = hn::InterleaveUpper(d, v[i], v[i + kSide / 2]);
    }
    HWY_UNROLL(16)
    for (int i = 0; i < kSide; ++i) v[i] = mixed[i];
  }
  HWY_UNROLL(16)
  for (int i = 0; i < kSide; ++i) hn::StoreU(v[i], d, out + i * out_pitch);
}

// Reads a few source rows at a time from end to end, and prefetches the next.
template <typename D, typename U>
void Transpose(D d, Target<U> to, Source<U> from, int64_t rows,
               int64_t columns) {
  constexpr int64_t kSide = 16 / sizeof(U);
  constexpr int64_t kWidth = hn::MaxLanes(D());
  const int64_t pitch = from.column_stride;
  for (int64_t next_column = 0; next_column < columns; next_column += kWidth) {
    const int64_t column = HWY_MIN(next_column, columns - kWidth);
    const U* in = from.data + column * pitch;
    const U* ahead =
        from.data + HWY_MIN(column + 2 * kWidth, columns - kWidth) * pitch;
    for (int64_t next_row = 0; next_row < rows; next_row += kSide) {
      const int64_t row = HWY_MIN(next_row, rows - kSide);
      if (next_row % (4 * kSide) == 0) {
        for (int i = 0; i < kWidth; ++i) hwy::Prefetch(ahead + i * pitch + row);
      }
      TransposeBlock(d, in + row, pitch, to.data + row * to.row_stride + column,
                     to.row_stride);
    }
  }
}
#endif

// For a target with contiguous rows and a source with contiguous columns.
template <typename U>
void Transpose(Target<U> to, Source<U> from, int64_t rows, int64_t columns) {
  constexpr int64_t kSide = 16 / sizeof(U);
  if (rows <= 4 && from.column_stride == rows && columns >= 2 * kSide) {
    return Interleave<true>(rows, from.data, to.data, to.row_stride, columns);
  }
  if (columns <= 4 && to.row_stride == columns && rows >= 2 * kSide) {
    return Interleave<false>(columns, from.data, to.data, from.column_stride,
                             rows);
  }
#if HWY_TARGET != HWY_SCALAR
  if (rows >= kSide && columns >= 2 * kSide) {
    return Transpose(hn::CappedTag<U, 2 * kSide>(), to, from, rows, columns);
  }
  if (rows >= kSide && columns >= kSide) {
    return Transpose(hn::Full128<U>(), to, from, rows, columns);
  }
#endif
  CopyElements(to, from, rows, columns);
}

template <typename U>
void Copy(const Strided<void*>& target, const Strided<const void*>& source,
          int64_t rows, int64_t columns) {
  Target<U> to{static_cast<U*>(target.data), target.row_stride,
               target.column_stride};
  Source<U> from{static_cast<const U*>(source.data), source.row_stride,
                 source.column_stride};
  if (rows > 1 &&
      (columns == 1 || (to.row_stride == 1 && to.column_stride != 1))) {
    std::swap(to.row_stride, to.column_stride);
    std::swap(from.row_stride, from.column_stride);
    std::swap(rows, columns);
  }
  if (to.column_stride != 1) {
    CopyElements(to, from, rows, columns);
  } else if (from.column_stride == 1) {
    if (to.row_stride == columns && from.row_stride == columns) {
      columns *= std::exchange(rows, 1);
    }
    CopyRows<1>(to, from, rows, columns);
  } else if (from.column_stride == 0) {
    CopyRows<0>(to, from, rows, columns);
  } else if (from.column_stride == -1) {
    CopyRows<-1>(to, from, rows, columns);
  } else if (from.row_stride == 1 && rows > 1) {
    Transpose(to, from, rows, columns);
  } else if (from.column_stride == 2) {
    CopyRows<2>(to, from, rows, columns);
  } else {
    CopyElements(to, from, rows, columns);
  }
}

}  // namespace

void InstallCopies(Routines& routines) {
  for (int i = 0; i <= static_cast<int>(DType::kF64); ++i) {
    const auto dtype = static_cast<DType>(i);
    const int64_t size = SizeOf(dtype);
    routines.copy[dtype] = size == 1   ? Copy<uint8_t>
                           : size == 2 ? Copy<uint16_t>
                           : size == 4 ? Copy<uint32_t>
                                       : Copy<uint64_t>;
  }
}

}  // namespace strida::internal::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
