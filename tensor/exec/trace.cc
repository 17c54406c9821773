#include "strida/tensor/exec/trace.h"

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "absl/types/span.h"
#include "strida/tensor/backend/buffer.h"
#include "strida/tensor/backend/program.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/core/small_vector.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/graph/node.h"

namespace strida::internal {
namespace {

using graph::Kind;
using graph::Node;

// How far back a repeated node is looked for before a hash map takes over, and
// how far back a second leaf over the same elements is.
constexpr size_t kScanLimit = 32;

// As std::copy, without the set-up that only pays for many elements.
template <typename Range, typename T>
T* CopyFew(const Range& from, T* to) {
#ifdef __clang__
#pragma clang loop vectorize(disable) unroll(disable)
#endif
  for (const auto value : from) *to++ = value;
  return to;
}

// The node's small fields, and the lengths of its lists. It is positive.
int64_t FirstWord(const Node& node) {
  static_assert(static_cast<int>(Kind::kCount) <= 1 << 5 &&
                kNumDTypes <= 1 << 6 && sizeof(backend::Op) == 1 &&
                kMaxRank < 1 << 7);
  // A view has the most attributes: a start and two terms for each axis.
  static_assert(2 + 7 * kMaxRank < 1 << 10);
  return static_cast<int64_t>(
      static_cast<size_t>(node.kind) | static_cast<size_t>(node.dtype) << 5 |
      static_cast<size_t>(node.op) << 11 | node.shape.dims().size() << 19 |
      node.attributes.size() << 26 | node.inputs.size() << 36);
}

bool SameElements(const Node& a, const Node& b) {
  return b.kind == Kind::kTensor && a.buffer == b.buffer &&
         a.payload == b.payload && a.dtype == b.dtype && a.shape == b.shape &&
         a.attributes == b.attributes;
}

// A depth-first walk with its own stack, since graphs can be deep.
class Walker {
 public:
  Walker(Trace& trace, absl::Span<const Node* const> placeholders)
      : trace_(trace) {
    for (const Node* placeholder : placeholders) {
      Add(*placeholder, {}, NewInput({nullptr, 0}));
    }
  }

  // Gives the root's item, or -1 on meeting a placeholder that was not listed.
  int32_t Walk(const Node& root) {
    const Node* next = &root;
    while (Enter(*next)) {
      // Adds the nodes whose inputs are all done, up to one that has more.
      for (;; stack_.Pop()) {
        if (stack_.empty()) {
          const int32_t item = done_.back();
          done_.Pop();
          return item;
        }
        const Frame& frame = stack_.back();
        if (frame.next != frame.end) break;
        const size_t count = frame.node->inputs.size();
        const int32_t item = Add(*frame.node, {done_.end() - count, count}, -1);
        done_.Pop(count - 1);
        done_.back() = item;
      }
      next = &Node::Of(*stack_.back().next++);
    }
    return -1;
  }

 private:
  struct Frame {
    const Node* node;
    const Expr* next;  // Of its inputs.
    const Expr* end;
  };

  // Whether the walk can reach `node` twice.
  static bool IsShared(const Node& node) {
    return node.references.load(std::memory_order_relaxed) > 1 ||
           node.kind == Kind::kPlaceholder;
  }

  int32_t Find(const Node& node) const {
    const auto& items = trace_.items;
    if (node.kind == Kind::kTensor) {
      for (size_t i = items.size() - std::min(items.size(), kScanLimit);
           i < items.size(); ++i) {
        if (SameElements(node, *items[i].node)) return static_cast<int32_t>(i);
      }
    }
    if (!IsShared(node)) return -1;
    for (size_t i = 0; i < std::min(items.size(), kScanLimit); ++i) {
      if (items[i].node == &node) return static_cast<int32_t>(i);
    }
    const auto it = later_items_.find(&node);
    return it == later_items_.end() ? -1 : it->second;
  }

