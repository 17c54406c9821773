#include "strida/serde/tensor_file.h"

#include <utility>

#include "strida/serde/bytes/text.h"
#include "strida/serde/input.h"
#include "strida/serde/output.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/status_macros.h"

namespace strida {

absl::StatusOr<TensorFile> OpenTensorFile(std::string_view path,
                                          ReadOptions options) {
  if (options.formats.empty()) options.formats = DefaultFormats();
  STRIDA_ASSIGN_OR_RETURN(const Input input, Input::FromFile(path));
  return TensorFile::Open(input, options);
}

absl::StatusOr<Tensor<>> LoadTensor(std::string_view path, const Device& device,
                                    ReadOptions options) {
  STRIDA_ASSIGN_OR_RETURN(const TensorFile file,
                          OpenTensorFile(path, std::move(options)));
  if (file.entries().size() != 1) {
    return internal::Invalid(internal::Printable(path), ": holds ",
                             file.entries().size(),
                             " tensors, not one: use OpenTensorFile");
  }
  return file.Load(file.entries()[0].name, device);
}

absl::StatusOr<TensorMap> LoadTensors(std::string_view path,
                                      const Device& device,
                                      ReadOptions options) {
  STRIDA_ASSIGN_OR_RETURN(const TensorFile file,
                          OpenTensorFile(path, std::move(options)));
  TensorMap tensors;
  for (const Entry& entry : file.entries()) {
    STRIDA_ASSIGN_OR_RETURN(
        tensors[entry.name.empty() ? FileStem(path) : entry.name],
        file.Load(entry.name, device));
  }
  return tensors;
}

absl::Status SaveTensor(std::string_view path, const TensorView<>& tensor,
                        WriteOptions options) {
  return SaveTensors(path, {{"", tensor}}, std::move(options));
}

absl::Status SaveTensors(std::string_view path,
                         absl::Span<const NamedTensor> tensors,
                         WriteOptions options) {
  FileContents contents;
  for (const auto& [name, tensor] : tensors) {
    contents.entries.push_back(EntryFor(name, tensor));
  }
  return WriteTensorFile(
      path, std::move(contents),
      {.dense = [&](size_t index) { return tensors[index].tensor; }},
      std::move(options));
}

absl::Status WriteTensorFile(std::string_view path, FileContents contents,
                             const TensorSource& source, WriteOptions options) {
  if (options.formats.empty()) options.formats = DefaultFormats();
  STRIDA_ASSIGN_OR_RETURN(Output output, Output::ToFile(path));
  return WriteTensors(std::move(output), std::move(contents), source, options);
}

}  // namespace strida
