#include "strida/onnx/runtime/weights.h"

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <variant>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strida/onnx/runtime/datum.h"
#include "strida/onnx/runtime/graph.h"
#include "strida/onnx/runtime/lowering.h"
#include "strida/tensor/ops.h"

namespace strida::onnx::internal {
namespace {

// Bits, for all the ways in which a constant is used.
enum Use : uint8_t {
  kMultiplies = 1,
  kMultipliesTransposed = 2,
  kGivesRows = 4,
  kOther = 8,
};

// Smaller tables are not worth comparing with every weight.
constexpr int64_t kMinTiedBytes = 1 << 20;

Use UseOf(const Node& node, size_t input) {
  const std::string_view type = node.op->name;
  if (node.op->traits.matrix == static_cast<int64_t>(input)) {
    return node.Int("transB") != 0 ? kMultipliesTransposed : kMultiplies;
  }
  const bool gives_rows =
      input == 0 && type == "Gather" && node.Int("axis") == 0;
  return gives_rows ? kGivesRows : kOther;
}

// Of the dtypes that a device may pack, the unsigned one of the same size.
std::optional<DType> BitsOf(DType dtype) {
  if (dtype == DType::kF32) return DType::kU32;
  if (IsNarrowFloat(dtype)) return DType::kU16;
  if (dtype == DType::kI8 || dtype == DType::kU8) return DType::kU8;
  return {};
}

// The constants of a graph and its subgraphs, in a fixed order.
class Census {
 public:
  struct Constant {
    Cell* cell;
    int uses = 0;
  };

  explicit Census(const Graph& graph) { Visit(graph); }

  std::vector<Constant> constants;

 private:
  void Add(const Datum& datum, Use use) {
    Cell* cell = datum.tensor.get();
    if (cell == nullptr) return;
    const auto [entry, is_new] = numbers_.try_emplace(cell, constants.size());
    if (is_new) constants.push_back({cell});
    constants[entry->second].uses |= use;
  }

  void Visit(const Graph& graph) {
    if (!visited_.insert(&graph).second) return;
    for (const int slot : graph.outputs) Add(graph.slots[slot], kOther);
    for (const Node& node : graph.nodes) {
      for (size_t i = 0; i < node.inputs.size(); ++i) {
        if (node.inputs[i] == kNoSlot) continue;
        Add(graph.slots[node.inputs[i]], UseOf(node, i));
      }
      for (const auto& [name, attribute] : node.attributes) {
        if (const auto* datum = std::get_if<Datum>(&attribute)) {
          Add(*datum, kOther);
        }
      }
      for (const Graph* subgraph : SubgraphsOf(node)) {
        for (const Graph::Capture& capture : subgraph->captures) {
          Add(graph.slots[capture.outer_slot], kOther);
        }
        Visit(*subgraph);
      }
    }
  }

  absl::flat_hash_map<const Cell*, size_t> numbers_;
  absl::flat_hash_set<const Graph*> visited_;
};

// Bit for bit. Most that differ already do in their first row.
absl::StatusOr<bool> AreEqual(const Expr& a, const Expr& b) {
  const std::optional<DType> word = BitsOf(a.dtype());
  if (!word || a.dtype() != b.dtype() || a.shape() != b.shape()) return false;
  for (const Index& rows : {Index(0), Index(kAll)}) {
    const auto bits = [&](const Expr& x) {
      return Slice(Reinterpret(x, *word), {rows});
    };
    STRIDA_ASSIGN_OR_RETURN(const Tensor<bool> all,
                            Eval<bool>(All(bits(a) == bits(b))));
    STRIDA_ASSIGN_OR_RETURN(const bool is_equal, all.Item());
    if (!is_equal) return false;
  }
  return true;
}

// Packs a weight, and makes those of `tables` that are tied to it views of it.
absl::Status Pack(Cell& weight, bool transposed, absl::Span<Cell* const> tables,
                  const Device& device) {
  std::vector<Cell*> tied;
  for (Cell* table : tables) {
    if (!table->is_constant()) continue;
    STRIDA_ASSIGN_OR_RETURN(
        const bool is_tied,
        AreEqual(table->tensor(),
                 transposed ? weight.tensor() : weight.tensor().Transpose()));
    if (!is_tied) continue;
    // Freed first, so that the packed copy can take its memory.
    table->HoldPacked(Expr(), /*transposed=*/true);
    tied.push_back(table);
  }
  if (!tied.empty()) HostFor(device).ReleaseIdleMemory();
  const Expr packed =
      Prepack(transposed ? weight.TransposedOn(device) : weight.On(device));
  STRIDA_RETURN_IF_ERROR(packed.status());
  weight.HoldPacked(packed, transposed);
  for (Cell* table : tied) table->HoldPacked(packed, /*transposed=*/true);
  return absl::OkStatus();
}

}  // namespace

absl::Status PackWeights(const Graph& graph, const Device& device) {
  std::vector<Census::Constant> matrices = Census(graph).constants;
  std::erase_if(matrices, [](const Census::Constant& constant) {
    const TensorView<>& tensor = constant.cell->tensor();
    return tensor.rank() != 2 || !BitsOf(tensor.dtype()) ||
           tensor.num_elements() <= 1;
  });
  std::vector<Cell*> tables;
  for (const auto& [cell, uses] : matrices) {
    if (uses == kGivesRows && cell->tensor().num_bytes() >= kMinTiedBytes) {
      tables.push_back(cell);
    }
  }
  for (const auto& [cell, uses] : matrices) {
    const int products = uses & ~kGivesRows;
    if (products == kMultiplies || products == kMultipliesTransposed) {
      STRIDA_RETURN_IF_ERROR(
          Pack(*cell, products == kMultipliesTransposed, tables, device));
    }
  }
  return absl::OkStatus();
}

}  // namespace strida::onnx::internal
