// The transforms of Winograd's F(2x2, 3x3), with vectors along the channels.

#include <algorithm>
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

// With what sign a row of terms goes into each line of its quads' outputs. A
// line starts with the row of its own number.
constexpr int kSigns[4][2] = {{1, 0}, {1, 1}, {1, -1}, {0, -1}};

// Gives an output its part of a row, and returns the sum so far.
template <int kRow, int kLine>
HWY_INLINE V Put(V part, float* out) {
  constexpr int kSign = kSigns[kRow][kLine];
  const V old = kRow > kLine ? hn::LoadU(kTag, out) : hn::Zero(kTag);
  if (kSign == 0) return old;
  const V sum = kSign > 0 ? hn::Add(old, part) : hn::Sub(old, part);
  hn::StoreU(sum, kTag, out);
  return sum;
}

template <int kRow>
void Outputs(const WinogradTerms& sums, const WinogradOutputs& outputs) {
  const auto [data, pitch, stride, channels] = sums;
  const auto [pixels, lines, width, magnitudes, doubts] = outputs;
  const int64_t below = lines == 2 ? width * pitch : 0;
  // Returns the least magnitude in a column of a quad.
  const auto put = [below](V part, float* out) HWY_ATTR {
    const V upper = hn::Abs(Put<kRow, 0>(part, out));
    if (below == 0) return upper;
    return hn::Min(upper, hn::Abs(Put<kRow, 1>(part, out + below)));
  };
  for (int64_t quad = 0; 2 * quad < width; ++quad) {
    uint64_t* const words = doubts + quad * kWinogradDoubtWords;
    if (kRow == 0) std::fill_n(words, kWinogradDoubtWords, 0);
    for (int64_t i = 0; i < channels; i += kN) {
      const int64_t at = quad * pitch + i;
      V sum[4];
      for (int64_t j = 0; j < 4; ++j) {
        sum[j] = hn::LoadU(kTag, data + at + j * stride);
      }
      V magnitude = hn::Add(hn::Add(hn::Abs(sum[0]), hn::Abs(sum[1])),
                            hn::Add(hn::Abs(sum[2]), hn::Abs(sum[3])));
      if (kRow != 0) {
        magnitude = hn::Add(magnitude, hn::LoadU(kTag, magnitudes + at));
      }
      hn::StoreU(magnitude, kTag, magnitudes + at);
      float* const out = pixels + 2 * quad * pitch + i;
      V least = put(hn::Add(sum[0], hn::Add(sum[1], sum[2])), out);
      if (2 * quad + 1 < width) {
        least = hn::Min(
            least, put(hn::Sub(hn::Sub(sum[1], sum[2]), sum[3]), out + pitch));
      }
      if (kRow != 3) continue;
      const V most =
          hn::Min(hn::Mul(least, hn::Set(kTag, kWinogradMaxCancellation)),
                  hn::Set(kTag, kWinogradMaxTerms));
      const auto bit = static_cast<uint64_t>(i);
      words[bit / 64] |=
          hn::BitsFromMask(kTag, hn::Not(hn::Le(magnitude, most))) << bit % 64;
    }
  }
}

void Peaks(const Rows& pixels, float* out) {
  const auto [data, pitch, rows, channels] = pixels;
  for (int64_t row = 0; row < rows; ++row) {
    const float* in = static_cast<const float*>(data) + row * pitch;
    // The last vector may overlap the one before.
    V peak = hn::Abs(hn::LoadU(kTag, in + channels - kN));
    for (int64_t i = 0; i + kN < channels; i += kN) {
      peak = hn::Max(peak, hn::Abs(hn::LoadU(kTag, in + i)));
    }
    out[row] = hn::ReduceMax(kTag, peak);
  }
}

}  // namespace

void InstallWinograd(Routines& routines) {
  routines.winograd = {
      Filters, Inputs, {Outputs<0>, Outputs<1>, Outputs<2>, Outputs<3>}, Peaks};
}

}  // namespace strida::internal::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
