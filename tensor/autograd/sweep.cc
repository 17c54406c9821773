#include "strida/tensor/autograd/sweep.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/container/flat_hash_map.h"
#include "absl/container/inlined_vector.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/types/span.h"
#include "strida/tensor/autograd/marks.h"
#include "strida/tensor/autograd/pieces.h"
#include "strida/tensor/autograd/rules.h"
#include "strida/tensor/backend/buffer.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/layout.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/core/view_map.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/graph/attributes.h"
#include "strida/tensor/graph/build.h"
#include "strida/tensor/graph/node.h"
#include "strida/tensor/graph/primitives.h"
#include "strida/tensor/ops/arithmetic.h"
#include "strida/tensor/ops/creation.h"
#include "strida/tensor/ops/internal/operands.h"
#include "strida/tensor/ops/internal/promotion.h"
#include "strida/tensor/ops/reduction.h"

namespace strida::autograd {
namespace {

using graph::Cotangents;
using graph::Kind;
using graph::Node;
using graph::Op;
using internal::Invalid;

// How a value depends on the inputs. The later ones prevail.
enum class Reach : uint8_t {
  kNone,
  kBlocked,  // Through integers or truths.
  kStopped,
  // It holds a float in a form that takes no cotangent, its bits for one, so
  // that making a float of it again would lose the gradient unnoticed.
  kDisguised,
  kActive,
};

struct Record {
  const Node& node() const { return Node::Of(expr); }

  Expr expr;
  Reach reach = Reach::kNone;
  const Node* blocker = nullptr;  // Where it first was not a float.
  // Of a tensor or a view: its cotangents go there, as pieces of that layout.
  std::vector<Piece>* home = nullptr;
  Layout layout;
  std::vector<Piece> pieces;  // From the views of it.
  absl::InlinedVector<std::optional<Expr>, 1> cotangents;  // For each result.
};

// The tensors of one buffer, any of which may show an input's elements.
struct Memory {
  using Bounds = std::pair<int64_t, int64_t>;

  void Add(const Node& input) {
    inputs.push_back(&input);
    auto [low, high] = input.layout().Bounds();
    std::map<int64_t, int64_t>& apart = starts[input.dtype];
    for (auto it = apart.upper_bound(low);
         it != apart.end() && it->second < high; it = apart.erase(it)) {
      low = std::min(low, it->second);
      high = std::max(high, it->first);
    }
    apart[high] = low;
  }
  // The bounds of all the inputs that are entangled with this one.
  Bounds RegionOf(const Node& input) {
    const auto found =
        starts[input.dtype].upper_bound(input.layout().Bounds().first);
    return {found->second, found->first};
  }

  std::vector<const Node*> inputs;
  std::map<DType, std::map<int64_t, int64_t>>
      starts;  // Of regions, by their ends.
  std::map<DType, std::vector<Piece>> pieces;
  std::map<std::pair<DType, int64_t>, Expr>
      regions;  // Gradients, by their starts.
};

bool IsMovement(const Node& node) {
  return node.kind == Kind::kView || node.kind == Kind::kReshape;
}

bool Overlap(const Layout& a, const Layout& b, int64_t a_size = 1,
             int64_t b_size = 1) {
  const auto [a_low, a_high] = a.Bounds();
  const auto [b_low, b_high] = b.Bounds();
  return a_low * a_size < b_high * b_size && b_low * b_size < a_high * a_size;
}

void Accumulate(std::optional<Expr>& sum, const Expr& term) {
  sum = sum ? *sum + term : term;
}

std::vector<Expr> PartsOf(const Expr& x) {
  if (!graph::IsPair(x.dtype())) return {x};
  return {graph::RealPart(x), graph::ImagPart(x)};
}

// `g` without the axes that a value of `shape` was broadcast along.
Expr Unbroadcast(const Expr& g, const Shape& shape) {
  const int added = g.rank() - shape.rank();
  Dims axes, kept;
  for (int axis = 0; axis < g.rank(); ++axis) {
    const bool is_summed = axis < added || shape[axis - added] == 1;
    if (is_summed && g.shape()[axis] > 1) axes.push_back(axis);
    if (axis >= added) kept.push_back(is_summed ? 1 : g.shape()[axis]);
  }
  return graph::Reshape(axes.empty() ? g : Sum(g, axes), kept);
}

class Sweeper {
 public:
  // `input` is real, and has elements.
  absl::Status AddInput(const Expr& input) {
    const Node* node = &Node::Of(input);
    bool repeats = false;
    for (; IsMovement(*node); node = &Node::Of(node->inputs[0])) {
      repeats |= node->kind == Kind::kView &&
                 graph::ViewMapOf(*node)
                     .Apply(Layout::Contiguous(node->inputs[0].shape()))
                     .MayOverlapItself();
    }
    if (node->is_constant()) return Invalid("is a constant: Eval it first");
    if (node->kind == Kind::kTensor) {
      repeats |= node->layout().MayOverlapItself();
      memories_[node->buffer.get()].Add(*node);
    } else if (totals_of_.try_emplace(node, totals_.size()).second) {
      totals_.emplace_back();
    }
    return repeats ? Invalid("repeats its elements") : absl::OkStatus();
  }

