#ifndef STRIDA_TENSOR_NODE_H_
#define STRIDA_TENSOR_NODE_H_

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>

#include "absl/container/inlined_vector.h"
#include "absl/status/status.h"
#include "strida/tensor/backend/buffer.h"
#include "strida/tensor/backend/device.h"
#include "strida/tensor/backend/program.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/free_list.h"
#include "strida/tensor/core/layout.h"
#include "strida/tensor/core/scalar.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/core/view_map.h"
#include "strida/tensor/expr.h"

namespace strida::graph {

// What a node computes, and what it keeps in `code`, `attributes` and
// `payload`. A node with no elements is always a kLiteral (or a pair of them).
enum class Kind : uint8_t {
  kError,
  kTensor,       // attributes: strides. payload: the offset, in elements.
  kPlaceholder,  // Complex ones have a real dtype and a last axis of 2.
  kIota,         // attributes: strides, then the offset.
  kScalar,       // payload: the bits.
  kLiteral,      // attributes: the bits.
  kElementwise,  // code: Op. Inputs have its shape, or are kScalar or kLiteral.
  kComplex,      // Only ever a root: the primitives work on its two inputs.
  kView,         // attributes: see ViewAttributes.
  kReshape,
  kJoin,     // attributes: the axis.
  kGather,   // Inputs: data, indices.
  kScatter,  // code: Combine. Inputs: target, updates, indices.
  kReduce,   // code: Reduction. attributes: the axes, rising.
  kScan,     // code: Reduction. attributes: the axis.
  kSort,     // attributes: the axis, descending, gives_indices, leading.
  kProduct,
  kSoftmax,      // attributes: logarithm.
  kNormalize,    // attributes: epsilon's bits, centered, has_scale, has_bias.
  kConvolution,  // attributes: groups, then strides, dilations and paddings.
  kAttention,    // attributes: the scale's bits, causal.
};

// A vertex of an expression, immutable once an Expr is shared. The fields up
// to `attributes` decide the plan, so a change to the others needs no new one.
struct Node final {
  // The node of `expr`: an error for one that is default or moved from.
  static const Node& Of(const Expr& expr) {
    return expr.node_ != nullptr ? *expr.node_ : Missing();
  }
  // Makes `owner`, which is empty, the first reference to a new node.
  template <typename... Arguments>
  static Node& New(Expr& owner, const Arguments&... arguments) {
    owner.node_ = new Node(arguments...);
    return *owner.node_;
  }

  // NOLINTBEGIN(*-pass-by-value): a move costs as much again as the copy.
  Node(Kind kind, DType dtype, const Shape& shape)
      : kind(kind), dtype(dtype), shape(shape) {}
  Node(Kind kind, DType dtype, const Shape& shape, const Dims& attributes)
      : kind(kind), dtype(dtype), shape(shape), attributes(attributes) {}
  // NOLINTEND(*-pass-by-value)

  static void* operator new(size_t /*size*/) {
    return internal::FreeList<sizeof(Node)>::Take();
  }
  static void operator delete(void* node) {
    internal::FreeList<sizeof(Node)>::Give(node);
  }

  bool is_constant() const {
    return kind == Kind::kScalar || kind == Kind::kLiteral;
  }
  bool is_cast_of_leaf() const {
    return kind == Kind::kElementwise &&
           code == static_cast<uint8_t>(backend::Op::kCast) &&
           Of(inputs[0]).inputs.empty();
  }
  // Of a kTensor or a kIota.
  Layout layout() const;
  // Holds `on`, if it is a device, as this node's.
  void HoldDevice(const Device* on);

  std::atomic<int32_t> references = 1;
  Kind kind;
  DType dtype;
  uint8_t code = 0;
  // If the node is a small elementwise tree of constants, its size; else 0.
  uint8_t constant_size = 0;
  // Whether this is a kProduct, or elementwise work that could fuse into one.
  bool follows_product = false;
  Shape shape;
  absl::InlinedVector<Expr, 3> inputs;
  Dims attributes;
  int64_t payload = 0;
  const Device* device = nullptr;  // Owned by this node or by one below it.
  Device held_device;
  std::shared_ptr<backend::Buffer> buffer;  // Of a kTensor.
  absl::Status error;                       // Of a kError.
  std::optional<Scalar> number;  // The C++ number that this was made from.
  Node* next_to_free = nullptr;  // For Expr's destructor.

 private:
  static const Node& Missing();
};

// A kTensor for the elements of `buffer` that `layout` names. `dtype` is real.
Expr TensorLeaf(const std::shared_ptr<backend::Buffer>& buffer, DType dtype,
                const Layout& layout);
// A kScalar or a kLiteral of a real dtype.
Expr ConstantLeaf(Kind kind, uint64_t bits, DType dtype, const Shape& shape,
                  const Device* device);
// The kComplex of two parts of one dtype and shape.
Expr PairOf(Expr real, Expr imag);

// Whether expressions of `dtype` are kComplex pairs.
inline bool IsPair(DType dtype) {
  return dtype == DType::kC64 || dtype == DType::kC128;
}
using internal::PartDType;
// The real (0) or imaginary (1) parts of the complex numbers in `layout`.
Layout PartLayout(Layout layout, int part);

Dims ViewAttributes(const internal::ViewMap& map);
internal::ViewMap ViewMapOf(const Node& view);

}  // namespace strida::graph

#endif  // STRIDA_TENSOR_NODE_H_
