#include "strida/tensor/linalg/host/loops.h"

#include <cmath>
#include <cstdint>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tensor/linalg/host/loops.cc"
#include "hwy/foreach_target.h"  // IWYU pragma: keep
// These must follow foreach_target.h.
#include "hwy/cache_control.h"
#include "hwy/highway.h"
#include "strida/tensor/simd/for_targets.h"

HWY_BEFORE_NAMESPACE();
namespace strida::internal::linalg::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

template <typename R>
using Tag = hn::CappedTag<R, 64 / sizeof(R)>;
template <typename R>
using Vector = hn::Vec<Tag<R>>;
template <typename R>
constexpr int64_t kLanes = hn::MaxLanes(Tag<R>());
static_assert(kLanes<double> >= 2, "a vector must hold a complex number");

// A tile's sums take three quarters of the registers.
constexpr int kTileRows = 6;
constexpr int kTileVectors = HWY_REGISTERS / 8;

// `count` elements if kPartial, and otherwise a whole vector.
template <bool kPartial, typename R>
HWY_INLINE Vector<R> Read(const R* from, int64_t count) {
  if constexpr (kPartial) return hn::LoadN(Tag<R>(), from, count);
  return hn::LoadU(Tag<R>(), from);
}

template <bool kPartial, typename R>
HWY_INLINE void Write(Vector<R> value, R* to, int64_t count) {
  if constexpr (kPartial) return hn::StoreN(value, Tag<R>(), to, count);
  hn::StoreU(value, Tag<R>(), to);
}

template <typename R>
HWY_INLINE Vector<R> Pairs(R real, R imag) {
  return hn::OddEven(hn::Set(Tag<R>(), imag), hn::Set(Tag<R>(), real));
}

// The address need not exist.
template <typename R>
HWY_INLINE void Fetch(const R* base, int64_t offset) {
  __builtin_prefetch(reinterpret_cast<const void*>(
      reinterpret_cast<uintptr_t>(base) + offset * sizeof(R)));
}

// ---- multiply ----

// Tiles of one shape, in real rows and columns. The real and the imaginary
// parts of a row of `a` count as two rows.
struct Region {
  int64_t row, end_row, column, end_column;
};

template <typename R, int kRows, int kVectors, bool kPartial>
HWY_INLINE void Tile(const ProductBlock<R>& block, const R* const* rows,
                     const R* b, R* c, int64_t count) {
  const Tag<R> d;
  constexpr int64_t kN = kLanes<R>;
  const int64_t a_step = block.a_column_stride, b_step = block.b_row_stride;
  const int64_t c_pitch = block.c_row_stride;
  const int height = block.is_complex ? kRows / 2 : kRows;
  Vector<R> sums[kRows][kVectors];
  HWY_UNROLL(8)
  for (int i = 0; i < kRows; ++i) {
    HWY_UNROLL(4)
    for (int j = 0; j < kVectors; ++j) {
      sums[i][j] = hn::Zero(d);
      if (kVectors == kTileVectors && j * kN * sizeof(R) % 64 == 0) {
        Fetch(c, i * c_pitch + j * kN);
      }
    }
  }
  HWY_UNROLL(1)
  for (int64_t p = block.k, at = 0; p > 0; --p, at += a_step, b += b_step) {
    Vector<R> right[kVectors];
    HWY_UNROLL(4)
    for (int j = 0; j < kVectors; ++j) {
      right[j] = Read<kPartial>(b + j * kN, count);
    }
    HWY_UNROLL(8)
    for (int i = 0; i < kRows; ++i) {
      const Vector<R> left = hn::Set(d, rows[i][at]);
      HWY_UNROLL(4)
      for (int j = 0; j < kVectors; ++j) {
        sums[i][j] = hn::MulAdd(left, right[j], sums[i][j]);
      }
    }
  }
  if (block.is_complex) {
    const R a_sign = block.conjugates_a ? -1 : 1;
    const R b_sign = block.conjugates_b ? -1 : 1;
    const Vector<R> straight = Pairs<R>(1, b_sign);
    const Vector<R> crossed = Pairs<R>(-a_sign * b_sign, a_sign);
    HWY_UNROLL(4)
    for (int64_t i = 0; i < kRows / 2; ++i) {
      HWY_UNROLL(4)
      for (int j = 0; j < kVectors; ++j) {
        sums[i][j] = hn::MulAdd(hn::Reverse2(d, sums[2 * i + 1][j]), crossed,
                                hn::Mul(sums[2 * i][j], straight));
      }
    }
  }
  const Vector<R> sign = hn::Set(d, block.sign);
  const bool accumulates = block.accumulates;
  HWY_UNROLL(8)
  for (int i = 0; i < kRows; ++i) {
    if (i >= height) continue;
    Vector<R> old[kVectors];
    HWY_UNROLL(4)
    for (int j = 0; j < kVectors; ++j) old[j] = hn::Zero(d);
    if (accumulates) {
      HWY_UNROLL(4)
      for (int j = 0; j < kVectors; ++j) {
        old[j] = Read<kPartial>(c + i * c_pitch + j * kN, count);
      }
    }
    HWY_UNROLL(4)
    for (int j = 0; j < kVectors; ++j) {
      Write<kPartial>(hn::MulAdd(sign, sums[i][j], old[j]),
                      c + i * c_pitch + j * kN, count);
    }
  }
}