  // Lists what is new of root's graph, inputs first. It has its own stack,
  // since graphs can be deep.
  Record& Visit(const Expr& root) {
    std::vector<std::pair<const Expr*, size_t>> stack = {{&root, 0}};
    while (!stack.empty()) {
      auto& [expr, next] = stack.back();
      const Node& node = Node::Of(*expr);
      if (next == 0 && numbers_.contains(&node)) {
        stack.pop_back();
      } else if (next < node.inputs.size()) {
        // A block's argument comes before the block.
        const size_t i = node.operation == &kRecompute ? 1 - next : next;
        ++next;
        stack.emplace_back(&node.inputs[i], 0);
      } else {
        Add(*expr);
        stack.pop_back();
      }
    }
    return RecordOf(root);
  }

  absl::Status Run(absl::Span<const Seed> seeds) {
    for (const auto& [value, cotangent] : seeds) {
      STRIDA_RETURN_IF_ERROR(Send(Visit(value), cotangent));
    }
    while (!pending_.empty()) {
      Record& record = *pending_.back();
      pending_.pop_back();
      STRIDA_RETURN_IF_ERROR(Propagate(record));
    }
    return absl::OkStatus();
  }

  std::optional<Expr> GradientBy(const Expr& input) {
    std::vector<const Node*> moves;
    const Node* node = &Node::Of(input);
    for (; IsMovement(*node); node = &Node::Of(node->inputs[0])) {
      moves.push_back(node);
    }
    std::optional<Expr> g = node->kind == Kind::kTensor
                                ? GradientByTensor(*node)
                                : totals_[totals_of_.at(node)];
    for (; g && !moves.empty(); moves.pop_back()) {
      const Node& move = *moves.back();
      g = move.kind == Kind::kView ? graph::View(*g, graph::ViewMapOf(move))
                                   : graph::Reshape(*g, move.shape);
    }
    return g;
  }

 private:
  Record& RecordOf(const Expr& x) {
    return records_[numbers_.at(&Node::Of(x))];
  }

  void Add(const Expr& expr) {
    const Node& node = Node::Of(expr);
    numbers_[&node] = records_.size();
    Record& record = records_.emplace_back(Record{expr});
    if (node.kind == Kind::kTensor) return ClassifyTensor(record);
    Classify(record);
    if (record.reach != Reach::kActive) return;
    if (IsMovement(node) && PlaceView(record)) return;
    pending_.push_back(&record);
  }

  void ClassifyTensor(Record& record) {
    const Node& node = record.node();
    const auto memory = memories_.find(node.buffer.get());
    if (memory == memories_.end()) return;
    record.layout = node.layout();
    record.home = &memory->second.pieces[node.dtype];
    record.blocker = &node;
    for (const Node* input : memory->second.inputs) {
      if (Overlap(record.layout, input->layout(), SizeOf(node.dtype),
                  SizeOf(input->dtype))) {
        record.reach = std::max(record.reach, input->dtype == node.dtype
                                                  ? Reach::kActive
                                                  : Reach::kDisguised);
      }
    }
  }

