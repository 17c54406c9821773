#ifndef STRIDA_TENSOR_FFT_HOST_PANEL_H_
#define STRIDA_TENSOR_FFT_HOST_PANEL_H_

// The SIMD loops. They work on a panel: an array of Elements, each lane of
// which is a sequence of its own, so that no butterfly moves data between
// lanes.

#include <complex>
#include <cstdint>

namespace strida::fft::internal {

// A cache line's worth, whatever the vectors' size.
template <typename T>
inline constexpr int64_t kLanes = 64 / sizeof(T);

template <typename T>
struct alignas(64) Element {
  T part[2][kLanes<T>];  // Real, and imaginary.
};

// The real or the imaginary parts of sequences in a tensor.
template <typename T>
struct Part {
  T* data = nullptr;
  int64_t count = 0;  // Those beyond are read as 0, and are not written.
  int64_t step = 0, lane_step = 0;
  T scale = 1;  // Of what is written.
};

template <typename T>
struct Lines {
  // The transform of swapped parts is the swapped inverse transform.
  Lines Swapped() const { return {{part[1], part[0]}, lanes}; }

  Part<T> part[2];
  int64_t lanes = 1;
};

// Joins each `radix` neighbouring transforms of length `span`, in place. The
// radix is 4, 8 or a prime up to kMaxRadix. With a span of 1 it may also be 16,
// and only then 2.
template <typename T>
struct Stage {
  int64_t radix, span;
  const std::complex<T>* roots;     // Of order `radix`.
  const std::complex<T>* twiddles;  // [span - 1, radix - 1]
};

// A sequence in a panel: element i is at order[i] or, with no order, at i.
template <typename T>
struct Sequence {
  Element<T>& operator[](int64_t i) const {
    return panel[order != nullptr ? order[i] : i];
  }

  Element<T>* panel;
  const uint32_t* order = nullptr;
  bool is_swapped = false;  // For `multiply` alone.
};

// For each element, the product of those of these that are not null.
template <typename T>
struct Factors {
  const std::complex<T>* common = nullptr;
  const Element<T>* by_lane = nullptr;
};

// The step between the spectrum of a real sequence and that of its elements
// taken in pairs, in either direction. Element i, a, and element last - i, b,
// become s + turn * d and conj(s - turn * d), where s = a + conj(b) and
// d = factor[i] * (a - conj(b)). First, each part is multiplied by its weight.
template <typename T>
struct Untangling {
  Sequence<T> sequence;
  int64_t pairs, last;
  Factors<T> factors;
  T weights[2];
  T turn;
};

// Each may also read and write the lanes past `lanes`, up to a whole vector.
template <typename T>
struct PanelLoops {
  // Sets panel[order[i]] for each i below `count`, which no part's exceeds.
  void (*load)(const Lines<T>& from, int64_t count, const uint32_t* order,
               Element<T>* panel);
  void (*store)(const Element<T>* panel, const Lines<T>& to);
  void (*join)(const Stage<T>& stage, Element<T>* panel, int64_t count,
               int64_t lanes);
  void (*multiply)(Sequence<T> from, Factors<T> factors, Sequence<T> to,
                   int64_t count, int64_t lanes);
  void (*untangle)(const Untangling<T>& untangling, int64_t lanes);
};

// Those of the best of Highway's `targets`, for float or double.
template <typename T>
const PanelLoops<T>& LoopsFor(int64_t targets);

}  // namespace strida::fft::internal

#endif  // STRIDA_TENSOR_FFT_HOST_PANEL_H_
