#ifndef STRIDA_EXAMPLES_LLM_WEIGHTS_H_
#define STRIDA_EXAMPLES_LLM_WEIGHTS_H_

// Puts a model together from the tensors of a file, in whatever format.

#include <string>
#include <string_view>
#include <variant>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "strida/examples/llm/model.h"
#include "strida/tensor/backend/device.h"
#include "strida/tensor/quantized/quantized_tensor.h"
#include "strida/tensor/tensor.h"

namespace strida::llm {

// What a format calls each weight, without ".weight". Those of a layer follow
// `layer`, its number and a dot.
struct WeightNames {
  std::string_view embedding, norm, unembedding, layer;
  std::string_view attention_norm, query, key, value, attention_output;
  std::string_view mlp_norm, gate, up, down;
  std::string_view frequency_divisors = {};  // Empty if the file has none.
};

using StoredWeight = std::variant<Tensor<>, QuantizedTensor>;
using LoadFunction =
    absl::FunctionRef<absl::StatusOr<StoredWeight>(const std::string& name)>;

// Each matrix is held once, packed for products and no wider than it is stored.
// `load` gives a tensor of the file at `path`, on `device`.
absl::StatusOr<Model> LoadWeights(const Config& config,
                                  const WeightNames& names,
                                  std::string_view path, const Device& device,
                                  LoadFunction load);

}  // namespace strida::llm

#endif  // STRIDA_EXAMPLES_LLM_WEIGHTS_H_
