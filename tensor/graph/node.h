#ifndef STRIDA_TENSOR_GRAPH_NODE_H_
#define STRIDA_TENSOR_GRAPH_NODE_H_

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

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
#include "strida/tensor/graph/attributes.h"

namespace strida::graph {

struct Backward;  // See backward.h.
struct Node;
using Cotangents = absl::InlinedVector<std::optional<Expr>, 3>;

// The definition of an operation that is not a primitive.
struct Operation {
  std::string_view name;
  // The value of `call` in simpler operations; a Tuple if it has several.
  Expr (*decompose)(const Node& call);
  // If null, and autograd has no rule either, that of the decomposition. The
  // core's operations leave it so, or every program would link their rules.
  Cotangents (*gradient)(const Backward& backward) = nullptr;
};

// What a node computes. The attributes of a kView are ViewAttributes, and so
// on. A node with no elements is always a kLiteral (or a pair of them).
enum class Kind : uint8_t {
  kError,
  kComplex,  // Only ever a root: other nodes take its two inputs.

  // Leaves.
  kTensor,       // See layout(). A view of one is another, on the same buffer.
  kPlaceholder,  // Complex ones have a real dtype and a last axis of 2.
  kIota,         // See layout().
  kScalar,       // payload: the bits, which are passed at launch.
  kLiteral,      // payload: the bits, which are compiled in.

  // Primitives, which every backend computes.
  kElementwise,  // Of `op`. Inputs have its shape, or are kScalar or kLiteral.
  kView,
  kReshape,
  kJoin,
  kGather,   // Inputs: data, indices.
  kScatter,  // Inputs: target, updates, indices.
  kReduce,
  kScan,
  kSort,
  kProduct,

  // Calls of an `operation` that a backend may have a kernel for.
  kSoftmax,
  kNormalize,
  kConvolution,
  kAttention,
  kFoldedProduct,     // One that widens or untiles its operands as it reads.
  kQuantizedProduct,  // Inputs: a, and b's parts.

  kRoutine,  // Only its kOutputs read it.
  // These are always decomposed.
  kFoldable,  // A call that is kept until products have had their chance at it.
  kCall,      // Of any other `operation`.
  kOutput,    // One result of a call that has several. A kRoutine's is kept.
  kTuple,     // Its inputs are such results.

  kCount,
};

inline bool IsMatrixProduct(Kind kind) {
  return kind == Kind::kProduct || kind == Kind::kFoldedProduct ||
         kind == Kind::kQuantizedProduct;
}

// A vertex of an expression, immutable once an Expr is shared. The fields up
// to `attributes` decide the plan, so a change to the others needs no new one.
struct Node final {
  // What planning notes on its own copy of a graph.
  struct Notes {
    int32_t mark = -1;  // Of CompileOptions::marks.
    int32_t uses = 0;   // As Rewrite last counted them.
    int32_t visit = 0;  // For Graph's constructor.
  };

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

  template <typename Attributes>
  Attributes Get() const {
    return Decode<Attributes>(attributes);
  }
  bool Is(backend::Op wanted) const {
    return kind == Kind::kElementwise && op == wanted;
  }
  bool is_constant() const {
    return kind == Kind::kScalar || kind == Kind::kLiteral;
  }
  bool is_cast_of_leaf() const {
    return Is(backend::Op::kCast) && Of(inputs[0]).inputs.empty();
  }
  bool has_layout() const {
    return kind == Kind::kTensor || kind == Kind::kIota;
  }
  Layout layout() const;
  // Holds `on`, if it is a device, as this node's.
  void HoldDevice(const Device* on);

  std::atomic<int32_t> references = 1;
  Kind kind;
  DType dtype;
  backend::Op op = {};
  // If the node is a small elementwise tree of constants, its size; else 0.
  uint8_t constant_size = 0;
  // Whether this is a product, or elementwise work that could fuse into one.
  bool follows_product = false;
  const Operation* operation = nullptr;
  Shape shape;
  absl::InlinedVector<Expr, 3> inputs;
  Dims attributes;
  int64_t payload = 0;
  // In planning's copy, which holds no buffer or device: the slot that a
  // kTensor's layout starts from, or that a kScalar's bits come from.
  int32_t slot = -1;
  mutable Notes notes;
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
// The same for the elements, at least one, of whatever is bound to `slot`.
Expr SlotLeaf(int32_t slot, DType dtype, const Layout& layout);
// A kScalar or a kLiteral of a real dtype.
Expr ConstantLeaf(Kind kind, uint64_t bits, DType dtype, const Shape& shape,
                  const Device* device, int32_t slot = -1);
// The kComplex of two parts of one dtype and shape.
Expr PairOf(Expr real, Expr imag);

// Whether expressions of `dtype` are kComplex pairs.
inline bool IsPair(DType dtype) {
  return dtype == DType::kC64 || dtype == DType::kC128;
}
using internal::PartDType;
// The real (0) or imaginary (1) parts of the complex numbers in `layout`.
Layout PartLayout(Layout layout, int part);

ViewAttributes AttributesOf(const internal::ViewMap& map);
internal::ViewMap ViewMapOf(const Node& view);

}  // namespace strida::graph

#endif  // STRIDA_TENSOR_GRAPH_NODE_H_
