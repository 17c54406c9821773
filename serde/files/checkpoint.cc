#include "strida/serde/checkpoint.h"

#include <cstddef>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "strida/serde/contents.h"
#include "strida/serde/format.h"
#include "strida/serde/reader.h"
#include "strida/serde/tensor_file.h"
#include "strida/tensor/backend/device.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/eval.h"
#include "strida/tensor/ops/creation.h"
#include "strida/tensor/optim/parameters.h"
#include "strida/tensor/tensor.h"

namespace strida {
namespace {

using optim::Parameters;

bool IsState(std::string_view name) {
  return name.starts_with(Parameters::kStatePrefix);
}

bool IsTrainable(DType dtype) {
  return IsFloat(dtype) && !IsStorageOnly(dtype);
}

// Most formats cannot say that a tensor is frozen, so a checkpoint says it with
// one more, whose name is this and then the tensor's.
constexpr std::string_view kFrozenPrefix = "optimizer.frozen.";

absl::Status Save(std::string_view path, const Parameters& parameters,
                  bool with_state, WriteOptions options) {
  FileContents contents;
  std::vector<TensorView<>> tensors;
  const auto add = [&](std::string name, const TensorView<>& tensor,
                       bool requires_grad) {
    contents.entries.push_back(
        {.name = std::move(name),
         .dtype = tensor.dtype(),
         .shape = tensor.shape(),
         .attributes = {.requires_grad = requires_grad}});
    tensors.push_back(tensor);
  };
  for (const auto& [name, entry] : parameters.entries()) {
    const auto& [value, requires_grad] = entry;
    if (with_state || !IsState(name)) add(name, value, requires_grad);
    if (with_state && !IsState(name) && !requires_grad &&
        IsTrainable(value.dtype())) {
      STRIDA_ASSIGN_OR_RETURN(const Tensor<> mark,
                              Eval(Ones(1, DType::kI32, value.device())));
      add(absl::StrCat(kFrozenPrefix, name), mark, false);
    }
  }
  return WriteTensorFile(
      path, std::move(contents),
      {.dense = [&](size_t index) { return tensors[index]; }},
      std::move(options));
}

}  // namespace

absl::StatusOr<Parameters> LoadParameters(std::string_view path,
                                          const Device& device,
                                          ReadOptions options) {
  STRIDA_ASSIGN_OR_RETURN(const TensorFile file,
                          OpenTensorFile(path, std::move(options)));
  Parameters parameters;
  for (const Entry& entry : file.entries()) {
    if (entry.name.starts_with(kFrozenPrefix)) continue;
    const bool is_trained =
        IsTrainable(entry.dtype) && !IsState(entry.name) &&
        entry.attributes.requires_grad.value_or(true) &&
        file.Find(absl::StrCat(kFrozenPrefix, entry.name)) == nullptr;
    STRIDA_ASSIGN_OR_RETURN(const Tensor<> value,
                            file.Load(entry.name, device));
    STRIDA_RETURN_IF_ERROR(parameters.Add(
        entry.name.empty() ? FileStem(path) : entry.name, value, is_trained));
  }
  return parameters;
}

absl::Status SaveWeights(std::string_view path, const Parameters& parameters,
                         WriteOptions options) {
  return Save(path, parameters, /*with_state=*/false, std::move(options));
}

absl::Status SaveCheckpoint(std::string_view path, const Parameters& parameters,
                            WriteOptions options) {
  return Save(path, parameters, /*with_state=*/true, std::move(options));
}

}  // namespace strida
