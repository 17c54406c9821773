// Copies between tensors and panels. Compiled once for each SIMD target.

#if defined(STRIDA_TENSOR_FFT_HOST_COPIES_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef STRIDA_TENSOR_FFT_HOST_COPIES_INL_H_
#undef STRIDA_TENSOR_FFT_HOST_COPIES_INL_H_
#else
#define STRIDA_TENSOR_FFT_HOST_COPIES_INL_H_
#endif

#include <algorithm>
#include <cstdint>
#include <cstdlib>

#include "hwy/cache_control.h"
#include "hwy/highway.h"
#include "strida/tensor/fft/host/panel.h"

HWY_BEFORE_NAMESPACE();
namespace strida::fft::internal::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <typename T>
using Tag = hn::CappedTag<T, kLanes<T>>;
template <typename T>
using Vector = hn::Vec<Tag<T>>;
template <typename T>
inline constexpr int64_t kWidth = hn::MaxLanes(Tag<T>());

// The end of a loop over the vectors of an Element.
template <typename T>
HWY_INLINE int64_t LaneEnd(int64_t lanes) {
  return kWidth<T> == kLanes<T> ? kLanes<T> : lanes;
}

// `count` numbers, if that is less than a vector, and then zeros.
template <typename T>
HWY_INLINE Vector<T> LoadUpTo(const T* from, int64_t count) {
  if (HWY_LIKELY(count >= kWidth<T>)) return hn::LoadU(Tag<T>(), from);
  return hn::LoadN(Tag<T>(), from, std::max<int64_t>(count, 0));
}

template <typename T>
HWY_INLINE void StoreUpTo(Vector<T> value, T* to, int64_t count) {
  if (HWY_LIKELY(count >= kWidth<T>)) return hn::StoreU(value, Tag<T>(), to);
  hn::StoreN(value, Tag<T>(), to, std::max<int64_t>(count, 0));
}

// Adding 0 keeps a negative scale, which conjugates, from making a -0.
template <typename T>
HWY_INLINE Vector<T> Scaled(const T* from, Vector<T> scale) {
  return hn::MulAdd(hn::Load(Tag<T>(), from), scale, hn::Zero(Tag<T>()));
}

// A column's next element is too far away for the processor to foresee.
template <typename T>
HWY_INLINE void FetchAhead(const T* element, int64_t step, int lines) {
  constexpr int64_t kElementsAhead = 8;
  const uintptr_t address =
      reinterpret_cast<uintptr_t>(element) + kElementsAhead * step * sizeof(T);
  for (int line = 0; line < lines; ++line) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): it may lie past the tensor.
    hwy::Prefetch(reinterpret_cast<const T*>(address + line * uintptr_t{64}));
  }
}

#if HWY_TARGET != HWY_SCALAR

template <typename T>
HWY_INLINE void Transpose(Vector<T> (&rows)[kWidth<T>]) {
  constexpr Tag<T> kTag;
  // AVX2 shuffles cheaply only within each half of a vector.
  constexpr bool kByHalves = sizeof(T) * kWidth<T> == 32;
  constexpr int kGroup = kWidth<T> / (kByHalves ? 2 : 1);
  if constexpr (kByHalves) {
    HWY_UNROLL(4)
    for (int i = 0; i < kGroup; ++i) {
      const Vector<T> upper = rows[i], lower = rows[i + kGroup];
      rows[i] = hn::ConcatLowerLower(kTag, lower, upper);
      rows[i + kGroup] = hn::ConcatUpperUpper(kTag, lower, upper);
    }
  }
  HWY_UNROLL(4)
  for (int round = 1; round < kGroup; round *= 2) {
    Vector<T> next[kWidth<T>];
    HWY_UNROLL(8)
    for (int i = 0; i < kWidth<T>; i += 2) {
      const int first = i / kGroup * kGroup + i % kGroup / 2;
      const Vector<T> a = rows[first], b = rows[first + kGroup / 2];
      if constexpr (kByHalves) {
        next[i] = hn::InterleaveLower(kTag, a, b);
        next[i + 1] = hn::InterleaveUpper(kTag, a, b);
      } else {
        next[i] = hn::InterleaveWholeLower(kTag, a, b);
        next[i + 1] = hn::InterleaveWholeUpper(kTag, a, b);
      }
    }
    HWY_UNROLL(16)
    for (int i = 0; i < kWidth<T>; ++i) rows[i] = next[i];
  }
}

