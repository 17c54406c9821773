#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/types/span.h"
#include "strida/device/vulkan/kernels/array.h"
#include "strida/device/vulkan/kernels/glsl.h"
#include "strida/device/vulkan/kernels/kernels.h"
#include "strida/device/vulkan/kernels/recipe.h"
#include "strida/device/vulkan/kernels/shader.h"
#include "strida/device/vulkan/kernels/teams.h"
#include "strida/tensor/backend/kernel.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/core/status_macros.h"

namespace strida::vulkan::internal {
namespace {

using backend::Combine;
using backend::Reduction;

// What a gather and a scatter share. The indexed axes follow the kernel's own
// in `shape`, and only the data has strides for them.
struct Indexing {
  Indexing(Dims kernel_shape, absl::Span<const backend::IndexedAxis> axes,
           absl::Span<const backend::Operand> index_operands, Array indexed)
      : rank(static_cast<int>(kernel_shape.size())),
        shape(std::move(kernel_shape)),
        data(std::move(indexed)) {
    for (int i = 0; i < axes.size(); ++i) {
      shape.push_back(axes[i].extent);
      data.strides.push_back(axes[i].stride);
      indices.push_back(OperandArray(1 + i, index_operands[i]));
    }
  }

  // Declares what indexing.glsl needs, for a shader that knows `data`.
  void Declare(Shader& shader, const Dims& element_axes) const {
    for (int i = 0; i < indices.size(); ++i) {
      shader.Index(absl::StrCat("index", i, "_axis"), {rank + i});
    }
    shader.DefineList("INDICES", shader.BindInputs("index", indices));
    shader.Index("element", element_axes);
    shader.Reports([](int64_t index, uint32_t extent) {
      return absl::OutOfRangeError(absl::StrCat(
          "index ", index, " is out of range for an axis of size ", extent));
    });
  }

  // Of `count` threads that each follow the indices and move an element.
  double Work(int64_t count) const {
    return static_cast<double>(count) * kMemoryWork *
           static_cast<double>(indices.size() + 8);
  }