template <typename R, int kRows, int kVectors, bool kPartial>
HWY_NOINLINE void Tiles(const ProductBlock<R>& block, const Region& region) {
  const int shift = block.is_complex ? 1 : 0;
  HWY_UNROLL(1)
  for (int64_t row = region.row; row < region.end_row; row += kRows) {
    const R* rows[kRows];
    for (int i = 0; i < kRows; ++i) {
      rows[i] =
          block.a + ((row + i) >> shift) * block.a_row_stride + (i & shift);
    }
    R* c = block.c + (row >> shift) * block.c_row_stride;
    HWY_UNROLL(1)
    for (int64_t column = region.column; column < region.end_column;
         column += kVectors * kLanes<R>) {
      Tile<R, kRows, kVectors, kPartial>(block, rows, block.b + column,
                                         c + column,
                                         region.end_column - column);
    }
  }
}

template <typename R, int kRows>
HWY_INLINE void Band(const ProductBlock<R>& block, int64_t row,
                     int64_t end_row) {
  if (row == end_row) return;
  const int64_t n = block.n << (block.is_complex ? 1 : 0);
  Region region = {row, end_row, 0, 0};
  const auto take = [&](auto tiles, int64_t width) HWY_ATTR {
    region.column = region.end_column;
    region.end_column = n - n % width;
    if (region.column != region.end_column) tiles(block, region);
  };
  take(Tiles<R, kRows, kTileVectors, false>, kTileVectors * kLanes<R>);
  take(Tiles<R, kRows, 2, false>, 2 * kLanes<R>);
  take(Tiles<R, kRows, 1, true>, 1);
}

template <typename R>
void Multiply(const ProductBlock<R>& block) {
  const int64_t m = block.m << (block.is_complex ? 1 : 0);
  // Two bands of 4 beat one of 6 and one of 2.
  int64_t sixes = m - m % kTileRows;
  if (sixes > 0 && (m - sixes) / 2 == 1) sixes -= kTileRows;
  const int64_t fours = m - (m - sixes) % 4;
  const int64_t twos = m - m % 2;
  Band<R, kTileRows>(block, 0, sixes);
  Band<R, 4>(block, sixes, fours);
  Band<R, 2>(block, fours, twos);
  Band<R, 1>(block, twos, m);
}

// ---- dot ----

constexpr int kDotColumns = 4;