// Rows are lines whose numbers are neighbours. With kParts of 2, those of the
// part `first` alternate with the other's.
template <int kParts, typename T>
HWY_NOINLINE void LoadRows(const Lines<T>& from, int first, int64_t numbers,
                           const uint32_t* order, Element<T>* panel) {
  constexpr int64_t kN = kWidth<T>;
  const T* const data = from.part[first].data;
  const int64_t pitch = from.part[first].lane_step, lanes = from.lanes;
  for (int64_t lane = 0; lane < lanes; lane += kN) {
    T* const parts[2] = {panel->part[first] + lane,
                         panel->part[1 - first] + lane};
    for (int64_t start = 0; start < numbers; start += kN) {
      const int64_t left = numbers - start;
      const T* row = data + lane * pitch + start;
      Vector<T> tile[kN];
      HWY_UNROLL(16)
      for (int i = 0; i < kN; ++i) {
        tile[i] = LoadUpTo(row, left);
        if (lane + i + 1 < lanes) row += pitch;
      }
      Transpose<T>(tile);
      const uint32_t* const places = order + start / kParts;
      HWY_UNROLL(16)
      for (int i = 0; i < kN; ++i) {
        if (HWY_UNLIKELY(i >= left)) continue;
        hn::Store(tile[i], Tag<T>(),
                  parts[i % kParts] + 2 * kLanes<T> * places[i / kParts]);
      }
    }
  }
}

template <int kParts, typename T>
HWY_NOINLINE void StoreRows(const Element<T>* panel, const Lines<T>& to,
                            int first, int64_t numbers) {
  constexpr int64_t kN = kWidth<T>;
  T* const data = to.part[first].data;
  const int64_t pitch = to.part[first].lane_step, lanes = to.lanes;
  const Vector<T> scales[2] = {hn::Set(Tag<T>(), to.part[first].scale),
                               hn::Set(Tag<T>(), to.part[1 - first].scale)};
  for (int64_t lane = 0; lane < lanes; lane += kN) {
    for (int64_t start = 0; start < numbers; start += kN) {
      const int64_t left = numbers - start;
      const Element<T>* const elements = panel + start / kParts;
      Vector<T> tile[kN];
      HWY_UNROLL(16)
      for (int i = 0; i < kN; ++i) {
        const T* part = elements[0].part[first ^ i % kParts] + lane;
        tile[i] = HWY_LIKELY(i < left)
                      ? Scaled(part + i / kParts * (2 * kLanes<T>),
                               scales[i % kParts])
                      : hn::Zero(Tag<T>());
      }
      Transpose<T>(tile);
      HWY_UNROLL(16)
      for (int i = 0; i < kN; ++i) {
        if (HWY_UNLIKELY(lane + i >= lanes)) continue;
        StoreUpTo(tile[i], data + (lane + i) * pitch + start, left);
      }
    }
  }
}

// Columns are lines that are neighbours, in rising or falling order. This is
// the offset of the lowest address in the vector that starts at `lane`.
template <typename T>
HWY_INLINE int64_t ColumnOffset(int64_t lane, int64_t lane_step) {
  return (lane_step < 0 ? lane + kWidth<T> - 1 : lane) * lane_step;
}

template <int kParts, typename T>
HWY_NOINLINE void LoadColumns(const Lines<T>& from, int first,
                              const uint32_t* order, Element<T>* panel) {
  constexpr Tag<T> kTag;
  const Part<T> part = from.part[first];
  const int64_t lanes = from.lanes;
  for (int64_t i = 0; i < part.count; ++i) {
    Element<T>& element = panel[order[i]];
    FetchAhead(part.data + i * part.step, part.step, kParts);
    for (int64_t lane = 0; lane < LaneEnd<T>(lanes); lane += kWidth<T>) {
      const T* const source =
          part.data + i * part.step + ColumnOffset<T>(lane, part.lane_step);
      const int64_t left = (lanes - lane) * kParts;
      Vector<T> values[kParts] = {LoadUpTo(source, left)};
      if constexpr (kParts == 2) {
        const Vector<T> high = LoadUpTo(source + kWidth<T>, left - kWidth<T>);
        values[1] = hn::ConcatOdd(kTag, high, values[0]);
        values[0] = hn::ConcatEven(kTag, high, values[0]);
      }
      for (int p = 0; p < kParts; ++p) {
        if (part.lane_step < 0) values[p] = hn::Reverse(kTag, values[p]);
        hn::Store(values[p], kTag, element.part[first ^ p] + lane);
      }
    }
  }
}

template <int kParts, typename T>
HWY_NOINLINE void StoreColumns(const Element<T>* panel, const Lines<T>& to,
                               int first) {
  constexpr Tag<T> kTag;
  const Part<T> part = to.part[first];
  const int64_t lanes = to.lanes;
  const Vector<T> scales[2] = {hn::Set(kTag, part.scale),
                               hn::Set(kTag, to.part[1 - first].scale)};
  for (int64_t i = 0; i < part.count; ++i) {
    FetchAhead(part.data + i * part.step, part.step, kParts);
    for (int64_t lane = 0; lane < LaneEnd<T>(lanes); lane += kWidth<T>) {
      T* const target =
          part.data + i * part.step + ColumnOffset<T>(lane, part.lane_step);
      const int64_t left = (lanes - lane) * kParts;
      Vector<T> values[kParts];
      for (int p = 0; p < kParts; ++p) {
        values[p] = Scaled(panel[i].part[first ^ p] + lane, scales[p]);
        if (part.lane_step < 0) values[p] = hn::Reverse(kTag, values[p]);
      }
      if constexpr (kParts == 2) {
        StoreUpTo(hn::InterleaveWholeLower(kTag, values[0], values[1]), target,
                  left);
        StoreUpTo(hn::InterleaveWholeUpper(kTag, values[0], values[1]),
                  target + kWidth<T>, left - kWidth<T>);
      } else {
        StoreUpTo(values[0], target, left);
      }
    }
  }
}

