// zlib's CRC takes several times as long as reading a file from the page cache.
// So on x86, carry-less multiplication first folds a long message into one
// block with the same remainder, and zlib does only that.

#include "strida/serde/zip/crc32.h"

#include <cstddef>
#include <cstring>

#include "zlib.h"

#if defined(__x86_64__) && !defined(_MSC_VER)
#include <immintrin.h>
#define STRIDA_FOLDS_CRC
#endif

namespace strida::internal {
namespace {

uint32_t ZlibCrc32(uint32_t crc, std::string_view bytes) {
  if (bytes.empty()) return crc;
  return static_cast<uint32_t>(
      crc32_z(crc, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()));
}

#ifdef STRIDA_FOLDS_CRC
// NOLINTBEGIN(portability-simd-intrinsics)

constexpr size_t kBlock = 128;

// x^n modulo the polynomial, with its bits in the order that a product needs.
constexpr int64_t PowerOfX(size_t n) {
  uint32_t power = 0x80000000;
  while (n-- > 0) power = (power >> 1) ^ ((power & 1) * 0xEDB88320);
  return int64_t{power} << 1;
}
// These move the two halves of 128 bits one block ahead.
constexpr int64_t kLow = PowerOfX((8 * kBlock) + 32);
constexpr int64_t kHigh = PowerOfX((8 * kBlock) - 32);

// A mapped file is not in the cache, and the processor does not look past a
// page by itself.
void Prefetch(std::string_view bytes) {
  constexpr size_t kAhead = 2048;
  if (bytes.size() < kAhead + kBlock) return;
  __builtin_prefetch(&bytes[kAhead]);
  __builtin_prefetch(&bytes[kAhead + (kBlock / 2)]);
}

// Each of these folds `block` and then `bytes`, whole blocks, into `block`.
[[gnu::target("pclmul")]] void Fold128(char* block, std::string_view bytes) {
  const __m128i factors = _mm_set_epi64x(kHigh, kLow);
  __m128i sums[kBlock / sizeof(__m128i)];
  std::memcpy(sums, block, kBlock);
  for (; !bytes.empty(); bytes.remove_prefix(kBlock)) {
    Prefetch(bytes);
    const auto* next = reinterpret_cast<const __m128i*>(bytes.data());
#pragma GCC unroll 8
    for (__m128i& sum : sums) {
      sum = _mm_loadu_si128(next++) ^ _mm_clmulepi64_si128(sum, factors, 0) ^
            _mm_clmulepi64_si128(sum, factors, 0x11);
    }
  }
  std::memcpy(block, sums, kBlock);
}

[[gnu::target("avx2,vpclmulqdq")]] void Fold256(char* block,
                                                std::string_view bytes) {
  const __m256i factors = _mm256_set_epi64x(kHigh, kLow, kHigh, kLow);
  __m256i sums[kBlock / sizeof(__m256i)];
  std::memcpy(sums, block, kBlock);
  for (; !bytes.empty(); bytes.remove_prefix(kBlock)) {
    Prefetch(bytes);
    const auto* next = reinterpret_cast<const __m256i*>(bytes.data());
#pragma GCC unroll 4
    for (__m256i& sum : sums) {
      sum = _mm256_loadu_si256(next++) ^
            _mm256_clmulepi64_epi128(sum, factors, 0) ^
            _mm256_clmulepi64_epi128(sum, factors, 0x11);
    }
  }
  std::memcpy(block, sums, kBlock);
}

// NOLINTEND(portability-simd-intrinsics)
#endif

}  // namespace

uint32_t Crc32(uint32_t crc, std::string_view bytes) {
#ifdef STRIDA_FOLDS_CRC
  if (bytes.size() >= 2 * kBlock && __builtin_cpu_supports("pclmul")) {
    char block[kBlock];
    std::memcpy(block, bytes.data(), kBlock);
    // A CRC is the complement of a remainder, which joins the first bytes.
    for (int i = 0; i < 4; ++i) {
      block[i] = static_cast<char>(block[i] ^ (~crc >> (8 * i)));
    }
    const size_t end = bytes.size() / kBlock * kBlock;
    // Short messages are not worth waking the wide units for.
    const bool is_wide = end >= 4096 && __builtin_cpu_supports("avx2") &&
                         __builtin_cpu_supports("vpclmulqdq");
    (is_wide ? Fold256 : Fold128)(block, bytes.substr(kBlock, end - kBlock));
    crc = ZlibCrc32(~uint32_t{0}, {block, kBlock});
    bytes.remove_prefix(end);
  }
#endif
  return ZlibCrc32(crc, bytes);
}

}  // namespace strida::internal
