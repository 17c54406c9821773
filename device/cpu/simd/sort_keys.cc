// The passes around a sort.

#include <cstdint>
#include <type_traits>

#include "strida/device/cpu/simd/routines.h"
#include "strida/tensor/core/dtype.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "device/cpu/simd/sort_keys.cc"
#include "hwy/foreach_target.h"  // IWYU pragma: keep
// These must follow foreach_target.h.
#include "hwy/highway.h"
#include "strida/device/cpu/simd/loops-inl.h"

HWY_BEFORE_NAMESPACE();
namespace strida::internal::cpu::HWY_NAMESPACE {
namespace {

template <typename T>
using Key = hwy::MakeSigned<T>;

// Turns T's bits into a key and back, for an ascending order.
template <typename T, typename V>
HWY_INLINE V Reorder(V bits) {
  const auto sign = hn::Set(hn::DFromV<V>(), hwy::LimitsMin<Key<T>>());
  if constexpr (hwy::IsFloat<T>()) {
    return hn::Xor(bits, hn::AndNot(sign, hn::BroadcastSignBit(bits)));
  } else {
    return std::is_signed_v<T> ? bits : hn::Xor(bits, sign);
  }
}

template <typename K, typename F>
HWY_INLINE void Transform(const void* from, void* to, int64_t count, F f) {
  const Tag<K> d;
  const K* in = static_cast<const K*>(from);
  K* out = static_cast<K*>(to);
  int64_t i = 0;
  for (; i + kLanes<K> <= count; i += kLanes<K>) {
    hn::StoreU(f(hn::LoadU(d, in + i)), d, out + i);
  }
  hn::StoreN(f(hn::LoadN(d, in + i, count - i)), d, out + i, count - i);
}

template <typename T>
void Encode(const void* values, void* keys, int64_t count, bool descending,
            bool merge_ties) {
  const Tag<Key<T>> d;
  const auto flip = hn::Set(d, descending ? -1 : 0);
  Transform<Key<T>>(values, keys, count, [&](Vector<Key<T>> bits) HWY_ATTR {
    if constexpr (hwy::IsFloat<T>()) {
      const Tag<T> f;
      Vector<T> x = hn::BitCast(f, bits);
      x = hn::IfThenElse(hn::IsNaN(x), merge_ties ? hn::NaN(f) : hn::Abs(x), x);
      if (merge_ties) x = hn::IfThenZeroElse(hn::Eq(x, hn::Zero(f)), x);
      bits = hn::BitCast(d, x);
    }
    return hn::Xor(Reorder<T>(bits), flip);
  });
}

template <typename T>
void Decode(void* keys, int64_t count, bool descending) {
  const auto flip = hn::Set(Tag<Key<T>>(), descending ? -1 : 0);
  Transform<Key<T>>(keys, keys, count, [&](Vector<Key<T>> key) HWY_ATTR {
    return Reorder<T>(hn::Xor(key, flip));
  });
}

template <typename K>
void Extract(const void* from, int64_t count, int64_t low, int64_t high,
             void* to, int64_t* range) {
  const Tag<K> d;
  constexpr int64_t kN = kLanes<K>;
  const K* keys = static_cast<const K*>(from);
  const auto lowest = hn::Set(d, static_cast<K>(low));
  const auto highest = hn::Set(d, static_cast<K>(high));
  int64_t begin = 0;
  int64_t end = count;
  int64_t i = 0;
  for (; i + kN <= count; i += kN) {
    const auto v = hn::LoadU(d, keys + i);
    begin += hn::CountTrue(d, hn::Lt(v, lowest));
    end -= hn::CountTrue(d, hn::Gt(v, highest));
  }
  for (; i < count; ++i) {
    begin += keys[i] < low;
    end -= keys[i] > high;
  }
  range[0] = begin;
  range[1] = end;
  // CompressStore writes a whole vector, and past `end` is another thread's.
  K* out = static_cast<K*>(to);
  for (i = 0; begin + kN <= end; i += kN) {
    const auto v = hn::LoadU(d, keys + i);
    const auto outside = hn::Or(hn::Lt(v, lowest), hn::Gt(v, highest));
    begin += hn::CompressStore(v, hn::Not(outside), d, out + begin);
  }
  for (; begin < end; ++i) {
    out[begin] = keys[i];
    begin +=
        static_cast<int>(keys[i] >= low) & static_cast<int>(keys[i] <= high);
  }
}

template <typename... T>
void Install(Routines& routines) {
  ((routines.sort[kDTypeOf<T>] = {Encode<T>, Decode<T>, Extract<Key<T>>}), ...);
}

}  // namespace

void InstallSortKeys(Routines& routines) {
  Install<int32_t, int64_t, uint32_t, uint64_t, float, double>(routines);
}

}  // namespace strida::internal::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
