// The leaves of a reduction.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "strida/device/cpu/simd/routines.h"
#include "strida/tensor/backend/kernel.h"
#include "strida/tensor/core/dtype.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "device/cpu/simd/folds.cc"
#include "hwy/foreach_target.h"  // IWYU pragma: keep
// These must follow foreach_target.h.
#include "hwy/cache_control.h"
#include "hwy/highway.h"
#include "strida/device/cpu/simd/loops-inl.h"

HWY_BEFORE_NAMESPACE();
namespace strida::internal::cpu::HWY_NAMESPACE {
namespace {

using backend::Reduction;

template <typename T, typename F>
constexpr T Identity() {
  using Limits = std::numeric_limits<T>;
  constexpr bool kFloat = Limits::has_infinity;
  if (std::is_same_v<F, Add>) return 0;
  if (std::is_same_v<F, Multiply>) return 1;
  if (std::is_same_v<F, Minimum>) {
    return kFloat ? Limits::infinity() : Limits::max();
  }
  return kFloat ? -Limits::infinity() : Limits::min();
}

template <typename T, typename F>
HWY_INLINE Vector<T> FoldFour(const T* at) {
  const Tag<T> d;
  constexpr int64_t kN = kLanes<T>;
  return F::Apply(
      F::Apply(hn::LoadU(d, at), hn::LoadU(d, at + kN)),
      F::Apply(hn::LoadU(d, at + 2 * kN), hn::LoadU(d, at + 3 * kN)));
}

// Folds a row, and `total` with it.
template <typename T, typename F>
HWY_INLINE T FoldRow(const T* row, int64_t count, Vector<T> total) {
  const Tag<T> d;
  constexpr int64_t kN = kLanes<T>;
  int64_t i = 0;
  for (; i + 4 * kN <= count; i += 4 * kN)
    total = F::Apply(total, FoldFour<T, F>(row + i));
  HWY_UNROLL(1)
  for (; i + kN <= count; i += kN) {
    total = F::Apply(total, hn::LoadU(d, row + i));
  }
  if (i < count) {
    total = F::Apply(total, hn::LoadNOr(hn::Set(d, Identity<T, F>()), d,
                                        row + i, count - i));
  }
  return FoldLanes<F>(total);
}

// Memory delivers several distant streams faster than it does one.
constexpr int64_t kStreams = 4;

// Folds kStreams rows of `count` elements, `gap` apart, side by side.
template <typename T, typename F>
void FoldStreams(const T* first, int64_t gap, int64_t count, T* results) {
  const Tag<T> d;
  constexpr int64_t kN = kLanes<T>;
  // Subtotals keep the chains of additions short.
  constexpr int64_t kRun = 128 * kN;
  const int64_t whole = count & -(4 * kN);
  Vector<T> totals[kStreams];
  for (Vector<T>& total : totals) total = hn::Set(d, Identity<T, F>());
  for (int64_t i = 0; i < whole;) {
    Vector<T> parts[kStreams];
    for (Vector<T>& part : parts) part = hn::Set(d, Identity<T, F>());
    for (const int64_t end = HWY_MIN(whole, i + kRun); i < end; i += 4 * kN) {
      HWY_UNROLL(4)
      for (int j = 0; j < kStreams; ++j) {
        parts[j] = F::Apply(parts[j], FoldFour<T, F>(first + j * gap + i));
      }
    }
    for (int j = 0; j < kStreams; ++j)
      totals[j] = F::Apply(totals[j], parts[j]);
  }
  for (int j = 0; j < kStreams; ++j) {
    results[j] =
        FoldRow<T, F>(first + j * gap + whole, count - whole, totals[j]);
  }
}

// Calls `found(row, result)` for each row.
template <typename T, typename F, typename Found>
HWY_INLINE void FoldRows(const Rows& in, Found found) {
  const auto [data, pitch, rows, columns] = in;
  const T* first = static_cast<const T*>(data);
  T results[kStreams];
  const int64_t groups = columns < 16 * kLanes<T> ? 0 : rows / kStreams;
  for (int64_t row = 0; row < groups; ++row) {
    FoldStreams<T, F>(first + row * pitch, groups * pitch, columns, results);
    for (int j = 0; j < kStreams; ++j) found(row + j * groups, results[j]);
  }
  for (int64_t row = groups * kStreams; row < rows; ++row) {
    const T* at = first + row * pitch;
    Vector<T> total = hn::Set(Tag<T>(), Identity<T, F>());
    const int64_t part =
        columns < 256 * kLanes<T> ? 0 : columns / kStreams & -kGranule;
    if (part != 0) {
      FoldStreams<T, F>(at, part, part, results);
      for (const T result : results) {
        total = F::Apply(
            total,
            hn::IfThenElse(hn::FirstN(Tag<T>(), 1), hn::Set(Tag<T>(), result),
                           hn::Set(Tag<T>(), Identity<T, F>())));
      }
    }
    found(row, FoldRow<T, F>(at + kStreams * part, columns - kStreams * part,
                             total));
  }
}

template <typename T, typename F>
void EachRow(const Rows& in, Partials out) {
  FoldRows<T, F>(in, [&](int64_t row, T result) {
    static_cast<T*>(out.values)[row] = result;
  });
}

// Folds kVectors vectors' worth of columns, from `column` on while they last.
template <typename F, int kVectors, typename D>
HWY_INLINE void FoldColumns(D d, const Rows& in, int64_t& column, void* out) {
  using T = hn::TFromD<D>;
  constexpr int64_t kN = hn::MaxLanes(D());
  const Rows tile = in;
  for (; column + kVectors * kN <= tile.columns; column += kVectors * kN) {
    hn::Vec<D> totals[kVectors];
    for (auto& total : totals) total = hn::Set(d, Identity<T, F>());
    for (int64_t row = 0; row < tile.rows; ++row) {
      const T* at =
          static_cast<const T*>(tile.data) + row * tile.pitch + column;
      HWY_UNROLL(4)
      for (int j = 0; j < kVectors; ++j) {
        totals[j] = F::Apply(totals[j], hn::LoadU(d, at + j * kN));
      }
    }
    for (int j = 0; j < kVectors; ++j) {
      hn::StoreU(totals[j], d, static_cast<T*>(out) + column + j * kN);
    }
  }
}

template <typename T, typename F>
void EachColumn(const Rows& in, Partials out) {
  int64_t column = 0;
  FoldColumns<F, 4>(Tag<T>(), in, column, out.values);
  FoldColumns<F, 1>(Tag<T>(), in, column, out.values);
  FoldColumns<F, 1>(hn::CappedTag<T, 1>(), in, column, out.values);
}

template <typename T, typename F>
void Merge(Partials into, Partials other, int64_t count) {
  T* a = static_cast<T*>(into.values);
  const T* b = static_cast<const T*>(other.values);
  int64_t i = 0;
  const auto merge = [&](auto d) HWY_ATTR {
    for (; i + hn::MaxLanes(d) <= count; i += hn::MaxLanes(d)) {
      hn::StoreU(F::Apply(hn::LoadU(d, a + i), hn::LoadU(d, b + i)), d, a + i);
    }
  };
  merge(Tag<T>());
  merge(hn::CappedTag<T, 1>());
}

// Whether `v` is `extreme`, which is NaN if any candidate is.
template <typename V>
HWY_INLINE auto Matches(V v, V extreme) {
  if constexpr (hwy::IsFloat<hn::TFromV<V>>()) {
    return hn::Or(hn::Eq(v, extreme), hn::IsNaN(v));
  } else {
    return hn::Eq(v, extreme);
  }
}

// Finds the extreme and then, while the row is still in the cache, its place.
template <typename T, typename F>
void ArgEachRow(const Rows& in, Partials out) {
  const Tag<T> d;
  constexpr int64_t kN = kLanes<T>;
  FoldRows<T, F>(in, [&](int64_t row, T extreme) HWY_ATTR {
    const T* data = static_cast<const T*>(in.data) + row * in.pitch;
    const Vector<T> wanted = hn::Set(d, extreme);
    const auto matches = [&](int64_t i) HWY_ATTR {
      return Matches(hn::LoadU(d, data + i), wanted);
    };
    int64_t i = 0;
    for (; i + 4 * kN <= in.columns; i += 4 * kN) {
      hwy::Prefetch(data + in.pitch + i);
      const auto any = hn::Or(hn::Or(matches(i), matches(i + kN)),
                              hn::Or(matches(i + 2 * kN), matches(i + 3 * kN)));
      if (!hn::AllFalse(d, any)) break;
    }
    while (i + kN < in.columns && hn::AllFalse(d, matches(i))) i += kN;
    const auto last = hn::LoadN(d, data + i, in.columns - i);
    static_cast<T*>(out.values)[row] = extreme;
    out.indices[row] = i + hn::FindKnownFirstTrue(d, Matches(last, wanted));
  });
}

// Whether `v` takes the place of `best`: the first NaN stays.
template <typename F, typename V>
HWY_INLINE auto Beats(V v, V best) {
  constexpr bool kGreatest = std::is_same_v<F, Maximum>;
  if constexpr (hwy::IsFloat<hn::TFromV<V>>()) {
    return hn::AndNot(kGreatest ? hn::Le(v, best) : hn::Ge(v, best),
                      hn::Eq(best, best));
  } else {
    return kGreatest ? hn::Gt(v, best) : hn::Lt(v, best);
  }
}

// Reads a few rows at a time from end to end, against the best so far in L1.
template <typename T, typename F>
void ArgEachColumn(const Rows& in, Partials out) {
  using Index = hwy::MakeSigned<T>;
  constexpr int64_t kRun = 8;
  const Rows tile = in;
  const T* data = static_cast<const T*>(tile.data);
  T* bests = static_cast<T*>(out.values);
  Index found[kMaxFoldedColumns];
  std::copy_n(data, tile.columns, bests);
  std::fill_n(found, tile.columns, 0);
  for (int64_t first = 1; first < tile.rows; first += kRun) {
    const int64_t end = HWY_MIN(first + kRun, tile.rows);
    int64_t column = 0;
    const auto update = [&](auto d) HWY_ATTR {
      const hn::RebindToSigned<decltype(d)> di;
      constexpr int64_t kN = hn::MaxLanes(decltype(d)());
      for (; column + kN <= tile.columns; column += kN) {
        auto best = hn::LoadU(d, bests + column);
        auto index = hn::LoadU(di, found + column);
        auto number = hn::Set(di, static_cast<Index>(first));
        for (int64_t row = first; row < end; ++row) {
          const auto v = hn::LoadU(d, data + row * tile.pitch + column);
          const auto wins = Beats<F>(v, best);
          best = hn::IfThenElse(wins, v, best);
          index = hn::IfThenElse(hn::RebindMask(di, wins), number, index);
          number = hn::Add(number, hn::Set(di, 1));
        }
        hn::StoreU(best, d, bests + column);
        hn::StoreU(index, di, found + column);
      }
    };
    update(Tag<T>());
    update(hn::CappedTag<T, 1>());
  }
  std::copy_n(found, tile.columns, out.indices);
}

template <typename T, typename F>
void ArgMerge(Partials into, Partials other, int64_t count) {
  const auto beats = [](T a, T b) {
    const bool beyond = std::is_same_v<F, Maximum> ? a > b : a < b;
    return static_cast<int>(beyond) |
           static_cast<int>(std::isnan(a) > std::isnan(b));
  };
  T* values = static_cast<T*>(into.values);
  for (int64_t i = 0; i < count; ++i) {
    const T rival = static_cast<const T*>(other.values)[i];
    const int64_t index = other.indices[i];
    const bool wins = beats(rival, values[i]) |
                      (!beats(values[i], rival) & (index < into.indices[i]));
    values[i] = wins ? rival : values[i];
    into.indices[i] = wins ? index : into.indices[i];
  }
}

template <typename T, typename F>
constexpr Folds kFolds = {EachRow<T, F>, EachColumn<T, F>, Merge<T, F>};
template <typename T, typename F>
constexpr Folds kArgFolds = {ArgEachRow<T, F>, ArgEachColumn<T, F>,
                             ArgMerge<T, F>};

// `Wrapping` is the type whose sums and products have T's bits.
template <typename T, typename Wrapping = T>
void Install(Routines& routines) {
  constexpr DType kType = kDTypeOf<T>;
  routines.folds[Reduction::kSum][kType] = kFolds<Wrapping, Add>;
  routines.folds[Reduction::kProduct][kType] = kFolds<Wrapping, Multiply>;
  routines.folds[Reduction::kMinimum][kType] = kFolds<T, Minimum>;
  routines.folds[Reduction::kMaximum][kType] = kFolds<T, Maximum>;
  routines.folds[Reduction::kArgMinimum][kType] = kArgFolds<T, Minimum>;
  routines.folds[Reduction::kArgMaximum][kType] = kArgFolds<T, Maximum>;
}

}  // namespace

void InstallFolds(Routines& routines) {
  Install<int32_t, uint32_t>(routines);
  Install<int64_t, uint64_t>(routines);
  Install<uint32_t>(routines);
  Install<uint64_t>(routines);
  Install<float>(routines);
  Install<double>(routines);
}

}  // namespace strida::internal::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
