// The transforms of Winograd's F(2x2, 3x3), with vectors along the channels.

#include <cstdint>

#include "strida/device/cpu/simd/routines.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "device/cpu/simd/winograd.cc"
#include "hwy/foreach_target.h"  // IWYU pragma: keep
// These must follow foreach_target.h.
#include "hwy/highway.h"
#include "strida/device/cpu/simd/loops-inl.h"

HWY_BEFORE_NAMESPACE();
namespace strida::internal::cpu::HWY_NAMESPACE {
namespace {

using V = Vector<float>;
constexpr int64_t kN = kLanes<float>;
constexpr Tag<float> kTag;

// The terms of three taps.
HWY_INLINE void Spread(V first, V middle, V last, V* terms) {
  const V half = hn::Set(kTag, 0.5F);
  const V ends = hn::Mul(half, hn::Add(first, last));
  terms[0] = first;
  terms[1] = hn::MulAdd(half, middle, ends);
  terms[2] = hn::NegMulAdd(half, middle, ends);
  terms[3] = last;
}

void Filters(const float* taps, int64_t channels, int64_t width, float* terms) {
  for (int64_t channel = 0; channel < channels; ++channel) {
    for (int64_t i = 0; i < width; i += kN) {
      const float* in = taps + 9 * channel * width + i;
      V columns[3][4];
      for (int64_t x = 0; x < 3; ++x) {
        Spread(hn::LoadU(kTag, in + x * width),
               hn::LoadU(kTag, in + (3 + x) * width),
               hn::LoadU(kTag, in + (6 + x) * width), columns[x]);
      }
      for (int64_t y = 0; y < 4; ++y) {
        V row[4];
        Spread(columns[0][y], columns[1][y], columns[2][y], row);
        for (int64_t x = 0; x < 4; ++x) {
          hn::StoreU(row[x], kTag,
                     terms + ((4 * y + x) * channels + channel) * width + i);
        }
      }
    }
  }
}

void Inputs(const float* first, const float* second, float second_weight,
            const WinogradTerms& terms, int64_t quads) {
  const auto [data, pitch, stride, channels] = terms;
  const V weight = hn::Set(kTag, second_weight);
  for (int64_t quad = 0; quad < quads; ++quad) {
    for (int64_t i = 0; i < channels; i += kN) {
      V in[4];
      for (int64_t x = 0; x < 4; ++x) {
        const int64_t at = (2 * quad + x) * pitch + i;
        in[x] = hn::MulAdd(weight, hn::LoadU(kTag, second + at),
                           hn::LoadU(kTag, first + at));
      }
      float* out = data + quad * pitch + i;
      hn::StoreU(hn::Sub(in[0], in[2]), kTag, out);
      hn::StoreU(hn::Add(in[1], in[2]), kTag, out + stride);
      hn::StoreU(hn::Sub(in[2], in[1]), kTag, out + 2 * stride);
      hn::StoreU(hn::Sub(in[1], in[3]), kTag, out + 3 * stride);
    }
  }
}

void Outputs(const WinogradTerms& sums, float weight, bool accumulate,
             float* line, int64_t pixels) {
  const auto [data, pitch, stride, channels] = sums;
  const V factor = hn::Set(kTag, weight);
  const auto put = [&](V value, float* out) HWY_ATTR {
    const V old = accumulate ? hn::LoadU(kTag, out) : hn::Zero(kTag);
    hn::StoreU(hn::MulAdd(factor, value, old), kTag, out);
  };
  for (int64_t x = 0; x < pixels; x += 2) {
    const float* in = data + x / 2 * pitch;
    float* out = line + x * pitch;
    for (int64_t i = 0; i < channels; i += kN) {
      V sum[4];
      for (int64_t j = 0; j < 4; ++j)
        sum[j] = hn::LoadU(kTag, in + j * stride + i);
      put(hn::Add(sum[0], hn::Add(sum[1], sum[2])), out + i);
      if (x + 1 < pixels) {
        put(hn::Sub(hn::Sub(sum[1], sum[2]), sum[3]), out + pitch + i);
      }
    }
  }
}

}  // namespace

void InstallWinograd(Routines& routines) {
  routines.winograd = {Filters, Inputs, Outputs};
}

}  // namespace strida::internal::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
