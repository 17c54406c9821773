#ifndef STRIDA_TENSOR_FFT_HOST_LINES_H_
#define STRIDA_TENSOR_FFT_HOST_LINES_H_

// Other views of Lines.

#include <cstdint>

#include "strida/tensor/fft/host/panel.h"

namespace strida::fft::internal {

// One line of `count` complex numbers.
template <typename T>
Lines<T> Interleaved(T* data, int64_t count) {
  return {{{data, count, 2}, {data + 1, count, 2}}};
}

// Real lines as complex ones: each even element with the odd one after it.
template <typename T>
Lines<T> Paired(Lines<T> real) {
  Part<T>&even = real.part[0], &odd = real.part[1];
  odd = even;
  odd.count /= 2;
  if (odd.count > 0) odd.data += even.step;
  even.count -= odd.count;
  even.step = odd.step *= 2;
  return real;
}

// Some of one line's elements, as lines: first + i * step + lane * lane_step.
struct Block {
  int64_t first;
  int64_t count, step;
  int64_t lanes, lane_step;
};

// A part that has no elements stays so. The others must have the whole block.
template <typename T>
Lines<T> Cut(Lines<T> line, const Block& block) {
  line.lanes = block.lanes;
  for (Part<T>& part : line.part) {
    if (part.count == 0) continue;
    part.count = block.count;
    if (part.count > 0) part.data += block.first * part.step;
    part.lane_step = block.lane_step * part.step;
    part.step *= block.step;
  }
  return line;
}

// What one complex transform reads and writes.
template <typename T>
struct Flow {
  Lines<T> from, to;
  // If not -1, the first input is taken to be half of this part, and no other.
  int halved_part = -1;
};

template <typename T>
void Halve(Element<T>& first, int part, int64_t lanes) {
  for (int64_t lane = 0; lane < lanes; ++lane) {
    first.part[part][lane] /= 2;
    first.part[1 - part][lane] = 0;
  }
}

}  // namespace strida::fft::internal

#endif  // STRIDA_TENSOR_FFT_HOST_LINES_H_
