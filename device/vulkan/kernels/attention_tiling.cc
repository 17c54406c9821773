#include <algorithm>
#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "strida/device/vulkan/kernels/array.h"
#include "strida/device/vulkan/kernels/attention.h"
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

using enum Attention::Axis;

constexpr int64_t kHeader = 4;  // See attention_merge.comp.

int RunOf(const Array& array) {
  return 16 / static_cast<int>(SizeOf(array.dtype));
}

Shader StartShader(std::string_view file, const Capabilities& capabilities,
                   const Attention& attention, int64_t splits) {
  Shader shader(file, capabilities, attention.shape);
  shader.UseMath(DType::kF32);
  shader.DefineReal(attention.result.dtype);
  shader.Define("UNSEEN", attention.kernel.nan_if_unseen
                              ? "uintBitsToFloat(0x7fc00000u)"
                              : "0");
  shader.Define("HEADER", kHeader);
  shader.Parameter("splits", splits);
  return shader;
}

void BindInputs(Shader& shader, const Attention& attention,
                const AttentionTiling& tiling) {
  const auto bind = [&](std::string_view name, const Array& array,
                        Attention::Axis along, bool has_runs) {
    shader.Bind(name, array, Access::kRead,
                has_runs ? attention.axis(along) : Shader::kNoQuads,
                has_runs ? RunOf(array) : 1);
    shader.DefineCast(absl::StrCat(name, "_widen"), array.dtype, DType::kF32);
  };
  bind("query", attention.query, kDepth, tiling.has_query_runs);
  bind("key", attention.key, kDepth, tiling.has_key_runs);
  bind("value", attention.value, kFeatures, tiling.has_key_runs);
  if (attention.mask) bind("mask", *attention.mask, kKeys, false);
  if (attention.key_length) {
    shader.Bind("key_length", *attention.key_length, Access::kRead);
  }
  if (attention.causal_offset) {
    shader.Bind("causal_offset", *attention.causal_offset, Access::kRead);
  }
  shader.TrackAxis("position", attention.axis(kQueries));

  const backend::AttentionKernel& kernel = attention.kernel;
  shader.Define("HAS_MASK", kernel.mask.has_value());
  shader.Define("LOWEST_REPLACES", kernel.lowest_replaces);
  shader.Define("HAS_KEY_LENGTH", kernel.key_length.has_value());
  shader.Define("HAS_CAUSAL_OFFSET", kernel.causal_offset.has_value());
  if (kernel.lowest_replaces) {
    shader.Parameter("lowest_mask", DType::kF32,
                     Scalar(strida::internal::LowestFinite(kernel.query.dtype))
                         .BitsAs(DType::kF32));
  }
  shader.Parameter("score_scale", DType::kF32,
                   Scalar(kernel.scale).BitsAs(DType::kF32));
  shader.Parameter("causal", kernel.causal);
}

void IndexAxes(Shader& shader, const Attention& attention) {
  shader.Index("batch", attention.batch_axes);
  shader.Index("queries", attention.query_axes);
  shader.Index("keys", {attention.axis(kKeys)});
  shader.Index("depth", {attention.axis(kDepth)});
  shader.Index("features", {attention.axis(kFeatures)});
}

absl::Status AddMerge(Draft& draft, const Attention& attention,
                      const Array& partial, int64_t splits) {
  Shader shader =
      StartShader("attention_merge", draft.capabilities, attention, splits);
  shader.Bind("partial", partial, Access::kRead);
  shader.Bind("result", attention.result, Access::kWrite);
  IndexAxes(shader, attention);
  const int64_t outputs = Count(
      {attention.batch(), attention.queries(), attention.kernel.value_size});
  return std::move(shader).Finish(
      draft.recipe, CeilDivide(outputs, draft.capabilities.group_size),
      static_cast<double>(partial.size) * 3 * kMemoryWork);
}

}  // namespace

