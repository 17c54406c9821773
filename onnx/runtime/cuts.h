#ifndef STRIDA_ONNX_RUNTIME_CUTS_H_
#define STRIDA_ONNX_RUNTIME_CUTS_H_

// Where a graph is cut: around each node that runs alone, and around each
// attention block.
//
// A block is what lies between products with weights, if it multiplies data by
// data. With a growing cache only the blocks meet new shapes, and as they hold
// no weights, one plan serves those of all layers. A cut there costs no fusion,
// since a product's operands and results are stored anyway.

#include <cstdint>
#include <vector>

#include "strida/onnx/runtime/graph.h"
#include "strida/onnx/runtime/sources.h"

namespace strida::onnx::internal {

struct Piece {
  enum class Kind : uint8_t { kPlain, kBlock, kAlone };

  Kind kind;
  std::vector<const Node*> nodes;  // At least one, in the graph's order.
};

// All of the graph's nodes, in pieces that can run in this order.
std::vector<Piece> Cut(const Graph& graph, const Sources& sources);

}  // namespace strida::onnx::internal

#endif  // STRIDA_ONNX_RUNTIME_CUTS_H_
