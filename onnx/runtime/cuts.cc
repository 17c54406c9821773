#include "strida/onnx/runtime/cuts.h"

#include <algorithm>
#include <cstddef>
#include <string_view>
#include <vector>

#include "strida/onnx/runtime/graph.h"
#include "strida/onnx/runtime/sources.h"

namespace strida::onnx::internal {
namespace {

// In place of a node's number.
constexpr int kNone = -1;
constexpr int kMany = -2;

int Merge(int a, int b) {
  if (a == kNone || b == kNone) return a == kNone ? b : a;
  return a == b ? a : kMany;
}

class Cutter {
 public:
  Cutter(const Graph& graph, const Sources& sources)
      : graph_(graph),
        sources_(sources),
        count_(static_cast<int>(graph.nodes.size())),
        producers_(graph.slots.size(), kNone) {
    for (int n = 0; n < count_; ++n) {
      for (const int slot : node(n).outputs) {
        if (slot != kNoSlot) producers_[slot] = n;
      }
    }
  }

  std::vector<Piece> Cut() const {
    const std::vector<int> targets = FindTargets();
    std::vector<bool> ends_block(count_);
    for (int n = 0; n < count_; ++n) {
      if (targets[n] >= 0 && IsProduct(n)) ends_block[targets[n]] = true;
    }
    // A block goes just before the product that it feeds.
    std::vector<Piece> pieces = {{Piece::Kind::kPlain}};
    std::vector<size_t> places(count_);
    for (int n = 0; n < count_; ++n) {
      const bool is_alone = sources_.runs_alone[n];
      if (is_alone || ends_block[n]) {
        pieces.push_back(
            {is_alone ? Piece::Kind::kAlone : Piece::Kind::kBlock});
        pieces.push_back({Piece::Kind::kPlain});
      }
      places[n] = pieces.size() - (is_alone ? 2 : 1);
    }
    for (int n = 0; n < count_; ++n) {
      if (FollowsItsInput(n)) {
        places[n] = 0;
      } else if (targets[n] >= 0 && ends_block[targets[n]]) {
        places[n] = places[targets[n]] - 1;
      }
      for (const int slot : node(n).reads) {
        if (producers_[slot] == kNone) continue;
        places[n] = std::max(places[n], places[producers_[slot]]);
      }
      pieces[places[n]].nodes.push_back(&node(n));
    }
    std::erase_if(pieces, [](const Piece& p) { return p.nodes.empty(); });
    return pieces;
  }

 private:
  const Node& node(int n) const { return graph_.nodes[n]; }
  bool IsData(int slot) const {
    return slot != kNoSlot && sources_.of_slot[slot] == Source::kData;
  }
  bool IsProduct(int n) const {
    return n >= 0 && node(n).op->traits.role == Role::kProduct &&
           node(n).inputs.size() >= 2 && !sources_.runs_alone[n];
  }
  bool HasWeight(int n) const {
    const auto is_weight = [&](int slot) {
      return slot != kNoSlot && !IsData(slot);
    };
    return IsProduct(n) &&
           (is_weight(node(n).inputs[0]) || is_weight(node(n).inputs[1]));
  }
  // Such a node fuses with the product before it.
  bool EndsProduct(int n) const {
    const std::string_view type = node(n).op->name;
    return (type == "Add" || type == "QuantizeLinear") &&
           std::ranges::all_of(node(n).reads, [&](int slot) {
             return sources_.of_slot[slot] == Source::kModel ||
                    HasWeight(producers_[slot]);
           });
  }
  // A shape is taken where its tensor is made, which need not then be stored.
  bool FollowsItsInput(int n) const {
    if (node(n).op->traits.role != Role::kDescribes ||
        node(n).reads.size() != 1 || sources_.runs_alone[n]) {
      return false;
    }
    const int producer = producers_[node(n).reads[0]];
    return producer != kNone && !sources_.runs_alone[producer];
  }

  // For each node without a weight, the one product with a weight that its
  // results go into first, with no node that runs alone before it.
  std::vector<int> FindTargets() const {
    std::vector<int> of_slot(graph_.slots.size(), kNone);
    std::vector<int> targets(count_, kNone);
    int next_alone = count_;
    for (int n = count_; n-- > 0;) {
      if (FollowsItsInput(n)) continue;
      if (sources_.runs_alone[n]) next_alone = n;
      int& target = targets[n];
      for (const int slot : node(n).outputs) {
        if (slot != kNoSlot) target = Merge(target, of_slot[slot]);
      }
      const bool has_weight = HasWeight(n);
      if (next_alone == n || target > next_alone || has_weight ||
          EndsProduct(n)) {
        target = kMany;
      }
      for (const int slot : node(n).reads) {
        of_slot[slot] =
            Merge(of_slot[slot], has_weight && IsData(slot) ? n : target);
      }
    }
    return targets;
  }

  const Graph& graph_;
  const Sources& sources_;
  const int count_;
  std::vector<int> producers_;  // By slot.
};

}  // namespace

std::vector<Piece> Cut(const Graph& graph, const Sources& sources) {
  return Cutter(graph, sources).Cut();
}

}  // namespace strida::onnx::internal
