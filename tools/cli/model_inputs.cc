#include "strida/tools/cli/model_inputs.h"

#include <algorithm>
#include <cstddef>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "absl/types/span.h"
#include "strida/onnx/model.h"
#include "strida/onnx/runtime/session.h"
#include "strida/onnx/type.h"
#include "strida/serde/contents.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/tensor.h"
#include "strida/tools/cli/input_file.h"
#include "strida/tools/cli/text.h"

namespace strida::cli {
namespace {

using internal::Invalid;

bool IsOptional(const onnx::ValueInfo& input) {
  return input.type.As<onnx::OptionalType>() != nullptr;
}

bool IsSequence(const onnx::ValueInfo& input) {
  const auto* optional = input.type.As<onnx::OptionalType>();
  const onnx::Type type = optional ? optional->elem_type : input.type;
  return type.As<onnx::SequenceType>() != nullptr;
}

// What precedes an element's number: the "items." of "items.12", or the "" of
// "12", whose sequence has no name.
std::optional<std::string_view> PrefixOf(const Entry& entry) {
  const std::string_view name = entry.name;
  const size_t number = name.rfind('.') + 1;
  if (number == name.size() ||
      !std::ranges::all_of(name.substr(number), absl::ascii_isdigit)) {
    return std::nullopt;
  }
  return name.substr(0, number);
}

class InputLoader {
 public:
  InputLoader(const ReadFlags& flags, const onnx::Session& session)
      : flags_(flags), session_(session) {}

  // A path may hold '=' too, so NAME must be one of the model's inputs.
  absl::Status Add(std::string_view argument, FileCheck check) {
    const onnx::ValueInfo* target = nullptr;
    std::vector<std::string> needed;
    for (const onnx::ValueInfo& input : session_.signature().inputs) {
      if (argument.starts_with(input.name + "=")) target = &input;
      if (!input.has_default) needed.push_back(input.name);
    }
    const absl::StatusOr<InputFile> file =
        flags_.Open(argument.substr(target ? target->name.size() + 1 : 0));
    if (absl::IsNotFound(file.status()) && target == nullptr &&
        argument.find('=') != std::string_view::npos) {
      return Invalid(Quoted(argument),
                     " is not a file and names no input; the model needs ",
                     absl::StrJoin(needed, ", "));
    }
    STRIDA_RETURN_IF_ERROR(file.status());
    STRIDA_RETURN_IF_ERROR(check(file->tensors));
    const std::vector<Entry>& entries = file->tensors.entries();
    if (entries.size() == 1 && entries[0].name.empty() && needed.size() == 1 &&
        target == nullptr) {
      target = Find(needed[0]);
    }
    return target ? AddOne(*file, *target) : AddByName(*file);
  }

  onnx::Values values() && { return std::move(values_); }

 private:
  const onnx::ValueInfo* Find(std::string_view name) const {
    const std::vector<onnx::ValueInfo>& inputs = session_.signature().inputs;
    const auto it = std::ranges::find(inputs, name, &onnx::ValueInfo::name);
    return it == inputs.end() ? nullptr : &*it;
  }

  // The sequence or optional input that `entry` is an element of, if any.
  const onnx::ValueInfo* OwnerOf(const Entry& entry) const {
    std::optional<std::string_view> name = PrefixOf(entry);
    if (!name || Find(entry.name) || !absl::ConsumeSuffix(&*name, ".")) {
      return nullptr;
    }
    if (const onnx::ValueInfo* input = Find(*name)) {
      return IsSequence(*input) || IsOptional(*input) ? input : nullptr;
    }
    const onnx::ValueInfo* outer = Find(absl::StripSuffix(*name, ".0"));
    return outer && IsSequence(*outer) && IsOptional(*outer) ? outer : nullptr;
  }

  // The file's only tensor or sequence, or else the one of the input's name.
  absl::Status AddOne(const InputFile& file, const onnx::ValueInfo& input) {
    const std::vector<Entry>& entries = file.tensors.entries();
    if (entries.empty() && IsOptional(input)) return Set(input.name, {});
    if (!IsSequence(input)) {
      return AddTensor(file, entries.size() == 1 ? entries[0].name : input.name,
                       input.name);
    }
    if (entries.empty()) return Set(input.name, std::vector<TensorView<>>());
    const std::optional<std::string_view> first = PrefixOf(entries[0]);
    if (first && std::ranges::all_of(entries, [&](const Entry& entry) {
          return PrefixOf(entry) == first;
        })) {
      return AddSequence(file, *first, input.name);
    }
    return AddSequence(file, input.name + ".", input.name);
  }

  absl::Status AddByName(const InputFile& file) {
    std::set<std::string_view> gathered;
    for (const Entry& entry : file.tensors.entries()) {
      const onnx::ValueInfo* owner = OwnerOf(entry);
      if (owner == nullptr || !IsSequence(*owner)) {
        STRIDA_RETURN_IF_ERROR(AddTensor(
            file, entry.name, owner ? owner->name : file.NameOf(entry)));
      } else if (const std::string_view prefix = PrefixOf(entry).value_or("");
                 gathered.insert(prefix).second) {
        STRIDA_RETURN_IF_ERROR(AddSequence(file, prefix, owner->name));
      }
    }
    return absl::OkStatus();
  }

  absl::Status AddTensor(const InputFile& file, std::string_view from,
                         const std::string& to) {
    STRIDA_ASSIGN_OR_RETURN(const Tensor<> tensor,
                            file.tensors.Load(from, session_.device()));
    return Set(to, tensor);
  }

  // Goes by number, since a file may list "x.10" before "x.2". A gap is then a
  // name that the file lacks.
  absl::Status AddSequence(const InputFile& file, std::string_view prefix,
                           const std::string& to) {
    const ptrdiff_t length = std::ranges::count_if(
        file.tensors.entries(),
        [&](const Entry& entry) { return PrefixOf(entry) == prefix; });
    if (length == 0) {
      return Invalid(Printable(file.tensors.path()), ": input ", Quoted(to),
                     " is a sequence, so its tensors must be named ",
                     Quoted(absl::StrCat(prefix, 0)), " and so on");
    }
    std::vector<TensorView<>> sequence;
    for (ptrdiff_t i = 0; i < length; ++i) {
      STRIDA_ASSIGN_OR_RETURN(
          const Tensor<> tensor,
          file.tensors.Load(absl::StrCat(prefix, i), session_.device()));
      sequence.emplace_back(tensor);
    }
    return Set(to, std::move(sequence));
  }

  absl::Status Set(const std::string& name, onnx::Value value) {
    return values_.try_emplace(name, std::move(value)).second
               ? absl::OkStatus()
               : Invalid("input ", Quoted(name), " is given twice");
  }

  const ReadFlags& flags_;
  const onnx::Session& session_;
  onnx::Values values_;
};

}  // namespace

absl::StatusOr<onnx::Values> LoadModelInputs(
    absl::Span<const std::string> arguments, const ReadFlags& flags,
    const onnx::Session& session, FileCheck check) {
  InputLoader loader(flags, session);
  for (const std::string& argument : arguments) {
    STRIDA_RETURN_IF_ERROR(loader.Add(argument, check));
  }
  return std::move(loader).values();
}

}  // namespace strida::cli