  [[gnu::always_inline]] bool Enter(const Node& node) {
    if (const int32_t item = Find(node); item >= 0) {
      done_.push_back(item);
    } else if (node.kind == Kind::kPlaceholder) {
      return false;
    } else if (node.inputs.empty()) {
      done_.push_back(Add(node, {}, Bind(node)));
    } else {
      stack_.push_back({&node, node.inputs.begin(), node.inputs.end()});
    }
    return true;
  }

  int32_t NewInput(backend::Binding binding) {
    trace_.inputs.push_back(binding);
    return static_cast<int32_t>(trace_.inputs.size() - 1);
  }

  int32_t Bind(const Node& leaf) {
    if (leaf.kind == Kind::kScalar) {
      trace_.scalars.push_back(leaf.payload);
      return static_cast<int32_t>(trace_.scalars.size() - 1);
    }
    if (leaf.kind != Kind::kTensor) return -1;
    return NewInput({leaf.buffer.get(), leaf.payload * SizeOf(leaf.dtype)});
  }

  [[gnu::always_inline]] int32_t Add(const Node& node,
                                     absl::Span<const int32_t> inputs,
                                     int32_t slot) {
    const auto item = static_cast<int32_t>(trace_.items.size());
    if (trace_.items.size() >= kScanLimit) [[unlikely]]
      Remember(node, item);
    const absl::Span<const int64_t> dims = node.shape.dims();
    const absl::Span<const int64_t> attributes = node.attributes;
    const bool is_call = node.operation != nullptr;
    int64_t* word = trace_.words.Extend((is_call ? 2 : 1) + dims.size() +
                                        attributes.size() + inputs.size());
    *word++ = FirstWord(node);
    if (is_call) *word++ = reinterpret_cast<intptr_t>(node.operation);
    word = CopyFew(attributes, CopyFew(dims, word));
    CopyFew(inputs, word);
    trace_.items.push_back(
        {&node, static_cast<int32_t>(word - trace_.words.data()), slot});
    return item;
  }

  [[gnu::noinline]] void Remember(const Node& node, int32_t item) {
    if (IsShared(node)) later_items_.emplace(&node, item);
  }

  Trace& trace_;
  SmallVector<Frame, 16> stack_;
  SmallVector<int32_t, 16> done_;  // Items whose user is on the stack.
  absl::flat_hash_map<const Node*, int32_t> later_items_;
};

}  // namespace

absl::Status Trace::Build(absl::Span<const Expr> outputs,
                          absl::Span<const Node* const> placeholders) {
  const auto join_device = [&](const Node& node) {
    if (device == nullptr) device = node.device;
    if (node.device == nullptr || *node.device == *device) {
      return absl::OkStatus();
    }
    return Invalid("tensors are on different devices, ", *device, " and ",
                   *node.device, ": move one with To()");
  };
  for (const Node* placeholder : placeholders) {
    STRIDA_RETURN_IF_ERROR(join_device(*placeholder));
  }
  Walker walker(*this, placeholders);
  for (const Expr& output : outputs) {
    const Node& node = Node::Of(output);
    if (node.kind == Kind::kError) return node.error;
    STRIDA_RETURN_IF_ERROR(join_device(node));
    if (node.kind == Kind::kComplex) {
      for (const int part : {0, 1}) {
        roots.push_back(
            {walker.Walk(Node::Of(node.inputs[part])), num_outputs, part});
        if (roots.back().item < 0) break;
      }
    } else {
      roots.push_back({walker.Walk(node), num_outputs, -1});
    }
    if (roots.back().item < 0) {
      return Invalid("a placeholder has no value: list it in Compile()");
    }
    ++num_outputs;
  }
  if (device == nullptr) {
    return Invalid(
        "the expression has no device: it needs a tensor, or a creation "
        "function such as Full()");
  }

  // An item's first word is never negative, so this marks their end.
  words.push_back(-static_cast<int64_t>(roots.size()));
  for (const Root& root : roots) {
    words.push_back(int64_t{root.item} * 4 + root.part + 1);
  }
  words.push_back(0);
  return absl::OkStatus();
}

}  // namespace strida::internal
