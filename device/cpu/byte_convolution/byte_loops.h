#ifndef STRIDA_DEVICE_CPU_BYTE_CONVOLUTION_BYTE_LOOPS_H_
#define STRIDA_DEVICE_CPU_BYTE_CONVOLUTION_BYTE_LOOPS_H_

// The inner loops of convolutions of bytes, compiled once for each SIMD target.
// They multiply unsigned inputs by signed weights, into sums that wrap. Bytes
// of the other sign are flipped, that is xored with 0x80, as are their zero
// points, which leaves the differences as they were.

#include <cstdint>

#include "absl/types/span.h"
#include "strida/device/cpu/simd/routines.h"

namespace strida::internal::cpu {

// So many bytes or sums may be read or written past the end of scratch arrays.
inline constexpr int64_t kSlack = 64;
inline constexpr int64_t kMaxPanelFilters = 8;
inline constexpr int64_t kMaxStencilDepth = 256;

// Lines of several channels, copied to lie one after another in each channel.
struct LineCopy {
  static constexpr int64_t kPadding = INT64_MIN;

  absl::Span<const uint8_t> input;  // Nothing outside it is read.
  // Element i of a line is input[start + line + i * stride] in the first
  // channel, if i is from `begin` to `end`. Else it is `zero`, as is all of a
  // line that is kPadding.
  int64_t start;
  absl::Span<const int64_t> lines;
  int64_t stride, begin, end, width;
  int64_t channels, channel_pitch;
  uint8_t flip;
  uint8_t zero;  // Already flipped.
  uint8_t* to;
  int64_t to_channel_pitch;
};

// A matrix whose element [k, pixel] is data[rows[k] + pixel].
struct Patches {
  const uint8_t* data;
  absl::Span<const int64_t> rows;
  int64_t pixels;
};

// ByteLoops::panel_filters rows of words. A word has 32 bits, and holds
// ByteLoops::word_depth neighbours along k, which are 0 past the last.
struct FilterWords {
  const uint8_t* data;
  int64_t pitch;  // In bytes.
  int64_t words;
};

// sums[filter, pixel] = starts[filter] + the product, or that added to them.
struct PanelProduct {
  FilterWords filters;
  const uint32_t* panels;  // Each is [words, ByteLoops::panel_pixels].
  int64_t pixels;          // Rounded up to whole vectors.
  const uint32_t* starts;
  uint32_t* sums;
  int64_t sums_pitch;
  bool accumulates;
  uintptr_t upcoming;  // The next filters, to prefetch. They need not exist.
};

// The zero points are flipped already.
struct StencilFilter {
  const uint8_t* weights;
  uint8_t flip;
  int8_t zero;
  uint8_t input_zero;
};

struct ByteLoops {
  int64_t word_depth;  // 4 bytes if the target has their dot product, or 2 i16.
  uint32_t word_of_ones;
  int64_t lanes;  // The sums in a vector.
  int64_t panel_filters, panel_pixels;

  void (*copy_lines)(const LineCopy& copy);
  // Into panels that are `panel_stride` words apart.
  void (*pack_patches)(const Patches& patches, uint32_t* panels,
                       int64_t panel_stride);
  void (*pack_filter)(const uint8_t* weights, int64_t depth, uint8_t flip,
                      uint8_t* words);
  void (*multiply)(const PanelProduct& product);
  // The product of each of the filters with one pixel's dense words.
  void (*dot)(const FilterWords& filters, const uint32_t* pixel,
              uint32_t* sums);
  // sums[i] -= factor * terms[i]
  void (*subtract_multiple)(const uint32_t* terms, uint32_t factor,
                            int64_t count, uint32_t* sums);
  // One filter's finished sums, over at most kMaxStencilDepth rows.
  void (*stencil)(const Patches& patches, const StencilFilter& filter,
                  uint32_t* sums);
};

// They are null on a target that has no vectors.
const ByteLoops& ByteLoopsFor(const Routines& routines);

}  // namespace strida::internal::cpu

#endif  // STRIDA_DEVICE_CPU_BYTE_CONVOLUTION_BYTE_LOOPS_H_
