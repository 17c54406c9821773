#ifndef STRIDA_TENSOR_PLANNER_LAUNCH_H_
#define STRIDA_TENSOR_PLANNER_LAUNCH_H_

// What goes into the planner, beside a graph, and what comes out.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "strida/tensor/backend/buffer.h"
#include "strida/tensor/backend/kernel.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/layout.h"

namespace strida::internal {

// The slot of an operand that is read through Op::kPosition, or of a number
// that is not bound late.
inline constexpr int32_t kNoSlot = -1;

// What the planner knows of the memory that a run binds. The slots are the
// inputs, then the outputs, and then the temporaries that it adds.
struct Slots {
  struct Input {
    int32_t overlapped = -1;  // The output that it shares memory with.
    // Whether their elements have one size, and index 0 one address.
    bool same_origin = false;
    // Set if it is always bound to this, and does not change.
    std::optional<backend::Binding> constant = {};
  };
  // Where one root of the graph goes.
  struct Result {
    int32_t output;
    Layout layout;
  };

  std::vector<Input> inputs;
  // For each output, whether it may be written only once all else is done.
  // Those are then written in order.
  std::vector<bool> staged;
  std::vector<Result> results;
};

// Where a value's elements lie while a schedule runs.
struct Place {
  int32_t slot;
  DType dtype;  // One that backends know.
  Layout layout;
};

// A program's scalar: that of a slot, or else `bits`.
struct ScalarSource {
  int32_t slot;
  uint64_t bits;
};

// One kernel and what to bind to it.
struct Launch {
  backend::Kernel kernel;
  std::vector<Place> reads;  // In the kernel's order, and before the writes.
  std::vector<Place> writes;
  std::vector<ScalarSource> scalars;
  // The reads from this one on are of the very element being written.
  size_t first_elementwise_read = SIZE_MAX;
  // The vertex that chose the kernel, and the marks of all that it computes.
  int32_t vertex = -1;
  std::vector<int> marks;
  int32_t constant_slot = kNoSlot;  // The input that the kernel may pack ahead.
};

// Kernels in the order of their launch.
struct Launches {
  std::vector<Launch> launches;
  std::vector<int64_t> temporary_sizes;  // In bytes, large ones first.
};

}  // namespace strida::internal

#endif  // STRIDA_TENSOR_PLANNER_LAUNCH_H_