Attention::Attention(const backend::AttentionKernel& kernel)
    : kernel(kernel),
      shape(Join(
          {kernel.batch,
           {kernel.queries, kernel.keys, kernel.key_size, kernel.value_size}})),
      batch_axes(AxisRange(0, axis(kQueries))),
      query_axes({axis(kQueries)}) {
  const int rank = axis(kQueries);
  int number = 0;
  const auto next = [&](const backend::Operand& operand) {
    Array array = OperandArray(number++, operand);
    array.strides.resize(rank);
    array.strides.resize(shape.size());
    return array;
  };
  const auto next_matrix = [&](const backend::Operand& operand, Axis rows,
                               Axis columns) {
    Array array = next(operand);
    array.strides[axis(rows)] = operand.strides[rank];
    array.strides[axis(columns)] = operand.strides[rank + 1];
    return array;
  };
  query = next_matrix(kernel.query, kQueries, kDepth);
  key = next_matrix(kernel.key, kKeys, kDepth);
  value = next_matrix(kernel.value, kKeys, kFeatures);
  if (kernel.mask) mask = next_matrix(*kernel.mask, kQueries, kKeys);
  if (kernel.key_length) key_length = next(*kernel.key_length);
  if (kernel.causal_offset) causal_offset = next(*kernel.causal_offset);
  result = next_matrix(kernel.output, kQueries, kFeatures);
}

bool Attention::HasRuns(const Array& array, Axis along) const {
  const int64_t extent = shape[axis(along)];
  return extent != 0 && extent % RunOf(array) == 0 &&
         array.stride(axis(along)) == 1 &&
         array.HasQuads(shape, axis(along), RunOf(array));
}

void Attention::StackHeads() {
  for (const int64_t candidate : std::exchange(batch_axes, {})) {
    const auto moves = [&](const std::optional<Array>& array) {
      return array && array->strides[candidate] != 0;
    };
    if (moves(key) || moves(value) || moves(key_length) ||
        moves(causal_offset)) {
      batch_axes.push_back(candidate);
    } else {
      query_axes.insert(query_axes.end() - 1, candidate);
    }
  }
}

int64_t Attention::Splits(int64_t tiles, int64_t groups,
                          int64_t fewest_keys) const {
  return std::max(
      std::min(groups / tiles, kernel.keys / fewest_keys),
      SplitsOfLongSums(kernel.keys, Count({batch(), queries(),
                                           kHeader + kernel.value_size})));
}

absl::Status AddTiled(Draft& draft, const Attention& attention,
                      const AttentionTiling& tiling,
                      absl::FunctionRef<void(Shader&)> complete) {
  const bool is_split = tiling.splits > 1;
  const bool writes_result = !is_split || tiling.joins_splits;
  const int64_t tiles = tiling.Tiles(attention);
  Shader shader =
      StartShader(tiling.file, draft.capabilities, attention, tiling.splits);
  shader.Define("TILE_Q", tiling.queries);
  shader.Define("TILE_K", tiling.keys);
  shader.Define("FEATURE_TILES", tiling.feature_tiles);
  shader.Define("IS_SPLIT", is_split);
  shader.Define("WRITES_RESULT", writes_result);
  shader.Define("HAS_RESULT_QUADS", tiling.has_result_quads);
  BindInputs(shader, attention, tiling);
  std::optional<Array> partial;
  if (is_split) {
    partial =
        ScratchArray(draft.recipe, DType::kF32,
                     {attention.batch(), attention.queries(), tiling.splits,
                      kHeader + attention.kernel.value_size})
            .Flat();
    shader.Bind("partial", *partial, Access::kWrite);
  }
  if (writes_result) {
    shader.Bind(
        "result", attention.result, Access::kWrite,
        tiling.has_result_quads ? attention.axis(kFeatures) : Shader::kNoQuads);
  }
  if (is_split && writes_result) {
    shader.Bind("counters",
                {.source = {Source::Kind::kZeroed, 0},
                 .dtype = DType::kU32,
                 .strides = {},
                 .size = tiles},
                Access::kWrite);
  }
  IndexAxes(shader, attention);
  complete(shader);
  const int64_t jobs = tiles * tiling.feature_tiles;
  STRIDA_RETURN_IF_ERROR(std::move(shader).Finish(
      draft.recipe, jobs * tiling.splits,
      static_cast<double>(jobs) * tiling.work_per_key *
          static_cast<double>(std::max(attention.kernel.keys, tiling.keys))));
  if (writes_result) return absl::OkStatus();
  return AddMerge(draft, attention, *partial, tiling.splits);
}

}  // namespace strida::vulkan::internal