// Rows and columns past the block's end repeat its last, and are dropped.
template <typename R, int kRows, bool kComplex>
HWY_NOINLINE void DotTile(const ProductBlock<R>& block, int64_t row,
                          int64_t column) {
  const Tag<R> d;
  constexpr int kPartsOf = kComplex ? 2 : 1;
  const R* rows[kRows];
  const R* columns[kDotColumns];
  Vector<R> sums[kRows][kDotColumns][kPartsOf];
  for (int i = 0; i < kRows; ++i) {
    rows[i] = block.a + HWY_MIN(row + i, block.m - 1) * block.a_row_stride;
    for (int j = 0; j < kDotColumns; ++j) {
      for (Vector<R>& sum : sums[i][j]) sum = hn::Zero(d);
    }
  }
  for (int j = 0; j < kDotColumns; ++j) {
    columns[j] =
        block.b + HWY_MIN(column + j, block.n - 1) * block.b_column_stride;
  }
  const int64_t k = block.k * kPartsOf;
  const auto step = [&]<bool kPartial>(int64_t p) HWY_ATTR
      __attribute__((always_inline)) {
        Vector<R> right[kDotColumns];
        HWY_UNROLL(4)
        for (int j = 0; j < kDotColumns; ++j) {
          right[j] = Read<kPartial>(columns[j] + p, k - p);
        }
        HWY_UNROLL(4)
        for (int i = 0; i < kRows; ++i) {
          Vector<R> left = Read<kPartial>(rows[i] + p, k - p);
          HWY_UNROLL(2)
          for (int part = 0; part < kPartsOf; ++part) {
            if (part == 1) left = hn::Reverse2(d, left);
            HWY_UNROLL(4)
            for (int j = 0; j < kDotColumns; ++j) {
              sums[i][j][part] = hn::MulAdd(left, right[j], sums[i][j][part]);
            }
          }
        }
      };
  int64_t p = 0;
  HWY_UNROLL(1)
  for (; p + kLanes<R> <= k; p += kLanes<R>) step.template operator()<false>(p);
  if (p < k) step.template operator()<true>(p);
  const R a_sign = block.conjugates_a ? -1 : 1;
  const R b_sign = block.conjugates_b ? -1 : 1;
  const Vector<R> signs[] = {Pairs<R>(1, -a_sign * b_sign),
                             Pairs<R>(a_sign, b_sign)};
  R totals[kRows][kDotColumns][kPartsOf];
  HWY_UNROLL(4)
  for (int i = 0; i < kRows; ++i) {
    HWY_UNROLL(4)
    for (int j = 0; j < kDotColumns; ++j) {
      HWY_UNROLL(2)
      for (int part = 0; part < kPartsOf; ++part) {
        const Vector<R> sum = sums[i][j][part];
        totals[i][j][part] =
            hn::ReduceSum(d, kComplex ? hn::Mul(sum, signs[part]) : sum);
      }
    }
  }
  HWY_UNROLL(1)
  for (int64_t i = 0; i < HWY_MIN(kRows, block.m - row); ++i) {
    HWY_UNROLL(1)
    for (int64_t j = 0; j < HWY_MIN(kDotColumns, block.n - column); ++j) {
      R* c = block.c + (row + i) * block.c_row_stride +
             (column + j) * block.c_column_stride;
      for (int part = 0; part < kPartsOf; ++part) {
        c[part] =
            block.sign * totals[i][j][part] + (block.accumulates ? c[part] : 0);
      }
    }
  }
}

template <typename R, bool kComplex>
HWY_INLINE void Dots(const ProductBlock<R>& block) {
  constexpr int kRows = kComplex ? kTileVectors / 2 : kTileVectors;
  for (int64_t column = 0; column < block.n; column += kDotColumns) {
    int64_t row = 0;
    for (; 2 * (block.m - row) > kRows; row += kRows) {
      DotTile<R, kRows, kComplex>(block, row, column);
    }
    for (; row < block.m; ++row) DotTile<R, 1, kComplex>(block, row, column);
  }
}

template <typename R>
void Dot(const ProductBlock<R>& block) {
  block.is_complex ? Dots<R, true>(block) : Dots<R, false>(block);
}

// ---- substitute ----

// x / z is x * (real + imag i) / scale, in which no step overflows.
template <typename R>
struct Divisor {
  R scale, real, imag;
};

template <typename R, bool kComplex>
HWY_INLINE Divisor<R> DivisorOf(const R* z, R imag_sign) {
  if constexpr (!kComplex) return {*z, 1, 0};
  if (z[1] == 0) return {z[0], 1, 0};
  const R scale = HWY_MAX(std::abs(z[0]), std::abs(z[1]));
  const R real = z[0] / scale, imag = imag_sign * z[1] / scale;
  const R norm = real * real + imag * imag;
  return {scale, real / norm, -imag / norm};
}

