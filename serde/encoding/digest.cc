#include "strida/serde/encoding/digest.h"

#include <array>
#include <bit>
#include <cstddef>

#include "absl/strings/str_cat.h"

namespace strida::internal {
namespace {

using State = std::array<uint32_t, 8>;

constexpr size_t kBlock = 64;
// The fractions of the first primes' square roots and cube roots.
constexpr State kStart = {0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a,
                          0x510e527f, 0x9b05688c, 0x1f83d9ab, 0x5be0cd19};
constexpr uint32_t kRounds[] = {
    0x428a2f98, 0x71374491, 0xb5c0fbcf, 0xe9b5dba5, 0x3956c25b, 0x59f111f1,
    0x923f82a4, 0xab1c5ed5, 0xd807aa98, 0x12835b01, 0x243185be, 0x550c7dc3,
    0x72be5d74, 0x80deb1fe, 0x9bdc06a7, 0xc19bf174, 0xe49b69c1, 0xefbe4786,
    0x0fc19dc6, 0x240ca1cc, 0x2de92c6f, 0x4a7484aa, 0x5cb0a9dc, 0x76f988da,
    0x983e5152, 0xa831c66d, 0xb00327c8, 0xbf597fc7, 0xc6e00bf3, 0xd5a79147,
    0x06ca6351, 0x14292967, 0x27b70a85, 0x2e1b2138, 0x4d2c6dfc, 0x53380d13,
    0x650a7354, 0x766a0abb, 0x81c2c92e, 0x92722c85, 0xa2bfe8a1, 0xa81a664b,
    0xc24b8b70, 0xc76c51a3, 0xd192e819, 0xd6990624, 0xf40e3585, 0x106aa070,
    0x19a4c116, 0x1e376c08, 0x2748774c, 0x34b0bcb5, 0x391c0cb3, 0x4ed8aa4a,
    0x5b9cca4f, 0x682e6ff3, 0x748f82ee, 0x78a5636f, 0x84c87814, 0x8cc70208,
    0x90befffa, 0xa4506ceb, 0xbef9a3f7, 0xc67178f2};

void Compress(std::string_view block, State& state) {
  using std::rotr;
  uint32_t words[64] = {};
  for (size_t i = 0; i < kBlock; ++i) {
    words[i / 4] = words[i / 4] << 8 | static_cast<uint8_t>(block[i]);
  }
  for (size_t i = 16; i < 64; ++i) {
    const uint32_t x = words[i - 15];
    const uint32_t y = words[i - 2];
    words[i] = words[i - 16] + (rotr(x, 7) ^ rotr(x, 18) ^ x >> 3) +
               words[i - 7] + (rotr(y, 17) ^ rotr(y, 19) ^ y >> 10);
  }
  State mixed = state;
  for (size_t i = 0; i < 64; ++i) {
    const auto [a, b, c, d, e, f, g, h] = mixed;
    const uint32_t first = h + (rotr(e, 6) ^ rotr(e, 11) ^ rotr(e, 25)) +
                           ((e & f) ^ (~e & g)) + kRounds[i] + words[i];
    const uint32_t second = (rotr(a, 2) ^ rotr(a, 13) ^ rotr(a, 22)) +
                            ((a & b) ^ (a & c) ^ (b & c));
    mixed = {first + second, a, b, c, d + first, e, f, g};
  }
  for (size_t i = 0; i < state.size(); ++i) state[i] += mixed[i];
}

}  // namespace

std::string Digest(std::string_view bytes) {
  // The last blocks end with a one bit, zeros, and the number of bits.
  std::string tail(bytes.substr(bytes.size() / kBlock * kBlock));
  const std::string_view whole = bytes.substr(0, bytes.size() - tail.size());
  tail += '\x80';
  tail.resize(tail.size() + 8 <= kBlock ? kBlock - 8 : (2 * kBlock) - 8);
  for (int shift = 56; shift >= 0; shift -= 8) {
    tail += static_cast<char>(uint64_t{bytes.size()} * 8 >> shift);
  }
  State state = kStart;
  for (std::string_view part : {whole, std::string_view(tail)}) {
    for (; !part.empty(); part.remove_prefix(kBlock)) Compress(part, state);
  }
  std::string digest;
  for (const uint32_t word : state) {
    absl::StrAppend(&digest, absl::Hex(word, absl::kZeroPad8));
  }
  return digest;
}

}  // namespace strida::internal
