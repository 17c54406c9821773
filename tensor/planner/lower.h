#ifndef STRIDA_TENSOR_PLANNER_LOWER_H_
#define STRIDA_TENSOR_PLANNER_LOWER_H_

// Turns one node, whose operands already have places, into a backend's kernel.

#include <cstdint>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "strida/tensor/backend/buffer.h"
#include "strida/tensor/backend/program.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/graph/node.h"
#include "strida/tensor/planner/launch.h"

namespace strida::internal {

// A program, with what its inputs and scalars are bound to.
struct BoundProgram {
  backend::Program program;
  std::vector<Place> inputs;
  std::vector<ScalarSource> scalars;
};

// The unsigned integer that moves elements of `dtype` bit for bit.
inline DType BitsOf(DType dtype) { return IntegerDType(SizeOf(dtype), false); }
// What backends see of a real dtype.
inline DType CarrierOf(DType dtype) {
  return IsStorageOnly(dtype) ? BitsOf(dtype) : dtype;
}

Launch LowerCopy(Place from, Place to);
Launch LowerMap(BoundProgram body, std::vector<Place> outputs);
Launch LowerReduce(const graph::Node& node, BoundProgram body, Place output);

struct ProductOperands {
  Place left;
  Place right;
  // Zero points or a quantized one's parts, and then a normalization's scale.
  std::vector<Place> others = {};
  std::optional<backend::Binding> constant_right;
  BoundProgram epilogue;
  bool in_place;
  Place output;
};
// Whether a product's inputs after the first are a matrix in tiles or in parts.
// Those must be dense.
bool HasPackedRight(const graph::Node& node);
// Whether a product's last input is the scale with which it normalizes its
// first. That must be dense too.
bool NormalizesLeft(const graph::Node& node);
// A matrix product, or a kConvolution, whose places must then be dense.
Launch LowerProduct(const graph::Node& node, ProductOperands operands);

// Whether the node's kernel takes dense, row-major operands only.
bool NeedsDenseOperands(const graph::Node& node);

Launch LowerRoutine(const graph::Node& node, std::vector<Place> inputs,
                    std::vector<Place> outputs);

// Any other node that has a kernel. A scatter's target is its `output`, and is
// left out of its `inputs`.
absl::StatusOr<Launch> LowerUnfused(const graph::Node& node,
                                    std::vector<Place> inputs, Place output);

}  // namespace strida::internal

#endif  // STRIDA_TENSOR_PLANNER_LOWER_H_
