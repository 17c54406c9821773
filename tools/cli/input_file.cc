#include "strida/tools/cli/input_file.h"

#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "absl/base/no_destructor.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "strida/onnx/formats.h"
#include "strida/onnx/model.h"
#include "strida/serde/bytes/strided_data.h"
#include "strida/serde/input.h"
#include "strida/serde/tensor_file.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tools/cli/text.h"
#include "strida/tools/cli/usage.h"

namespace strida::cli {

const FormatList& AllFormats() {
  static const absl::NoDestructor<FormatList> kFormats(
      onnx::WithOnnxFormats(DefaultFormats()));
  return *kFormats;
}

std::string DescribeFormats() {
  Table table("lll");
  for (const Format* format : AllFormats()) {
    if (format->name.find(':') != std::string::npos) continue;
    table.Add({format->name, absl::StrJoin(format->extensions, " "),
               format->write ? "" : "(read only)"});
  }
  return absl::StrCat("Formats:\n", table.ToString("  "), R"(  R:E
    where R is tensor-repr, data-serialize or tensor-data, and E is json,
    pretty-json, bincode1, bincode2, msgpack, msgpack-named or cbor
)");
}

std::string InputFile::NameOf(const Entry& entry) const {
  return entry.name.empty() ? FileStem(tensors.path()) : entry.name;
}

void InputFile::NoteSkipped() const {
  constexpr size_t kMaxNamed = 20;
  const auto& skipped = tensors.skipped();
  for (size_t i = 0; i < skipped.size() && i < kMaxNamed; ++i) {
    PrintNote(absl::StrCat(tensors.path(), ": skipped ",
                           Quoted(skipped[i].name), " (",
                           skipped[i].description, ")"));
  }
  if (skipped.size() <= kMaxNamed) return;
  PrintNote(absl::StrCat(tensors.path(), ": skipped ",
                         skipped.size() - kMaxNamed,
                         " more, which inspect lists"));
}

absl::Status CheckExpansion(const TensorFile& file, const Entry& entry,
                            const TensorView<>& part) {
  absl::Status status =
      internal::CheckExpansion(part.layout(), SizeOf(part.dtype()));
  if (status.ok()) return status;
  return internal::Annotate(
      absl::StrCat(file.path(), ": tensor ", Quoted(entry.name)), status);
}

void ReadFlags::AddTo(Usage& usage) {
  usage.options.insert(
      usage.options.end(),
      {{"--from", &from, "F",
        "The input's format, if its content and extension do not tell"},
       {"--element", &element, "T",
        "The element type (f32, bf16, u8, ...) where the bytes do not record "
        "it, as in DataSerialize"},
       {"--burn-version", &burn_version, "V",
        "The burn release (0.20) of TensorData in bincode"}});
}

absl::StatusOr<InputFile> ReadFlags::Open(std::string_view path) const {
  return Open(path, /*as_model=*/true);
}

absl::StatusOr<InputFile> ReadFlags::OpenToCompare(
    std::string_view path) const {
  return Open(path, /*as_model=*/false);
}

absl::StatusOr<InputFile> ReadFlags::Open(std::string_view path,
                                          bool as_model) const {
  ReadOptions options{
      .format = from, .formats = AllFormats(), .burn_version = burn_version};
  STRIDA_ASSIGN_OR_RETURN(options.element,
                          ParseDTypeOption("--element", element));
  STRIDA_ASSIGN_OR_RETURN(const Input input, Input::FromFile(path));
  const Format* format = FormatForReading(input, options).value_or(nullptr);
  if (as_model && format == &onnx::ModelFormat()) {
    STRIDA_ASSIGN_OR_RETURN(onnx::Model model, onnx::Model::Open(input));
    return InputFile{input, model.weights(), std::move(model)};
  }
  absl::StatusOr<TensorFile> file = TensorFile::Open(input, options);
  if (file.ok()) return InputFile{input, *std::move(file), std::nullopt};
  const bool is_guess = from.empty() && format != nullptr && format->sniff &&
                        format->sniff(input) == Match::kNo;
  if (!is_guess) return file.status();
  return absl::Status(
      file.status().code(),
      absl::StrCat(file.status().message(), "; only the extension suggests ",
                   format->name, ", so --from may be needed"));
}

absl::StatusOr<std::optional<DType>> ParseDTypeOption(std::string_view option,
                                                      std::string_view value) {
  if (value.empty()) return std::nullopt;
  const absl::StatusOr<DType> dtype = ParseDType(value);
  if (!dtype.ok()) return internal::Annotate(option, dtype.status());
  return *dtype;
}

}  // namespace strida::cli
