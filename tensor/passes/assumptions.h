#ifndef STRIDA_TENSOR_PASSES_ASSUMPTIONS_H_
#define STRIDA_TENSOR_PASSES_ASSUMPTIONS_H_

#include <algorithm>
#include <cstdint>
#include <vector>

#include "absl/types/span.h"
#include "strida/tensor/graph/node.h"

namespace strida::graph {

// The values of late-bound numbers that a plan depends on. It serves only the
// runs that bind the same.
class Assumptions {
 public:
  struct Entry {
    int32_t slot;
    uint64_t bits;
  };

  // The value of a float kScalar or kLiteral, which is assumed from now on.
  double Read(const Node& constant);

  const std::vector<Entry>& entries() const { return entries_; }
  bool HoldFor(absl::Span<const uint64_t> scalars) const {
    return std::all_of(entries_.begin(), entries_.end(), [&](const Entry& e) {
      return scalars[e.slot] == e.bits;
    });
  }

 private:
  std::vector<Entry> entries_;
};

}  // namespace strida::graph

#endif  // STRIDA_TENSOR_PASSES_ASSUMPTIONS_H_
