#include "strida/device/vulkan/runtime/byte_set.h"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <vector>

#include "strida/device/vulkan/kernels/array.h"
#include "strida/device/vulkan/kernels/footprint.h"

namespace strida::vulkan::internal {
namespace {

constexpr int64_t kWordBits = 64;

// Calls `visit` with the number of a word and the footprint's bits in it.
template <typename Visit>
void ForEachWord(const Footprint& footprint, const Visit& visit) {
  footprint.ForEachRun([&](int64_t begin, int64_t end) {
    while (begin < end) {
      const int64_t shift = begin % kWordBits;
      const int64_t count = std::min(kWordBits - shift, end - begin);
      visit(begin / kWordBits, UINT64_MAX >> (kWordBits - count) << shift);
      begin += count;
    }
  });
}

}  // namespace

bool ByteSet::Intersects(const Footprint& footprint) const {
  if (bits_.empty()) return count_ != 0 && footprint.run_bytes != 0;
  uint64_t common = 0;
  ForEachWord(footprint, [&](int64_t word, uint64_t mask) {
    common |= bits_[word] & mask;
  });
  return common != 0;
}

void ByteSet::Assign(const Footprint& footprint, bool value) {
  if (footprint.run_bytes == size_) {
    count_ = value ? size_ : 0;
    bits_ = std::vector<uint64_t>();
    return;
  }
  if (bits_.empty()) {
    bits_.assign(CeilDivide(size_, kWordBits), count_ == 0 ? 0 : UINT64_MAX);
  }
  ForEachWord(footprint, [&](int64_t word, uint64_t mask) {
    const uint64_t changed = mask & (value ? ~bits_[word] : bits_[word]);
    bits_[word] ^= changed;
    count_ += value ? std::popcount(changed) : -std::popcount(changed);
  });
}

}  // namespace strida::vulkan::internal