template <typename R, int kVectors, bool kPartial, bool kComplex>
HWY_INLINE void SubstituteRun(const TriangularBlock<R>& block, int64_t row,
                              int64_t column, int64_t count,
                              const Divisor<R>& divisor) {
  const Tag<R> d;
  constexpr int64_t kN = kLanes<R>;
  const R* t = block.t + row * block.t_row_stride;
  R* x = block.b + column;
  const int64_t t_step = block.t_column_stride, x_step = block.b_row_stride;
  Vector<R> sums[kVectors], crossed[kVectors];
  HWY_UNROLL(4)
  for (int j = 0; j < kVectors; ++j) sums[j] = crossed[j] = hn::Zero(d);
  HWY_UNROLL(1)
  for (int64_t p = 0; p < row; ++p) {
    HWY_UNROLL(4)
    for (int j = 0; j < kVectors; ++j) {
      const Vector<R> known = Read<kPartial>(x + j * kN, count);
      sums[j] = hn::MulAdd(hn::Set(d, t[0]), known, sums[j]);
      if constexpr (kComplex) {
        crossed[j] = hn::MulAdd(hn::Set(d, t[1]), known, crossed[j]);
      }
    }
    t += t_step;
    x += x_step;
  }
  const R sign = block.conjugates_t ? -1 : 1;
  const bool divides = !block.has_unit_diagonal;
  HWY_UNROLL(4)
  for (int j = 0; j < kVectors; ++j) {
    if constexpr (kComplex) {
      sums[j] = hn::MulAdd(hn::Reverse2(d, crossed[j]), Pairs<R>(-sign, sign),
                           sums[j]);
    }
    Vector<R> value = hn::Sub(Read<kPartial>(x + j * kN, count), sums[j]);
    if (kComplex && divisor.imag != 0) {
      value = hn::MulAdd(hn::Reverse2(d, value),
                         Pairs<R>(-divisor.imag, divisor.imag),
                         hn::Mul(value, hn::Set(d, divisor.real)));
    } else if (kComplex && divisor.real != 1) {
      value = hn::Mul(value, hn::Set(d, divisor.real));
    }
    if (divides) value = hn::Div(value, hn::Set(d, divisor.scale));
    Write<kPartial>(value, x + j * kN, count);
  }
}

template <typename R, bool kComplex>
HWY_NOINLINE void SubstituteRows(const TriangularBlock<R>& block) {
  constexpr int kVectors = 4;
  const int64_t n = kComplex ? 2 * block.n : block.n;
  for (int64_t row = 0; row < block.m; ++row) {
    Divisor<R> divisor = {1, 1, 0};
    if (!block.has_unit_diagonal) {
      divisor = DivisorOf<R, kComplex>(
          block.t + row * (block.t_row_stride + block.t_column_stride),
          block.conjugates_t ? -1 : 1);
    }
    int64_t column = 0;
    HWY_UNROLL(1)
    for (; column + kVectors * kLanes<R> <= n; column += kVectors * kLanes<R>) {
      SubstituteRun<R, kVectors, false, kComplex>(block, row, column, 0,
                                                  divisor);
    }
    HWY_UNROLL(1)
    for (; column < n; column += kLanes<R>) {
      SubstituteRun<R, 1, true, kComplex>(
          block, row, column, HWY_MIN(kLanes<R>, n - column), divisor);
    }
  }
}

template <typename R>
void Substitute(const TriangularBlock<R>& block) {
  (block.is_complex ? SubstituteRows<R, true>
                    : SubstituteRows<R, false>)(block);
}

// ---- Moves and searches ----

// Short rows that lie far apart defeat a processor's own prefetcher.
constexpr int64_t kFetchedRows = 8;

template <typename R>
void Copy(const R* from, int64_t from_pitch, R* to, int64_t to_pitch,
          int64_t rows, int64_t columns) {
  for (int64_t row = 0; row < rows; ++row) {
    const R* in = from + row * from_pitch;
    R* out = to + row * to_pitch;
    int64_t j = 0;
    HWY_UNROLL(1)
    for (; j + kLanes<R> <= columns; j += kLanes<R>) {
      Fetch(in, j + kFetchedRows * from_pitch);
      Fetch(out, j + kFetchedRows * to_pitch);
      Write<false>(Read<false>(in + j, 0), out + j, 0);
    }
    if (j == columns) continue;
    Write<true>(Read<true>(in + j, columns - j), out + j, columns - j);
  }
}

template <typename R>
void SwapRows(R* data, int64_t pitch, int64_t columns, const int64_t* others,
              int64_t begin, int64_t end) {
  for (int64_t row = begin; row < end; ++row) {
    R* upper = data + row * pitch;
    R* lower = data + others[row] * pitch;
    const auto swap = [&]<bool kPartial>(int64_t j) HWY_ATTR {
      const Vector<R> held = Read<kPartial>(upper + j, columns - j);
      Write<kPartial>(Read<kPartial>(lower + j, columns - j), upper + j,
                      columns - j);
      Write<kPartial>(held, lower + j, columns - j);
    };
    int64_t j = 0;
    HWY_UNROLL(1)
    for (; j + kLanes<R> <= columns; j += kLanes<R>)
      swap.template operator()<false>(j);
    if (j < columns) swap.template operator()<true>(j);
  }
}

