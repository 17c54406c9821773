#ifndef STRIDA_ONNX_RUNTIME_PATTERNS_H_
#define STRIDA_ONNX_RUNTIME_PATTERNS_H_

#include <cstddef>
#include <optional>
#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/status/status.h"
#include "strida/onnx/runtime/deferred_weights.h"
#include "strida/onnx/runtime/graph.h"
#include "strida/onnx/runtime/scope.h"

namespace strida::onnx::internal {

// Rewrites the nodes of one graph, as it is built, so that they work on the
// bytes that earlier nodes dequantize:
//
// - MatMul, Gemm and Conv of dequantized bytes sum integers, and then scale.
// - What only moves or picks elements, between a DequantizeLinear and a
//   QuantizeLinear that undoes it, moves the bytes.
// - MatMulInteger takes in the Cast and the two Mul of dynamic quantization.
//
// It also finds PyTorch's spelling of atan2, which divides 0 by 0 at the
// origin.
class Patterns {
 public:
  Patterns(Scope& scope, DeferredWeights& weights)
      : scope_(scope), weights_(weights) {}

  // `node` is about to be added to the graph.
  absl::Status Rewrite(Node& node);
  // Drops the nodes that were bypassed, unless something else reads them.
  void Finish();

 private:
  // Of a QuantizeLinear or a DequantizeLinear between bytes and f32.
  struct Affine {
    float scale;
    int zero_point;
    DType dtype;

    friend bool operator==(const Affine&, const Affine&) = default;
  };

  // The node that gives `slot` and nothing else, if it is of this type.
  const Node* Producer(int slot, std::string_view type = {}) const;
  // If it has one constant scale and zero point.
  std::optional<Affine> AffineOf(const Node* node) const;

  absl::Status RewriteProduct(Node& node);
  void RewriteQuantization(Node& node);
  void RewriteScaling(Node& node);
  void RewriteAngle(Node& node);

  Scope& scope_;
  DeferredWeights& weights_;
  size_t num_seen_ = 0;
  absl::flat_hash_map<int, size_t> producers_;  // By slot.
  absl::flat_hash_set<int> bypassed_;           // Slots.
};

}  // namespace strida::onnx::internal

#endif  // STRIDA_ONNX_RUNTIME_PATTERNS_H_
