#include "strida/tensor/passes/assumptions.h"

#include <bit>
#include <cstdint>

#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/narrow_float.h"
#include "strida/tensor/graph/node.h"

namespace strida::graph {

double Assumptions::Read(const Node& constant) {
  const auto bits = static_cast<uint64_t>(constant.payload);
  if (constant.slot >= 0) entries_.push_back({constant.slot, bits});
  if (constant.dtype == DType::kF64) return std::bit_cast<double>(bits);
  if (constant.dtype == DType::kF32) {
    return std::bit_cast<float>(static_cast<uint32_t>(bits));
  }
  const auto narrow = static_cast<uint16_t>(bits);
  return constant.dtype == DType::kF16
             ? static_cast<double>(Half::FromBits(narrow))
             : static_cast<double>(BFloat16::FromBits(narrow));
}

}  // namespace strida::graph