  void Classify(Record& record) {
    const Node& node = record.node();
    Reach& reach = record.reach;
    const bool is_custom = node.operation == &kCustomGradient;
    for (size_t i = is_custom ? 1 : 0; i < node.inputs.size();
         i += is_custom ? 2 : 1) {
      const Record& input = RecordOf(node.inputs[i]);
      if (input.reach <= reach || (node.operation == &kRecompute && i > 0))
        continue;
      reach = input.reach;
      record.blocker = input.blocker;
    }
    const bool is_float =
        IsDifferentiable(node.dtype) || node.kind == Kind::kRoutine;
    if (totals_of_.contains(&node)) {
      reach = Reach::kActive;
    } else if (node.operation == &kStopGradient ||
               (is_custom && reach != Reach::kActive)) {
      const bool depends = RecordOf(node.inputs[0]).reach != Reach::kNone;
      reach = depends ? Reach::kStopped : Reach::kNone;
    } else if (reach == Reach::kActive && !is_float) {
      const bool disguises = node.Is(Op::kBitcast) || IsFloat(node.dtype);
      reach = disguises ? Reach::kDisguised : Reach::kBlocked;
      record.blocker = &node;
    } else if (reach == Reach::kDisguised && is_float) {
      const auto is_disguised_float = [&](const Expr& x) {
        return IsFloat(x.dtype()) && RecordOf(x).reach == Reach::kDisguised;
      };
      const bool restores = node.Is(Op::kBitcast) ||
                            absl::c_any_of(node.inputs, is_disguised_float);
      reach = restores ? Reach::kActive : Reach::kBlocked;
    } else if (reach == Reach::kDisguised && node.dtype == DType::kBool) {
      reach = Reach::kBlocked;
    }
  }

  // A reshape that strides cannot express gathers cotangents as any node does.
  bool PlaceView(Record& view) {
    const Node& node = view.node();
    Record& source = RecordOf(node.inputs[0]);
    if (source.reach != Reach::kActive) return false;
    const Layout from =
        source.home ? source.layout : Layout::Contiguous(source.expr.shape());
    const std::optional<Layout> layout =
        node.kind == Kind::kView ? graph::ViewMapOf(node).Apply(from)
                                 : from.Reshaped(node.shape);
    if (!layout) return false;
    view.layout = *layout;
    view.home = source.home ? source.home : &source.pieces;
    return true;
  }

  static absl::Status Send(Record& to, const Expr& cotangent,
                           size_t result = 0) {
    if (to.reach < Reach::kDisguised) return absl::OkStatus();
    STRIDA_RETURN_IF_ERROR(cotangent.status());
    if (to.reach == Reach::kDisguised) {
      return NoGradient(Origin(*to.blocker));
    }
    if (to.home != nullptr) {
      to.home->push_back(
          {{cotangent.shape(), to.layout.strides, to.layout.offset},
           cotangent});
      return absl::OkStatus();
    }
    to.cotangents.resize(std::max(to.cotangents.size(), result + 1));
    Accumulate(to.cotangents[result], cotangent);
    return absl::OkStatus();
  }

  // The same for what a rule gave.
  absl::Status SendToInput(const Expr& input, const Expr& g) {
    if (!g.ok()) return Send(RecordOf(input), g);
    if (RecordOf(input).reach < Reach::kDisguised) return absl::OkStatus();
    return Send(RecordOf(input),
                internal::Cast(Unbroadcast(g, input.shape()), input.dtype()));
  }

