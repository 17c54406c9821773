#ifndef STRIDA_TENSOR_PLANNER_TRACE_H_
#define STRIDA_TENSOR_PLANNER_TRACE_H_

#include <cstdint>
#include <string_view>

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "strida/tensor/backend/buffer.h"
#include "strida/tensor/backend/device.h"
#include "strida/tensor/core/layout.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/handle.h"
#include "strida/tensor/node.h"
#include "strida/tensor/planner/small_vector.h"

namespace strida::internal {

// How an input's memory relates to the output that the caller gave.
enum class Overlap : uint8_t {
  kNone,
  kSameOrigin,  // Their elements have one size, and index 0 one address.
  kOther,
};

Overlap OverlapOf(const backend::Buffer& buffer, int64_t element_size,
                  const Layout& layout, const TensorCore& output);

// A graph flattened into what decides its plan, which `signature()` spells out,
// and what is bound when the plan runs. Every Eval makes one, so it allocates
// nothing for a small graph. It borrows the expressions and `destination`.
struct Trace {
  struct Item {
    const graph::Node* node;
    int32_t first_edge;  // Where `words` lists the items that are its inputs.
    int32_t slot;  // Into `inputs` or `scalars`, for the leaves that have one.
  };
  // A real expression to store: a complex output has two.
  struct Root {
    int32_t item;
    int32_t output;
    int32_t part;  // 0 or 1 of a complex output, else -1.
  };

  // `placeholders` take the first input slots. `to` is the caller's
  // tensor for the one output, or null if outputs are new and row-major.
  absl::Status Build(absl::Span<const Expr> outputs,
                     absl::Span<const graph::Node* const> placeholders,
                     const TensorCore* to);

  std::string_view signature() const {
    return {reinterpret_cast<const char*>(words.data()),
            words.size() * sizeof(int64_t)};
  }

  SmallVector<Item, 24> items;  // Inputs come before their users.
  SmallVector<Root, 2> roots;
  int num_outputs = 0;
  const Device* device = nullptr;
  const TensorCore* destination = nullptr;

  SmallVector<backend::Binding, 12> inputs;  // Null for a placeholder.
  SmallVector<Overlap, 12> overlaps;         // Given a destination.
  SmallVector<uint64_t, 8> scalars;
  SmallVector<int64_t, 128> words;
};

}  // namespace strida::internal

#endif  // STRIDA_TENSOR_PLANNER_TRACE_H_
