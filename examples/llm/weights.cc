#include "strida/examples/llm/weights.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numbers>
#include <optional>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "strida/tensor/ops.h"

namespace strida::llm {
namespace {

Expr Frequencies(const Config& config, const Device& device) {
  std::vector<float> frequencies;
  for (int64_t i = 0; i < config.head_width; i += 2) {
    double frequency =
        std::pow(config.rope_base, -static_cast<double>(i) /
                                       static_cast<double>(config.head_width));
    if (const auto& scaling = config.rope_scaling) {
      const double turns =
          scaling->original_context * frequency / (2 * std::numbers::pi);
      const double fast = (turns - scaling->slow_turns) /
                          (scaling->fast_turns - scaling->slow_turns);
      frequency = std::lerp(frequency / scaling->factor, frequency,
                            std::clamp(fast, 0.0, 1.0));
    }
    frequencies.push_back(static_cast<float>(frequency));
  }
  return AsArray(frequencies, {-1}, device);
}

// A weight as its file has it. A matrix is [outputs, inputs].
struct Weight {
  Expr values;
  std::optional<QuantizedTensor> quantized = {};
};

// The rows of `a` and then those of `b`, if they are stored alike.
std::optional<Weight> Stacked(const Weight& a, const Weight& b) {
  if (!a.quantized && !b.quantized && a.values.dtype() == b.values.dtype()) {
    return Weight{Concat({a.values, b.values})};
  }
  if (!a.quantized || !b.quantized || a.quantized->axis() != 1 ||
      b.quantized->axis() != 1 ||
      a.quantized->format() != b.quantized->format()) {
    return std::nullopt;
  }
  QuantizedParts parts = a.quantized->parts();
  const QuantizedParts more = b.quantized->parts();
  if (parts.scales.dtype() != more.scales.dtype()) return std::nullopt;
  parts.codes = Concat({parts.codes, more.codes});
  parts.scales = Concat({parts.scales, more.scales});
  for (const auto field :
       {&QuantizedParts::zero_points, &QuantizedParts::offsets,
        &QuantizedParts::scale_factors, &QuantizedParts::offset_factors}) {
    std::optional<Expr>& part = parts.*field;
    const std::optional<Expr>& rest = more.*field;
    if (part.has_value() != rest.has_value()) return std::nullopt;
    if (part && rest) part = Concat({*part, *rest});
  }
  const auto whole = QuantizedTensor::FromParts(a.quantized->format(), parts);
  if (!whole.ok()) return Weight{whole.status()};
  return Weight{Dequantize(*whole), *whole};
}

// Loads weights, and keeps the first error.
struct Loader {
  Expr Vector(std::string_view name, int64_t size) {
    return Checked(Eval(AsType(Stored(name, {size}).values, DType::kF32)));
  }
  Linear Matrix(std::string_view name, int64_t inputs, int64_t outputs) {
    return Packed(Stored(name, {outputs, inputs}));
  }
  std::vector<Linear> SideBySide(const Weight& a, const Weight& b) {
    if (const std::optional<Weight> both = Stacked(a, b))
      return {Packed(*both)};
    return {Packed(a), Packed(b)};
  }

  Linear Packed(const Weight& weight) {
    const Expr& values = weight.values;
    if (!Checked(values).ok()) return {values};
    if (weight.quantized) return {Transpose(values), /*is_quantized=*/true};
    const DType dtype =
        values.dtype() == DType::kF64 ? DType::kF32 : values.dtype();
    return {Checked(Prepack(Transpose(AsType(values, dtype))))};
  }
  Weight Stored(std::string_view name, const Shape& shape) {
    if (!status.ok()) return {status};
    const std::string whole = absl::StrCat(prefix, name, ".weight");
    const absl::StatusOr<StoredWeight> weight = load(whole);
    if (!weight.ok()) return {Checked(weight.status())};
    const auto* quantized = std::get_if<QuantizedTensor>(&*weight);
    const Expr values =
        quantized ? Dequantize(*quantized) : Expr(std::get<Tensor<>>(*weight));
    if (values.shape() != shape || !IsFloat(values.dtype()) ||
        IsStorageOnly(values.dtype())) {
      return {Checked(absl::InvalidArgumentError(absl::StrCat(
          path, ": ", whole, " is ", values.dtype(), values.shape(),
          ", but the configuration calls for floats ", shape)))};
    }
    if (quantized == nullptr) return {values};
    return {values, *quantized};
  }
  Expr Checked(Expr weight) {
    status.Update(weight.status());
    return weight;
  }

  std::string_view path;
  LoadFunction load;
  std::string prefix = {};
  absl::Status status = {};
};

Layer LoadLayer(Loader& load, const Config& config, const WeightNames& names) {
  const int64_t width = config.width;
  const int64_t queries = config.heads * config.head_width;
  const int64_t keys = config.key_heads * config.head_width;
  Expr attention_norm = load.Vector(names.attention_norm, width);
  std::vector<Linear> query_key = [&] {
    const Weight query = load.Stored(names.query, {queries, width});
    return load.SideBySide(query, load.Stored(names.key, {keys, width}));
  }();
  return {
      .attention_norm = std::move(attention_norm),
      .query_key = std::move(query_key),
      .value = load.Matrix(names.value, width, keys),
      .attention_output = load.Matrix(names.attention_output, queries, width),
      .mlp_norm = load.Vector(names.mlp_norm, width),
      .gate = load.Matrix(names.gate, width, config.mlp_width),
      .up = load.Matrix(names.up, width, config.mlp_width),
      .down = load.Matrix(names.down, config.mlp_width, width),
  };
}

}  // namespace

absl::StatusOr<Model> LoadWeights(const Config& config,
                                  const WeightNames& names,
                                  std::string_view path, const Device& device,
                                  LoadFunction load_function) {
  Loader load = {.path = path, .load = load_function};
  Model model = {.config = config};
  // The largest come first, while there is room for them as they are stored.
  model.embedding =
      load.Matrix(names.embedding, config.width, config.vocabulary);
  model.unembedding =
      config.tied_embeddings
          ? model.embedding
          : load.Matrix(names.unembedding, config.width, config.vocabulary);
  device.ReleaseIdleMemory();
  model.norm = load.Vector(names.norm, config.width);
  for (int64_t i = 0; i < config.layers && load.status.ok(); ++i) {
    load.prefix = absl::StrCat(names.layer, i, ".");
    model.layers.push_back(LoadLayer(load, config, names));
  }
  STRIDA_RETURN_IF_ERROR(load.status);
  model.frequencies = Frequencies(config, device);
  if (!names.frequency_divisors.empty()) {
    load.prefix.clear();
    model.frequencies = load.Checked(
        Eval(model.frequencies /
             load.Vector(names.frequency_divisors, config.head_width / 2)));
    STRIDA_RETURN_IF_ERROR(load.status);
  }
  device.ReleaseIdleMemory();
  return model;
}

}  // namespace strida::llm