// Whether `lines` are columns, with `parts` numbers for each.
template <typename T>
bool AreColumns(const Lines<T>& lines, int part, int parts) {
  const int64_t lane_step = lines.part[part].lane_step;
  return lane_step == parts ||
         (lane_step == -parts && lines.lanes % kWidth<T> == 0);
}

// If the two parts alternate in memory, the one that comes first; or else -1.
template <typename T>
int FirstOfInterleaved(const Lines<T>& lines) {
  for (int first = 0; first < 2; ++first) {
    const Part<T>&a = lines.part[first], &b = lines.part[1 - first];
    if (b.count == 0 || a.count == 0 || b.data != a.data + 1 ||
        a.step != b.step || a.lane_step != b.lane_step) {
      continue;
    }
    const bool are_rows = a.step == 2;
    if (a.count == b.count ? are_rows || AreColumns(lines, first, 2)
                           : are_rows && a.count == b.count + 1) {
      return first;
    }
  }
  return -1;
}

#endif  // HWY_TARGET != HWY_SCALAR

template <typename T>
void LoadPart(const Lines<T>& from, int p, const uint32_t* order,
              Element<T>* panel) {
  const Part<T> part = from.part[p];
#if HWY_TARGET != HWY_SCALAR
  if (AreColumns(from, p, 1)) return LoadColumns<1>(from, p, order, panel);
  if (part.step == 1) return LoadRows<1>(from, p, part.count, order, panel);
#endif
  const int64_t lanes = from.lanes;
  for (int64_t i = 0; i < part.count; ++i) {
    T* const to = panel[order[i]].part[p];
    const T* const source = part.data + i * part.step;
    hn::Store(hn::Zero(Tag<T>()), Tag<T>(),
              to + (lanes - 1) / kWidth<T> * kWidth<T>);
    HWY_UNROLL(1)
    for (int64_t lane = 0; lane < lanes; ++lane) {
      to[lane] = source[lane * part.lane_step];
    }
  }
}

template <typename T>
void StorePart(const Element<T>* panel, const Lines<T>& to, int p) {
  const Part<T> part = to.part[p];
#if HWY_TARGET != HWY_SCALAR
  if (AreColumns(to, p, 1)) return StoreColumns<1>(panel, to, p);
  if (part.step == 1) return StoreRows<1>(panel, to, p, part.count);
#endif
  const int64_t lanes = to.lanes;
  for (int64_t i = 0; i < part.count; ++i) {
    T* const target = part.data + i * part.step;
    HWY_UNROLL(1)
    for (int64_t lane = 0; lane < lanes; ++lane) {
      target[lane * part.lane_step] = panel[i].part[p][lane] * part.scale + 0;
    }
  }
}

template <typename T>
void Load(const Lines<T>& from, int64_t count, const uint32_t* order,
          Element<T>* panel) {
  for (int p = 0; p < 2; ++p) {
    for (int64_t i = from.part[p].count; i < count; ++i) {
      for (int64_t lane = 0; lane < kLanes<T>; lane += kWidth<T>) {
        hn::Store(hn::Zero(Tag<T>()), Tag<T>(), panel[order[i]].part[p] + lane);
      }
    }
  }
#if HWY_TARGET != HWY_SCALAR
  if (const int first = FirstOfInterleaved(from); first >= 0) {
    if (from.part[0].step != 2)
      return LoadColumns<2>(from, first, order, panel);
    return LoadRows<2>(from, first, from.part[0].count + from.part[1].count,
                       order, panel);
  }
#endif
  for (int p = 0; p < 2; ++p) LoadPart(from, p, order, panel);
}

template <typename T>
void Store(const Element<T>* panel, const Lines<T>& to) {
#if HWY_TARGET != HWY_SCALAR
  if (const int first = FirstOfInterleaved(to); first >= 0) {
    if (to.part[0].step != 2) return StoreColumns<2>(panel, to, first);
    return StoreRows<2>(panel, to, first, to.part[0].count + to.part[1].count);
  }
#endif
  for (int p = 0; p < 2; ++p) StorePart(panel, to, p);
}

}  // namespace strida::fft::internal::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif  // STRIDA_TENSOR_FFT_HOST_COPIES_INL_H_
