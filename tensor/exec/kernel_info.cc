#include "strida/tensor/exec/kernel_info.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "absl/types/span.h"
#include "strida/tensor/backend/kernel.h"
#include "strida/tensor/backend/routine.h"
#include "strida/tensor/exec/trace.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/graph/node.h"
#include "strida/tensor/plan.h"
#include "strida/tensor/planner/launch.h"

namespace strida::internal {
namespace {

using graph::Kind;
using graph::Node;

struct KernelName {
  using Name = std::string_view;
  Name operator()(const backend::MapKernel&) const { return "map"; }
  Name operator()(const backend::ReduceKernel&) const { return "reduce"; }
  Name operator()(const backend::MatMulKernel&) const { return "matmul"; }
  Name operator()(const backend::GatherKernel&) const { return "gather"; }
  Name operator()(const backend::ScatterKernel&) const { return "scatter"; }
  Name operator()(const backend::ScanKernel&) const { return "scan"; }
  Name operator()(const backend::SortKernel&) const { return "sort"; }
  Name operator()(const backend::SoftmaxKernel&) const { return "softmax"; }
  Name operator()(const backend::NormalizeKernel&) const { return "normalize"; }
  Name operator()(const backend::ConvolutionKernel&) const {
    return "convolution";
  }
  Name operator()(const backend::AttentionKernel&) const { return "attention"; }
  Name operator()(const backend::RoutineKernel& kernel) const {
    return kernel.routine->name;
  }
};

// "matmul f32[2,3] f32[3,4] -> f32[2,4]".
std::string Describe(const Launch& launch) {
  std::string text(std::visit(KernelName(), launch.kernel));
  for (const auto* places : {&launch.reads, &launch.writes}) {
    if (places == &launch.writes) text += " ->";
    for (const Place& place : *places) {
      absl::StrAppend(&text, " ", place.dtype, place.layout.shape);
    }
  }
  return text;
}

// Gives each mark whose work a pass merged into later work, as happens to the
// parts of attention, to the first kernel of the mark that uses it.
void AddMergedMarks(const Trace& trace, absl::Span<const int32_t> item_marks,
                    std::vector<KernelInfo>& kernels) {
  struct Mark {
    int32_t user = -1;  // A later mark.
    bool computes = false;
    KernelInfo* kernel = nullptr;
  };
  std::vector<Mark> marks(*absl::c_max_element(item_marks) + 1);
  for (size_t i = 0; i < trace.items.size(); ++i) {
    const Trace::Item& item = trace.items[i];
    const Node& node = *item.node;
    if (item_marks[i] < 0 || node.inputs.empty()) continue;
    marks[item_marks[i]].computes |= node.kind != Kind::kView &&
                                     node.kind != Kind::kReshape &&
                                     node.kind != Kind::kJoin;
    for (size_t j = 0; j < node.inputs.size(); ++j) {
      const int32_t input = item_marks[trace.words[item.first_edge + j]];
      if (input >= 0 && input < item_marks[i] && marks[input].user < 0) {
        marks[input].user = item_marks[i];
      }
    }
  }
  for (KernelInfo& kernel : kernels) {
    for (const int mark : kernel.marks) {
      if (marks[mark].kernel == nullptr) marks[mark].kernel = &kernel;
    }
  }
  for (auto number = static_cast<int>(marks.size()); number-- > 0;) {
    Mark& mark = marks[number];
    if (mark.kernel != nullptr || mark.user < 0) continue;
    mark.kernel = marks[mark.user].kernel;
    if (mark.kernel != nullptr && mark.computes) {
      mark.kernel->marks.push_back(number);
    }
  }
}

}  // namespace

std::vector<int32_t> MarkItems(const Trace& trace,
                               absl::Span<const Expr> marks) {
  if (marks.empty()) return {};
  absl::flat_hash_map<const Node*, int32_t> mark_of;
  std::vector<const Node*> stack;
  for (int32_t mark = 0; mark < std::ssize(marks); ++mark) {
    for (stack = {&Node::Of(marks[mark])}; !stack.empty();) {
      const Node* node = stack.back();
      stack.pop_back();
      if (!mark_of.try_emplace(node, mark).second) continue;
      for (const Expr& input : node->inputs) stack.push_back(&Node::Of(input));
    }
  }
  std::vector<int32_t> item_marks;
  for (const Trace::Item& item : trace.items) {
    item_marks.push_back(mark_of.try_emplace(item.node, -1).first->second);
  }
  return item_marks;
}

std::vector<KernelInfo> DescribeKernels(const Launches& planned,
                                        const Trace& trace,
                                        absl::Span<const int32_t> item_marks) {
  std::vector<KernelInfo> kernels;
  kernels.reserve(planned.launches.size());
  for (const Launch& launch : planned.launches) {
    kernels.push_back({Describe(launch), launch.marks});
  }
  if (item_marks.empty()) return kernels;
  AddMergedMarks(trace, item_marks, kernels);
  for (auto& [description, marks] : kernels) {
    absl::c_sort(marks);
    marks.erase(std::unique(marks.begin(), marks.end()), marks.end());
  }
  return kernels;
}

}  // namespace strida::internal