  absl::Status Propagate(Record& record) {
    const Node& node = record.node();
    if (!record.pieces.empty()) {
      STRIDA_RETURN_IF_ERROR(Send(record, Assemble(record.pieces, node.shape)));
    }
    if (record.cotangents.empty()) return absl::OkStatus();
    const Expr g = record.cotangents[0].value_or(Expr());
    if (const auto total = totals_of_.find(&node); total != totals_of_.end()) {
      Accumulate(totals_[total->second], g);
      if (node.operation == &kStopGradient) return absl::OkStatus();
    }
    absl::InlinedVector<bool, 4> wanted;
    for (const Expr& input : node.inputs) {
      wanted.push_back(RecordOf(input).reach >= Reach::kDisguised);
    }
    if (absl::c_count(wanted, true) == 0) return absl::OkStatus();
    if (node.kind == Kind::kOutput) {
      return Send(RecordOf(node.inputs[0]), g,
                  node.Get<graph::OutputAttributes>().index);
    }
    if (node.operation == &kCustomGradient) return PropagateCustom(node, g);
    if (node.operation == &kRecompute) {
      const Expr& argument = node.inputs[1];
      const Expr again = After(g, argument);
      return Send(Visit(Replaced(node.inputs[0], argument, again, true)), g);
    }
    const std::optional<Cotangents> cotangents =
        ApplyRule({record.expr, record.cotangents, wanted});
    if (!cotangents) return PropagateDecomposed(record);
    for (size_t i = 0; i < cotangents->size(); ++i) {
      if (const std::optional<Expr>& cotangent = (*cotangents)[i]) {
        STRIDA_RETURN_IF_ERROR(SendToInput(node.inputs[i], *cotangent));
      }
    }
    return absl::OkStatus();
  }

  absl::Status PropagateCustom(const Node& node, const Expr& g) {
    for (size_t i = 1; i < node.inputs.size(); i += 2) {
      STRIDA_RETURN_IF_ERROR(
          SendToInput(node.inputs[i],
                      Replaced(node.inputs[i + 1], node.inputs[0], g, false)));
    }
    return absl::OkStatus();
  }

  // The new nodes are listed last, and so have their turn next.
  absl::Status PropagateDecomposed(const Record& call) {
    const graph::Operation& operation = *call.node().operation;
    const Expr value = operation.decompose(call.node());
    if (absl::IsUnimplemented(value.status()))
      return NoGradient(operation.name);
    STRIDA_RETURN_IF_ERROR(internal::Annotate(operation.name, value.status()));
    const bool is_tuple = Node::Of(value).kind == Kind::kTuple;
    for (size_t i = 0; i < call.cotangents.size(); ++i) {
      if (const std::optional<Expr>& g = call.cotangents[i]) {
        STRIDA_RETURN_IF_ERROR(
            Send(Visit(is_tuple ? Node::Of(value).inputs[i] : value), *g));
      }
    }
    return absl::OkStatus();
  }

  // `root` with `value` in place of `argument`. If it `is_same_value`, the copy
  // of an input counts as that input.
  Expr Replaced(const Expr& root, const Expr& argument, const Expr& value,
                bool is_same_value) {
    // Only what was listed after the argument can depend on it.
    const size_t first = numbers_.at(&Node::Of(argument));
    std::map<size_t, Expr> copies;
    std::vector<const Expr*> stack = {&root};
    while (!stack.empty()) {
      const Expr& x = *stack.back();
      stack.pop_back();
      const size_t number = numbers_.at(&Node::Of(x));
      if (number <= first || !copies.emplace(number, x).second) continue;
      for (const Expr& input : Node::Of(x).inputs) stack.push_back(&input);
    }
    copies[first] = value;
    const auto copy_of = [&](const Expr& x) {
      const auto copy = copies.find(numbers_.at(&Node::Of(x)));
      return copy == copies.end() ? x : copy->second;
    };
    for (auto& [number, copy] : copies) {
      if (number == first) continue;
      const Node& node = records_[number].node();
      graph::Operands inputs;
      bool is_changed = false;
      for (const Expr& input : node.inputs) {
        is_changed |=
            &Node::Of(inputs.emplace_back(copy_of(input))) != &Node::Of(input);
      }
      if (!is_changed) continue;
      copy = graph::WithInputs(node, std::move(inputs));
      if (is_same_value && totals_of_.contains(&node)) {
        const size_t total = totals_of_.at(&node);
        totals_of_[&Node::Of(copy)] = total;
      }
    }
    return copy_of(root);
  }

