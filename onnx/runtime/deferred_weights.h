#ifndef STRIDA_ONNX_RUNTIME_DEFERRED_WEIGHTS_H_
#define STRIDA_ONNX_RUNTIME_DEFERRED_WEIGHTS_H_

#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "strida/onnx/runtime/call.h"
#include "strida/onnx/runtime/datum.h"
#include "strida/onnx/runtime/graph.h"
#include "strida/onnx/runtime/operators/blocks.h"
#include "strida/onnx/runtime/scope.h"
#include "strida/tensor/ops.h"

namespace strida::onnx::internal {

// Keeps quantized weights from being folded to floats while a model loads.
//
// Their codes, and what DequantizeLinear and Transpose make of them, start as
// cells with only a type. A product, a convolution or a gather gets a packed
// form in such a cell's place. Any other use makes it a constant after all.
class DeferredWeights {
 public:
  // A weight of bytes, as an integer product takes it.
  struct Bytes {
    Datum codes;
    // f32, and as the codes: each is a scalar, or a vector along the channels.
    Datum scales, zero_points;
  };

  explicit DeferredWeights(const Device& device);

  // An initializer, which is read only when it is needed: in memory its codes
  // take a byte each.
  Datum Defer(DType dtype, const Shape& shape,
              std::function<absl::StatusOr<Tensor<>>()> read);

  // Whether `node` gives a deferred weight, which is then in its output's slot.
  bool Absorb(const Node& node, Scope& scope);
  // `weight`, if it is deferred, of bytes, and varies its f32 scale along no
  // axis but `channels`.
  absl::StatusOr<std::optional<Bytes>> BytesOf(const Datum& weight,
                                               int64_t channels);
  // Leaves `node` with no deferred input.
  absl::Status Bind(Node& node, Scope& scope);
  // Makes a constant of what is deferred.
  absl::Status Force(const Datum& datum);

  // Fills the cells that Bind gave out. The last call.
  absl::Status Pack();

 private:
  // A cell that stands for a weight with its axes permuted.
  struct Use {
    std::shared_ptr<Cell> cell;
    Ints axes;
    // The weight's axis that is summed, or that the lines taken run along.
    std::optional<int> along = {};
    bool gathers = false;
  };
  struct Weight {
    absl::StatusOr<Blocks> (*describe)(Call&);
    Node node;  // Its inputs are positions in `inputs`.
    std::vector<Datum> inputs;
    Shape shape = {};
    std::vector<Use> uses = {};
  };
  struct View {
    std::shared_ptr<Cell> cell;
    Weight* weight;
    Ints axes;
    Datum codes = {};  // Once BytesOf has read them.
  };
  struct Unread {
    std::shared_ptr<Cell> cell;
    std::function<absl::StatusOr<Tensor<>>()> read;
  };

  // Without `reads`, what is unread stays a placeholder.
  absl::StatusOr<Blocks> Describe(const Weight& weight, bool reads) const;
  // Of all inputs but `data_inputs`, if they are constants that can be packed.
  Weight* WeightOf(const Node& node, const Ints& data_inputs,
                   absl::StatusOr<Blocks> (*describe)(Call&), Scope& scope);
  Datum NewView(Weight& weight, Ints axes);
  View* FindView(const Datum& datum);
  void BindContrib(Node& node, Scope& scope);
  absl::Status Pack(const Weight& weight) const;

  const Device device_;
  const Device host_;
  std::deque<Weight> weights_;
  absl::flat_hash_map<std::string, Weight*> by_key_;
  absl::flat_hash_map<const Cell*, View> views_;
  absl::flat_hash_map<const Cell*, Unread> unread_;
};

}  // namespace strida::onnx::internal

#endif  // STRIDA_ONNX_RUNTIME_DEFERRED_WEIGHTS_H_
