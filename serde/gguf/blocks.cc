#include "strida/serde/gguf/blocks.h"

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstring>
#include <iterator>
#include <vector>

#include "strida/tensor/backend/block_format.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/narrow_float.h"
#include "strida/tensor/core/status_macros.h"

namespace strida::internal {
namespace {

constexpr int kMaxElements = 256;  // Of a block.
constexpr int kMaxFactors = 16;
constexpr uint64_t kEachByte = 0x0101010101010101;

template <typename T>
T LoadAt(const uint8_t* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof(value));
  return value;
}

// Calls `use` with the index and the bytes of each block.
template <typename Use>
absl::Status ForEachBlock(const GgmlType& type, const Input& blocks, Use use) {
  constexpr int64_t kPieceBytes = 64 << 10;
  const int64_t count = static_cast<int64_t>(blocks.size()) / type.bytes;
  const int64_t step = std::min(count, kPieceBytes / type.bytes);
  std::vector<uint8_t> piece(step * type.bytes);
  for (int64_t first = 0; first < count; first += step) {
    const int64_t size = std::min(step, count - first);
    STRIDA_RETURN_IF_ERROR(blocks.Read(
        first * type.bytes, {reinterpret_cast<std::byte*>(piece.data()),
                             static_cast<size_t>(size * type.bytes)}));
    for (int64_t i = 0; i < size; ++i) use(first + i, &piece[i * type.bytes]);
  }
  return absl::OkStatus();
}

// Calls `use` with the index of every eighth of `count` codes, and with the
// bits that `plane` has of it and the next seven, a byte for each.
template <typename Use>
void ReadPlane(BitPlane plane, const uint8_t* block, int64_t count, Use use) {
  const uint8_t* bytes = block + plane.at;
  if (plane.stripe == 1) {
    for (int64_t i = 0; i < count; i += 8) {
      const uint64_t own_bits = *bytes++ * kEachByte & 0x8040201008040201;
      use(i, (own_bits + 0x7f * kEachByte) >> 7 & kEachByte);
    }
    return;
  }
  const uint64_t mask = ((1U << plane.bits) - 1) * kEachByte;
  for (int64_t i = 0; i < count; bytes += plane.stripe) {
    for (int shift = 0; shift < 8; shift += plane.bits) {
      for (int at = 0; at < plane.stripe; at += 8, i += 8) {
        use(i, LoadAt<uint64_t>(bytes + at) >> shift & mask);
      }
    }
  }
}

void UnpackCodes(const BlockLayout& layout, const uint8_t* block, int64_t count,
                 uint8_t* codes) {
  const uint64_t signs = layout.has_signed_codes ? 0x80 * kEachByte : 0;
  ReadPlane(layout.low, block, count, [=](int64_t i, uint64_t bits) {
    bits ^= signs;
    std::memcpy(codes + i, &bits, sizeof(bits));
  });
  if (layout.high.bits == 0) return;
  const int shift = layout.low.bits;
  ReadPlane(layout.high, block, count, [=](int64_t i, uint64_t bits) {
    bits = bits << shift | LoadAt<uint64_t>(codes + i);
    std::memcpy(codes + i, &bits, sizeof(bits));
  });
}

void UnpackFactors(FactorPacking packing, const uint8_t* bytes, int8_t* scales,
                   int8_t* offsets) {
  const auto narrow = [](int factor) { return static_cast<int8_t>(factor); };
  switch (packing) {
    case FactorPacking::kNone:
      return;
    case FactorPacking::kBytes:
      std::memcpy(scales, bytes, kMaxFactors);
      return;
    case FactorPacking::kNibbles:
      for (int i = 0; i < kMaxFactors; ++i) {
        scales[i] = narrow(bytes[i] & 15);
        offsets[i] = narrow(bytes[i] >> 4);
      }
      return;
    case FactorPacking::kSigned6:  // Planes of 4 and 2 bits, which add 32.
      for (int i = 0; i < kMaxFactors; ++i) {
        const int low = bytes[i % 8] >> (i / 8 * 4) & 15;
        const int high = bytes[8 + i % 4] >> (i / 4 * 2) & 3;
        scales[i] = narrow((low | high << 4) - 32);
      }
      return;
    case FactorPacking::kPairs6:
      // Four of each fill the low bits of 8 bytes. The other four have their
      // top bits above those, and the rest in 4 more bytes.
      for (int i = 0; i < 4; ++i) {
        scales[i] = narrow(bytes[i] & 63);
        offsets[i] = narrow(bytes[4 + i] & 63);
        scales[4 + i] = narrow((bytes[8 + i] & 15) | bytes[i] >> 6 << 4);
        offsets[4 + i] = narrow(bytes[8 + i] >> 4 | bytes[4 + i] >> 6 << 4);
      }
      return;
  }
}

// The bf16 that is 2^(exponent - 128), which is subnormal for the least two.
uint16_t HalfPowerOfTwo(uint8_t exponent) {
  return exponent < 2 ? 0x20 << exponent : (exponent - 1) << 7;
}

void UnpackBlock(const GgmlType& type, const BlockLayout& layout,
                 const uint8_t* block, int64_t index,
                 const UnpackedBlocks& out) {
  UnpackCodes(layout, block, type.elements, out.codes + index * type.elements);
  out.scales[index] = layout.scale_dtype == DType::kF16
                          ? LoadAt<uint16_t>(block + layout.scale_at)
                          : HalfPowerOfTwo(block[layout.scale_at]);
  const bool has_factors = layout.factors != FactorPacking::kNone;
  if (layout.offset_at) {
    out.offsets[index] = LoadAt<uint16_t>(block + *layout.offset_at) ^
                         (has_factors ? 0x8000 : 0);
  }
  if (!has_factors) return;
  const int64_t first = index * layout.format.group;
  UnpackFactors(layout.factors, block + layout.factors_at,
                out.scale_factors + first,
                layout.offset_at ? out.offset_factors + first : nullptr);
}

float Widened(DType dtype, uint16_t bits) {
  return dtype == DType::kF16 ? static_cast<float>(std::bit_cast<Half>(bits))
                              : std::bit_cast<float>(uint32_t{bits} << 16);
}

// Where there is an offset the products are exact, so a fused multiply-add
// changes nothing.
void DecodeBlock(const BlockLayout& layout, const UnpackedBlocks& block,
                 float* out) {
  const BlockFormat& format = layout.format;
  const float group_scale = Widened(layout.scale_dtype, *block.scales);
  const float group_offset = Widened(DType::kF16, *block.offsets);
  const uint8_t* codes = block.codes;
  for (int64_t part = 0; part < format.group; ++part) {
    float scale = group_scale;
    float offset = -0.0F;  // The sum with it keeps the sign of a zero.
    if (layout.offset_at) offset = group_offset;
    if (format.group > 1) {
      scale *= block.scale_factors[part];
      if (layout.offset_at) offset *= block.offset_factors[part];
    }
    if (format.levels) {
      for (int64_t i = 0; i < format.block; ++i) {
        out[i] = scale * static_cast<float>((*format.levels)[codes[i]]);
      }
    } else {
      for (int64_t i = 0; i < format.block; ++i) {
        out[i] =
            scale * static_cast<float>(codes[i] - format.zero_point) + offset;
      }
    }
    codes += format.block;
    out += format.block;
  }
}

// Adds the bits of `codes` from `shift` up to a block's zeros.
void PackPlane(BitPlane plane, absl::Span<const uint8_t> codes, int shift,
               uint8_t flip, uint8_t* block) {
  if (plane.bits == 0) return;
  const int mask = (1 << plane.bits) - 1;
  uint8_t* bytes = block + plane.at;
  for (const uint8_t* code = codes.begin(); code != codes.end();
       bytes += plane.stripe) {
    for (int place = 0; place < 8; place += plane.bits) {
      for (int at = 0; at < plane.stripe; ++at) {
        bytes[at] |= ((*code++ ^ flip) >> shift & mask) << place;
      }
    }
  }
}

}  // namespace