// Each perfect shuffle moves one bit of the row's number to the column's.
template <typename R, bool kPartial>
HWY_INLINE void TransposeSquare(const R* from, int64_t from_pitch, R* to,
                                int64_t to_pitch, int64_t rows,
                                int64_t columns) {
  const Tag<R> d;
  constexpr int64_t kN = kLanes<R>;
  Vector<R> lines[kN];
  HWY_UNROLL(16)
  for (int64_t i = 0; i < kN; ++i) {
    lines[i] = Read<kPartial>(
        from + (kPartial ? HWY_MIN(i, rows - 1) : i) * from_pitch, columns);
  }
  HWY_UNROLL(4)
  for (int64_t bit = 1; bit < kN; bit *= 2) {
    Vector<R> mixed[kN];
    HWY_UNROLL(8)
    for (int64_t i = 0; i < kN / 2; ++i) {
      mixed[2 * i] = hn::InterleaveWholeLower(d, lines[i], lines[i + kN / 2]);
      mixed[2 * i + 1] =
          hn::InterleaveWholeUpper(d, lines[i], lines[i + kN / 2]);
    }
    HWY_UNROLL(16)
    for (int64_t i = 0; i < kN; ++i) lines[i] = mixed[i];
  }
  HWY_UNROLL(16)
  for (int64_t i = 0; i < kN; ++i) {
    if (kPartial && i >= columns) continue;
    Write<kPartial>(lines[i], to + i * to_pitch, rows);
  }
}

template <typename R>
void Transpose(const R* from, int64_t from_pitch, R* to, int64_t to_pitch,
               int64_t rows, int64_t columns) {
  constexpr int64_t kN = kLanes<R>;
  constexpr int64_t kBand = 64;  // Of columns, and so of the rows of `to`.
  for (int64_t band = 0; band < columns; band += kBand) {
    for (int64_t i = 0; i < rows; i += kN) {
      HWY_UNROLL(1)
      for (int64_t j = band; j < HWY_MIN(columns, band + kBand); j += kN) {
        const R* in = from + i * from_pitch + j;
        R* out = to + j * to_pitch + i;
        if (i + kN <= rows && j + kN <= columns) {
          TransposeSquare<R, false>(in, from_pitch, out, to_pitch, kN, kN);
        } else {
          TransposeSquare<R, true>(in, from_pitch, out, to_pitch,
                                   HWY_MIN(kN, rows - i),
                                   HWY_MIN(kN, columns - j));
        }
      }
    }
  }
}

// Magnitudes are compared as integers, which puts NaN above infinity.
template <typename R>
int64_t Largest(const R* x, int64_t count, bool is_complex) {
  const Tag<R> d;
  const hn::RebindToSigned<Tag<R>> bits;
  const int shift = is_complex ? 1 : 0;
  const int64_t n = count << shift;
  const auto magnitudes = [&](int64_t i) HWY_ATTR {
    Vector<R> size = hn::Abs(i + kLanes<R> <= n ? Read<false>(x + i, 0)
                                                : Read<true>(x + i, n - i));
    if (is_complex) size = hn::Add(size, hn::Reverse2(d, size));
    // Two NaNs may add up to either, so all are made one.
    return hn::Min(hn::BitCast(bits, size), hn::BitCast(bits, hn::Set(d, NAN)));
  };
  auto most = hn::Zero(bits);
  HWY_UNROLL(1)
  for (int64_t i = 0; i < n; i += kLanes<R>) {
    most = hn::Max(most, magnitudes(i));
  }
  most = hn::MaxOfLanes(bits, most);
  HWY_UNROLL(1)
  for (int64_t i = 0; i < n; i += kLanes<R>) {
    const intptr_t lane = hn::FindFirstTrue(bits, hn::Eq(magnitudes(i), most));
    if (lane >= 0) return (i + lane) >> shift;
  }
  return 0;
}

template <typename R>
constexpr Loops<R> kLoops = {Multiply<R>,  Dot<R>,      Substitute<R>, Copy<R>,
                             Transpose<R>, SwapRows<R>, Largest<R>};
constexpr AllLoops kRoutines = {kLoops<float>, kLoops<double>};

}  // namespace
}  // namespace strida::internal::linalg::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace strida::internal::linalg {

const AllLoops& LoopsFor(int64_t targets) {
  STRIDA_RETURN_BEST_ROUTINES(targets)
}

}  // namespace strida::internal::linalg
#endif
