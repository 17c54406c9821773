#ifndef STRIDA_TENSOR_EXEC_TRACE_H_
#define STRIDA_TENSOR_EXEC_TRACE_H_

#include <cstdint>

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "strida/tensor/backend/device.h"
#include "strida/tensor/core/small_vector.h"
#include "strida/tensor/exec/schedule.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/graph/node.h"

namespace strida::internal {

// A graph flattened into what decides its plan, its signature,
// and what is bound when the plan runs. Every Eval makes one, so it allocates
// nothing for a small graph. It borrows the expressions.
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

  // `placeholders` take the first input slots.
  absl::Status Build(absl::Span<const Expr> outputs,
                     absl::Span<const graph::Node* const> placeholders);

  SmallVector<Item, 24> items;  // Inputs come before their users.
  SmallVector<Root, 2> roots;
  int num_outputs = 0;
  const Device* device = nullptr;

  Bindings inputs;  // Null for a placeholder.
  SmallVector<uint64_t, 8> scalars;
  // The signature. Its last word, 0, counts the words about the outputs' memory
  // that a caller then appends.
  SmallVector<int64_t, 128> words;
};

}  // namespace strida::internal

#endif  // STRIDA_TENSOR_EXEC_TRACE_H_