  // Inputs that interleave, as a matrix's columns do, are views of one array.
  std::optional<Expr> GradientByTensor(const Node& tensor) {
    Memory& memory = memories_[tensor.buffer.get()];
    const std::vector<Piece>& all = memory.pieces[tensor.dtype];
    const Layout layout = tensor.layout();
    const auto touches = [&](const Piece& x) {
      return Overlap(x.layout, layout);
    };
    if (absl::c_none_of(all, touches)) return std::nullopt;
    const auto [low, high] = memory.RegionOf(tensor);
    const auto assembled = [&](const Shape& shape) {
      std::vector<Piece> pieces;
      for (const Piece& piece : all) {
        if (!Overlap(piece.layout, {high - low, {1}, low})) continue;
        pieces.emplace_back(piece).layout.offset -= low;
      }
      return Assemble(pieces, shape);
    };
    if (layout.c_contig() && layout.shape.num_elements() == high - low) {
      return assembled(layout.shape);
    }
    const auto [region, is_new] =
        memory.regions.try_emplace({tensor.dtype, low});
    if (is_new) region->second = assembled(high - low);
    internal::ViewMap map = {layout.shape, {layout.offset - low}};
    for (int axis = 0; axis < layout.rank(); ++axis) {
      map.terms.push_back({axis, 0, layout.strides[axis]});
    }
    return graph::View(region->second, map);
  }

  std::deque<Record> records_;
  absl::flat_hash_map<const Node*, size_t> numbers_;
  std::vector<Record*> pending_;  // Those that may yet pass a cotangent on.
  std::map<const backend::Buffer*, Memory> memories_;
  // For the inputs that are not tensors.
  absl::flat_hash_map<const Node*, size_t> totals_of_;
  std::vector<std::optional<Expr>> totals_;
};

}  // namespace

absl::StatusOr<std::vector<std::optional<Expr>>> Sweep(
    absl::Span<const Seed> seeds, absl::Span<const Expr> inputs) {
  Sweeper sweeper;
  std::vector<std::vector<Expr>> parts;
  for (const Expr& input : inputs) {
    parts.push_back(input.shape().num_elements() > 0 ? PartsOf(input)
                                                     : std::vector<Expr>());
    for (const Expr& part : parts.back()) {
      if (const absl::Status status = sweeper.AddInput(part); !status.ok()) {
        return Invalid("input ", parts.size() - 1, ", ",
                       internal::Describe(input), ", ", status.message());
      }
    }
  }
  STRIDA_RETURN_IF_ERROR(sweeper.Run(seeds));
  std::vector<std::optional<Expr>> gradients;
  for (const std::vector<Expr>& list : parts) {
    std::optional<Expr>& g = gradients.emplace_back();
    if (!list.empty()) g = sweeper.GradientBy(list[0]);
    if (list.size() < 2) continue;
    if (const std::optional<Expr> imag = sweeper.GradientBy(list[1]);
        g || imag) {
      const Expr zeros = ZerosLike(list[0]);
      g = graph::MakeComplex(g.value_or(zeros), imag.value_or(zeros));
    }
  }
  return gradients;
}

std::optional<std::string> WhyUnreached(absl::Span<const Seed> seeds,
                                        const Expr& input) {
  if (input.shape().num_elements() == 0) return std::nullopt;
  Sweeper sweeper;
  const std::vector<Expr> parts = PartsOf(input);
  for (const Expr& part : parts) sweeper.AddInput(part).IgnoreError();
  std::string why = "is not among what the result is computed from";
  for (const Seed& seed : seeds) {
    const Record& record = sweeper.Visit(seed.value);
    if (record.reach > Reach::kBlocked) return std::nullopt;
    if (record.reach == Reach::kNone) continue;
    why = absl::StrCat("reaches the result only through ",
                       Origin(*record.blocker), ", which has no gradient");
  }
  return why;
}

}  // namespace strida::autograd
