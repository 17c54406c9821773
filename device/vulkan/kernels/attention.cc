#include <algorithm>
#include <bit>
#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "strida/device/vulkan/kernels/array.h"
#include "strida/device/vulkan/kernels/capabilities.h"
#include "strida/device/vulkan/kernels/glsl.h"
#include "strida/device/vulkan/kernels/kernels.h"
#include "strida/device/vulkan/kernels/recipe.h"
#include "strida/device/vulkan/kernels/shader.h"
#include "strida/tensor/backend/kernel.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/scalar.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/core/status_macros.h"

namespace strida::vulkan::internal {
namespace {

using backend::AttentionKernel;

constexpr int kLanes = 16;  // The threads that share a query.

// The shaders' axes, which follow the batch's.
enum Axis : uint8_t { kQueries, kKeys, kDepth, kFeatures };

// How the work is shared out: see attention.comp.
struct Division {
  int64_t rows, features, tile_queries, tile_keys, split_keys, splits, groups;
};

Division Divide(const AttentionKernel& kernel,
                const Capabilities& capabilities) {
  constexpr int64_t kFewestKeys = 128;
  const int64_t teams = capabilities.group_size / kLanes;
  const auto tiles = [&](int64_t rows) {
    return Count(kernel.batch) * CeilDivide(kernel.queries, rows * teams);
  };
  const int64_t busy_groups =
      capabilities.busy_threads / (2 * capabilities.group_size);
  const bool is_roomy =
      capabilities.has_many_registers && capabilities.shared_bytes >= 32 << 10;

  Division division;
  division.features = static_cast<int64_t>(
      std::bit_ceil<uint64_t>(CeilDivide(kernel.value_size, kLanes)));
  division.rows = is_roomy ? 4 : 2;
  while (division.rows > 1 && 2 * kernel.queries <= division.rows * teams) {
    division.rows /= 2;
  }
  division.tile_queries = division.rows * teams;
  division.tile_keys = is_roomy ? 64 : 32;
  const int64_t splits = std::max(
      std::min(busy_groups / tiles(division.rows), kernel.keys / kFewestKeys),
      SplitsOfLongSums(kernel.keys, Count({Count(kernel.batch), kernel.queries,
                                           kernel.value_size + 2})));
  division.split_keys =
      CeilDivide(kernel.keys, splits * division.tile_keys) * division.tile_keys;
  division.splits = CeilDivide(kernel.keys, division.split_keys);
  division.groups = tiles(division.rows) * division.splits;
  return division;
}

// A shader over the batch and the four axes.
class AttentionShader : public Shader {
 public:
  AttentionShader(std::string_view file, const Capabilities& capabilities,
                  const AttentionKernel& kernel)
      : Shader(file, capabilities, Extents(kernel)),
        rank_(static_cast<int>(kernel.batch.size())) {
    UseMath(DType::kF32);
    DefineReal(kernel.query.dtype);
    Define("UNSEEN",
           kernel.nan_if_unseen ? "uintBitsToFloat(0x7fc00000u)" : "0");
  }

  // Binds the launch's operand `number`, one number for each of the batch.
  void BindNumbers(std::string_view name, int number,
                   const backend::Operand& operand) {
    Array array = OperandArray(number, operand);
    array.strides.resize(rank_ + 4);
    Bind(name, array, Access::kRead);
  }

  // Binds the launch's operand `number`, a batch of matrices.
  void BindMatrix(std::string_view name, int number,
                  const backend::Operand& operand, Axis rows, Axis columns,
                  Access access = Access::kRead) {
    Array array = OperandArray(number, operand);
    array.strides.resize(rank_);
    array.strides.resize(rank_ + 4);
    array.strides[rank_ + rows] = operand.strides[rank_];
    array.strides[rank_ + columns] = operand.strides[rank_ + 1];
    Bind(name, array, access);
    DefineCast(absl::StrCat(name, "_widen"), operand.dtype, DType::kF32);
  }

