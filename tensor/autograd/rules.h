#ifndef STRIDA_TENSOR_AUTOGRAD_RULES_H_
#define STRIDA_TENSOR_AUTOGRAD_RULES_H_

// The gradient of each kind of node. See graph::Backward for the contract.

#include <optional>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "strida/tensor/graph/backward.h"
#include "strida/tensor/graph/node.h"

namespace strida::autograd {

using graph::Backward;
using graph::Cotangents;

// The cotangents of a node's inputs; or nothing for a call that is to be
// differentiated through its decomposition.
std::optional<Cotangents> ApplyRule(const Backward& backward);

// What a user would call the operation that made `node`.
std::string Origin(const graph::Node& node);
absl::Status NoGradient(std::string_view operation);

// The rules that have files of their own. The first is for instructions and
// formulas alike, and gives nothing for one that its table lacks.
std::optional<Cotangents> OfElementwise(const Backward& backward);
Cotangents OfGather(const Backward& backward);
Cotangents OfScatter(const Backward& backward);
Cotangents OfSort(const Backward& backward);
Cotangents OfReduce(const Backward& backward);
Cotangents OfScan(const Backward& backward);
Cotangents OfProduct(const Backward& backward);
Cotangents OfSoftmax(const Backward& backward);
Cotangents OfNormalization(const Backward& backward);
Cotangents OfAttention(const Backward& backward);
Cotangents OfConvolution(const Backward& backward);
Cotangents OfMaxPool(const Backward& backward);

}  // namespace strida::autograd

#endif  // STRIDA_TENSOR_AUTOGRAD_RULES_H_
