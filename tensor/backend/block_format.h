#ifndef STRIDA_TENSOR_BACKEND_BLOCK_FORMAT_H_
#define STRIDA_TENSOR_BACKEND_BLOCK_FORMAT_H_

#include <array>
#include <cstdint>
#include <optional>

namespace strida {

// How the codes along a row stand for numbers. Each step rounds to f32:
//
//   value = scale * (level - zero point) + offset
//
// The level is the code, or else levels[code]. The zero point is `zero_point`
// plus the block's own, if blocks have them. Without offsets nothing is added.
struct BlockFormat {
  int bits = 8;  // Of a code: 2, 3, 4, 5, 6 or 8.
  // The codes that share a scale, a zero point and an offset: 16, or a multiple
  // of 32. A row's last block may be short.
  int64_t block = 32;
  // If above 1, so many blocks share one stored scale and offset, which each of
  // them multiplies by small factors of its own.
  int64_t group = 1;
  int zero_point = 0;                                 // From 0 to 255.
  std::optional<std::array<int8_t, 16>> levels = {};  // Only for 4 bits.

  friend bool operator==(const BlockFormat&, const BlockFormat&) = default;
};

}  // namespace strida

#endif  // STRIDA_TENSOR_BACKEND_BLOCK_FORMAT_H_