  void IndexAxes() {
    Index("batch", AxisRange(0, rank_));
    Index("queries", {rank_ + kQueries});
    Index("keys", {rank_ + kKeys});
    Index("depth", {rank_ + kDepth});
    Index("features", {rank_ + kFeatures});
  }

 private:
  static Dims Extents(const AttentionKernel& kernel) {
    Dims shape = kernel.batch;
    shape.insert(shape.end(), {kernel.queries, kernel.keys, kernel.key_size,
                               kernel.value_size});
    return shape;
  }

  int rank_;
};

}  // namespace

absl::Status AddPasses(Draft& draft, const AttentionKernel& kernel) {
  const Division division = Divide(kernel, draft.capabilities);
  const int64_t queries = Count(kernel.batch) * kernel.queries;
  std::optional<Array> partial;
  if (division.splits > 1) {
    partial = ScratchArray(draft.recipe, DType::kF32,
                           {queries, division.splits, kernel.value_size + 2})
                  .Flat();
  }
  int next_operand = 3;
  const auto bind_result = [&](AttentionShader& shader) {
    shader.BindMatrix("result", next_operand, kernel.output, kQueries,
                      kFeatures, Access::kWrite);
  };

  AttentionShader shader("attention", draft.capabilities, kernel);
  shader.Define("LANES", kLanes);
  shader.Define("ROWS", division.rows);
  shader.Define("FEATURES", division.features);
  shader.Define("TILE_K", division.tile_keys);
  shader.Define("HAS_MASK", kernel.mask.has_value());
  shader.Define("LOWEST_REPLACES", kernel.lowest_replaces);
  shader.Define("HAS_KEY_LENGTH", kernel.key_length.has_value());
  shader.Define("HAS_CAUSAL_OFFSET", kernel.causal_offset.has_value());
  shader.Define("IS_PARTIAL", partial.has_value());
  shader.BindMatrix("query", 0, kernel.query, kQueries, kDepth);
  shader.BindMatrix("key", 1, kernel.key, kKeys, kDepth);
  shader.BindMatrix("value", 2, kernel.value, kKeys, kFeatures);
  if (kernel.mask) {
    shader.BindMatrix("mask", next_operand++, *kernel.mask, kQueries, kKeys);
  }
  if (kernel.lowest_replaces) {
    shader.Parameter("lowest_mask", DType::kF32,
                     Scalar(strida::internal::LowestFinite(kernel.query.dtype))
                         .BitsAs(DType::kF32));
  }
  if (kernel.key_length) {
    shader.BindNumbers("key_length", next_operand++, *kernel.key_length);
  }
  if (kernel.causal_offset) {
    shader.BindNumbers("causal_offset", next_operand++, *kernel.causal_offset);
  }
  if (partial) {
    shader.Bind("partial", *partial, Access::kWrite);
    shader.Parameter("splits", division.splits);
  } else {
    bind_result(shader);
  }
  shader.IndexAxes();
  shader.Parameter("split_keys", division.split_keys);
  shader.Parameter("score_scale", DType::kF32,
                   Scalar(kernel.scale).BitsAs(DType::kF32));
  shader.Parameter("causal", kernel.causal);
  const double scores =
      static_cast<double>(division.groups * division.tile_queries) *
      static_cast<double>(division.split_keys);
  STRIDA_RETURN_IF_ERROR(std::move(shader).Finish(
      draft.recipe, division.groups,
      scores * 2 *
          static_cast<double>(kernel.key_size + kernel.value_size + 64)));
  if (!partial) return absl::OkStatus();

  AttentionShader merge("attention_merge", draft.capabilities, kernel);
  merge.Bind("partial", *partial, Access::kRead);
  bind_result(merge);
  merge.IndexAxes();
  merge.Parameter("splits", division.splits);
  return std::move(merge).Finish(
      draft.recipe,
      CeilDivide(queries * kernel.value_size, draft.capabilities.group_size),
      static_cast<double>(partial->size) * 3 * kMemoryWork);
}

}  // namespace strida::vulkan::internal