absl::Status UnpackBlocks(const GgmlType& type, const Input& blocks,
                          const UnpackedBlocks& out) {
  const BlockLayout layout = *type.layout;
  return ForEachBlock(type, blocks, [&](int64_t index, const uint8_t* block) {
    UnpackBlock(type, layout, block, index, out);
  });
}

absl::Status DecodeBlocks(const GgmlType& type, const Input& blocks,
                          float* out) {
  const BlockLayout layout = *type.layout;
  uint8_t codes[kMaxElements];
  uint16_t scale = 0;
  uint16_t offset = 0;
  int8_t factors[2][kMaxFactors];
  const UnpackedBlocks one = {codes, &scale, &offset, factors[0], factors[1]};
  return ForEachBlock(type, blocks, [&](int64_t index, const uint8_t* block) {
    UnpackBlock(type, layout, block, 0, one);
    DecodeBlock(layout, one, out + index * type.elements);
  });
}

std::string PackBlocks(const GgmlType& type, absl::Span<const uint8_t> codes,
                       absl::Span<const uint16_t> scales,
                       absl::Span<const uint16_t> offsets) {
  const BlockLayout& layout = *type.layout;
  const uint8_t flip = layout.has_signed_codes ? 0x80 : 0;
  std::string blocks(scales.size() * type.bytes, '\0');
  for (size_t i = 0; i < scales.size(); ++i) {
    auto* block = reinterpret_cast<uint8_t*>(&blocks[i * type.bytes]);
    const auto own = codes.subspan(i * type.elements, type.elements);
    PackPlane(layout.low, own, 0, flip, block);
    PackPlane(layout.high, own, layout.low.bits, flip, block);
    std::memcpy(block + layout.scale_at, &scales[i], sizeof(uint16_t));
    if (layout.offset_at) {
      std::memcpy(block + *layout.offset_at, &offsets[i], sizeof(uint16_t));
    }
  }
  return blocks;
}

}  // namespace strida::internal
