#ifndef STRIDA_TENSOR_EXEC_OVERLAPS_H_
#define STRIDA_TENSOR_EXEC_OVERLAPS_H_

#include <cstdint>

#include "absl/types/span.h"
#include "strida/tensor/array/handle.h"
#include "strida/tensor/backend/buffer.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/layout.h"
#include "strida/tensor/core/small_vector.h"
#include "strida/tensor/planner/launch.h"

namespace strida::internal {

// The bytes that a tensor spans, from its lowest element to past its highest.
struct AddressRange {
  // Of the elements of `buffer` that `layout` names.
  static AddressRange Of(const backend::Buffer& buffer, DType dtype,
                         const Layout& layout);
  static AddressRange Of(const TensorCore& tensor) {
    return Of(*tensor.buffer, tensor.dtype, tensor.layout);
  }

  // Buffers that have an address may share memory, so all those are in space
  // 0. Any other is a space of its own.
  uintptr_t space;
  int64_t low, high;  // Equal if it has no elements.
  int64_t origin;     // Of index 0.
  int64_t element_size;
};

// Finds the inputs and outputs of one run that share memory, in time that grows
// as n log n. It allocates nothing for a few, or when it is used again.
class Overlaps {
 public:
  void Find(absl::Span<const AddressRange> inputs,
            absl::Span<const AddressRange> outputs);

  // Appends words that tell what was found from anything else.
  template <typename Words>
  void Describe(Words& words) const {
    for (const Alias& alias : aliases_) {
      words.push_back(int64_t{alias.input} << 32 | int64_t{alias.output} << 1 |
                      (alias.same_origin ? 1 : 0));
    }
    for (const int32_t output : entangled_) words.push_back(-1 - output);
  }
  // Records what was found in `slots`, which has that many inputs and outputs.
  void Apply(Slots& slots) const;

 private:
  // An input that overlaps one output and no other.
  struct Alias {
    int32_t input, output;
    bool same_origin;
  };
  // Outputs that overlap each other, or else one alone.
  struct Cluster {
    uintptr_t space;
    int64_t low, high;
    int32_t first, end;  // In `by_address_`.
    // The clusters from this one up to that one are entangled.
    int32_t reach;
  };

  void ClusterOutputs(absl::Span<const AddressRange> outputs);

  SmallVector<int32_t, 4> by_address_;
  SmallVector<Cluster, 4> clusters_;
  SmallVector<Alias, 8> aliases_;
  // The outputs that overlap another, or an input that overlaps another. They
  // are staged, since following all such pairs would take quadratic time.
  SmallVector<int32_t, 4> entangled_;
};

}  // namespace strida::internal

#endif  // STRIDA_TENSOR_EXEC_OVERLAPS_H_