  int rank;
  Dims shape;
  Array data;
  std::vector<Array> indices;
};

Reduction ReductionOf(Combine combine) {
  if (combine == Combine::kAdd) return Reduction::kSum;
  if (combine == Combine::kMultiply) return Reduction::kProduct;
  return combine == Combine::kMinimum ? Reduction::kMinimum
                                      : Reduction::kMaximum;
}

// Declares how a scatter's updates combine.
void DefineCombine(Shader& shader, const backend::ScatterKernel& kernel) {
  shader.Define("REPLACES", kernel.combine == Combine::kReplace);
  if (kernel.combine == Combine::kReplace) return;
  DefineReduction(shader, ReductionOf(kernel.combine), kernel.target.dtype);
}

// A scatter of few indices along the `keyed` axes needs no sort.
absl::Status AddFewIndices(Draft& draft, const backend::ScatterKernel& kernel,
                           const Indexing& indexing, const Dims& keyed,
                           const Dims& carried) {
  Shader shader("scatter_few", draft.capabilities, indexing.shape);
  DefineCombine(shader, kernel);
  shader.Bind("updates", OperandArray(0, kernel.updates), Access::kRead);
  shader.Bind("data", indexing.data, Access::kWrite);
  shader.Index("carried", carried);
  indexing.Declare(shader, keyed);
  const int64_t updates = Count(kernel.shape);
  shader.CheckCount(updates);
  return std::move(shader).Finish(
      draft.recipe, CeilDivide(updates, draft.capabilities.group_size),
      indexing.Work(updates) * static_cast<double>(Count(kernel.shape, keyed)));
}

}  // namespace

absl::Status AddPasses(Draft& draft, const backend::GatherKernel& kernel) {
  const Indexing indexing(kernel.shape, kernel.axes, kernel.indices,
                          OperandArray(0, kernel.data));
  const int output = static_cast<int>(kernel.indices.size()) + 1;
  Shader shader("gather", draft.capabilities, indexing.shape);
  shader.Bind("data", indexing.data, Access::kRead);
  shader.Bind("result", OperandArray(output, kernel.output), Access::kWrite);
  indexing.Declare(shader, AxisRange(0, indexing.rank));
  const int64_t count = Count(kernel.shape);
  return std::move(shader).Finish(
      draft.recipe, CeilDivide(count, draft.capabilities.group_size),
      indexing.Work(count));
}

absl::Status AddPasses(Draft& draft, const backend::ScatterKernel& kernel) {
  const int group_size = draft.capabilities.group_size;
  const int target = static_cast<int>(kernel.indices.size()) + 1;
  const Indexing indexing(kernel.shape, kernel.axes, kernel.indices,
                          OperandArray(target, kernel.target));
  // Along an axis that the target follows and no index does, updates cannot
  // collide. Whole rows are carried along those, and only the rest are sorted.
  Dims keyed, carried;
  for (int axis = 0; axis < indexing.rank; ++axis) {
    const bool is_carried =
        indexing.data.stride(axis) != 0 &&
        absl::c_all_of(indexing.indices, [&](const Array& index) {
          return index.stride(axis) == 0;
        });
    (is_carried ? carried : keyed).push_back(axis);
  }
  const int64_t count = Count(kernel.shape, keyed);
  const int64_t updates = Count(kernel.shape);
  // Each of its threads follows every index.
  constexpr int64_t kFewIndices = 32, kMostFollowed = 1 << 20;
  if (count == 1 ||
      (count <= kFewIndices && updates <= kMostFollowed / count)) {
    return AddFewIndices(draft, kernel, indexing, keyed, carried);
  }
  const int64_t key_bias = -indexing.data.Bounds(indexing.shape).first;

  const Array keys = ScratchArray(draft.recipe, DType::kU32, {count});
  Shader locate("scatter_keys", draft.capabilities, indexing.shape);
  locate.Track("data", indexing.data.strides);
  indexing.Declare(locate, keyed);
  locate.Bind("keys", keys, Access::kWrite);
  locate.Parameter("key_bias", key_bias);
  STRIDA_RETURN_IF_ERROR(std::move(locate).Finish(
      draft.recipe, CeilDivide(count, group_size), indexing.Work(count)));
  STRIDA_ASSIGN_OR_RETURN(const SortedKeys sorted,
                          SortKeys(draft, keys, count));

  constexpr int64_t kFold = 256;  // The most that one thread folds in a pass.
  const bool replaces = kernel.combine == Combine::kReplace;
  std::optional<Array> partial;
  if (!replaces && count > kFold) {
    partial = ScratchArray(draft.recipe, kernel.target.dtype, {updates});
  }
  for (int64_t spacing = 1;; spacing *= kFold) {
    const bool is_last = replaces || spacing * kFold >= count;
    Shader shader("scatter_combine", draft.capabilities, indexing.shape);
    DefineCombine(shader, kernel);
    shader.Define("IS_FIRST_PASS", spacing == 1);
    shader.Define("IS_LAST_PASS", is_last);
    shader.Bind("updates", OperandArray(0, kernel.updates), Access::kRead);
    shader.Index("element", keyed);
    shader.Bind("target", indexing.data, Access::kWrite);
    shader.Index("carried", carried);
    shader.Bind("keys", sorted.keys, Access::kRead);
    shader.Bind("order", sorted.indices, Access::kRead);
    if (partial) shader.Bind("partial", *partial, Access::kWrite);
    shader.Parameter("key_bias", key_bias);
    shader.Parameter("spacing", spacing);
    shader.Parameter("block", is_last ? count : spacing * kFold);
    shader.CheckCount(updates);
    STRIDA_RETURN_IF_ERROR(std::move(shader).Finish(
        draft.recipe, CeilDivide(updates, group_size), indexing.Work(updates)));
    if (is_last) return absl::OkStatus();
  }
}

}  // namespace strida::vulkan::internal
