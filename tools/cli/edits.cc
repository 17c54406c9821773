#include "strida/tools/cli/edits.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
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
#include "strida/tensor/backend/device.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/eval.h"
#include "strida/tensor/ops.h"
#include "strida/tensor/sparse/sparse_ops.h"
#include "strida/tensor/sparse/sparse_tensor.h"
#include "strida/tensor/tensor.h"
#include "strida/tools/cli/cast_range.h"
#include "strida/tools/cli/input_file.h"
#include "strida/tools/cli/losses.h"
#include "strida/tools/cli/names.h"
#include "strida/tools/cli/text.h"

namespace strida::cli {
namespace {

using internal::Invalid;

// One tensor's way from the input to the output.
struct Step {
  const Entry* from;
  Entry to;
  bool transpose = false;
  bool must_fit = false;
  std::shared_ptr<std::vector<std::string>> notes;
};

bool IsNumeric(const Entry& entry) {
  return entry.kind == EntryKind::kDense || entry.kind == EntryKind::kSparse;
}

absl::Status Select(const Edits& edits, std::vector<Step>& steps) {
  if (edits.only.empty()) return absl::OkStatus();
  GlobSet globs(edits.only);
  std::erase_if(steps,
                [&](const Step& step) { return !globs.Match(step.to.name); });
  return globs.CheckAllMatched("--only", "tensor");
}

absl::Status MarkTransposed(const Edits& edits, std::vector<Step>& steps) {
  GlobSet globs(edits.transpose);
  for (Step& step : steps) {
    Entry& to = step.to;
    step.transpose =
        IsNumeric(to) && to.shape.rank() == 2 && globs.Match(to.name);
    if (step.transpose) to.shape = {to.shape[1], to.shape[0]};
  }
  return globs.CheckAllMatched("--transpose", "matrix");
}

// Casting a model to f16 must leave its token ids and counters alone.
absl::Status Retype(DType dtype, std::vector<Step>& steps,
                    std::vector<std::string>& notes) {
  const auto is_float = [](const Step& step) {
    return IsNumeric(step.to) && IsFloat(step.to.dtype);
  };
  const bool floats_only =
      IsFloat(dtype) && std::ranges::any_of(steps, is_float);
  std::vector<std::string_view> kept;
  for (Step& step : steps) {
    if (floats_only ? !is_float(step) : !IsNumeric(step.to)) {
      kept.push_back(step.to.name);
    } else if (IsComplex(step.to.dtype) && !IsComplex(dtype)) {
      return Invalid("--dtype ", dtype, " would drop the imaginary part of ",
                     Quoted(step.to.name));
    } else {
      step.to.dtype = dtype;
    }
  }
  if (!kept.empty()) {
    notes.push_back(absl::StrCat(
        "--dtype did not cast ", Counted(std::ssize(kept), "tensor"),
        " of another kind, such as ", Quoted(kept.front())));
  }
  return absl::OkStatus();
}

// Cutting a number to an integer or a bool is more than rounding.
absl::Status CheckKeepsFractions(const Step& step, const TensorView<>& values) {
  const DType to = step.to.dtype;
  if (IsFloat(to) || IsComplex(to)) return absl::OkStatus();
  const DType wide = IsComplex(values.dtype()) ? DType::kC128 : DType::kF64;
  STRIDA_ASSIGN_OR_RETURN(const Tensor<bool> is_exact,
                          Eval<bool>(All(AsType(AsType(values, to), wide) ==
                                         AsType(values, wide))));
  if (is_exact.Item().value_or(false)) return absl::OkStatus();
  return Invalid(InPlaceLoss({absl::StrCat("values of ", Quoted(step.to.name),
                                           " that ", to, " cannot hold")}),
                 kWaysOut);
}

absl::Status NoteOutOfRange(const Step& step, const TensorView<>& values) {
  STRIDA_ASSIGN_OR_RETURN(const int64_t count,
                          CountOutOfRange(values, step.to.dtype));
  if (count == 0)
    return step.must_fit ? CheckKeepsFractions(step, values) : absl::OkStatus();
  const std::string lost =
      absl::StrCat(Counted(count, "value"), " of ", Quoted(step.to.name),
                   " that ", step.to.dtype, " cannot hold");
  if (step.must_fit) return Invalid(InPlaceLoss({lost}), kWaysOut);
  step.notes->push_back("--dtype changed " + lost);
  return absl::OkStatus();
}

absl::StatusOr<SparseTensor> ReadSparse(const TensorFile& file,
                                        const Step& step,
                                        const Device& device) {
  STRIDA_ASSIGN_OR_RETURN(SparseTensor tensor,
                          file.LoadSparse(step.from->name, device));
  if (step.transpose) {
    STRIDA_ASSIGN_OR_RETURN(tensor, Transpose(tensor));
  }
  if (tensor.dtype() == step.to.dtype) return tensor;
  STRIDA_RETURN_IF_ERROR(NoteOutOfRange(step, tensor.values()));
  return MapValues(tensor,
                   [&](const Expr& x) { return AsType(x, step.to.dtype); });
}

absl::StatusOr<TensorView<>> ReadDense(const TensorFile& file, const Step& step,
                                       const Device& device) {
  if (step.from->kind == EntryKind::kSparse) {
    STRIDA_ASSIGN_OR_RETURN(const SparseTensor sparse,
                            ReadSparse(file, step, device));
    const absl::StatusOr<Tensor<>> dense = Eval(ToDense(sparse));
    if (dense.ok()) return dense->View();
    return internal::Annotate("tensor " + Quoted(step.from->name),
                              dense.status());
  }
  if (!step.transpose && step.to.dtype == step.from->dtype) {
    STRIDA_ASSIGN_OR_RETURN(const Tensor<> tensor,
                            file.Load(step.from->name, device));
    return tensor.View();
  }
  // The result is a copy anyway, so the input need not be one.
  STRIDA_ASSIGN_OR_RETURN(TensorView<> view, file.Map(step.from->name, device));
  STRIDA_RETURN_IF_ERROR(CheckExpansion(file, *step.from, view));
  STRIDA_RETURN_IF_ERROR(NoteOutOfRange(step, view));
  if (step.transpose) view = view.Transpose();
  STRIDA_ASSIGN_OR_RETURN(const Tensor<> edited,
                          Eval(AsType(view, step.to.dtype)));
  return edited.View();
}

TensorSource MakeSource(const TensorFile& file, std::vector<Step> all_steps,
                        const Device& device) {
  const auto steps = std::make_shared<std::vector<Step>>(std::move(all_steps));
  return {
      .dense = [=](size_t i) { return ReadDense(file, (*steps)[i], device); },
      .sparse = [=](size_t i) { return ReadSparse(file, (*steps)[i], device); },
      .strings =
          [=](size_t i) { return file.LoadStrings((*steps)[i].from->name); },
  };
}

}  // namespace

absl::StatusOr<EditedFile> ApplyEdits(const InputFile& file, const Edits& edits,
                                      const Device& device) {
  const auto data_notes = std::make_shared<std::vector<std::string>>();
  std::vector<Step> steps;
  for (const Entry& entry : file.tensors.entries()) {
    steps.push_back({.from = &entry,
                     .to = entry,
                     .must_fit = edits.must_fit,
                     .notes = data_notes});
    steps.back().to.name = file.NameOf(entry);
  }
  EditedFile edited = {.data_notes = data_notes};
  STRIDA_RETURN_IF_ERROR(Select(edits, steps));
  STRIDA_RETURN_IF_ERROR(MarkTransposed(edits, steps));
  if (edits.dtype) {
    STRIDA_RETURN_IF_ERROR(Retype(*edits.dtype, steps, edited.notes));
  }
  STRIDA_ASSIGN_OR_RETURN(Renamer renamer, Renamer::Parse(edits.rename));
  for (Step& step : steps) {
    STRIDA_ASSIGN_OR_RETURN(step.to.name, renamer.Rename(step.to.name));
    if (edits.densify && step.to.kind == EntryKind::kSparse) {
      step.to.kind = EntryKind::kDense;
      step.to.num_stored = 0;
    }
    if (step.to.kind == EntryKind::kDense) {
      STRIDA_RETURN_IF_ERROR(
          internal::Annotate("tensor " + Quoted(step.to.name),
                             step.to.shape.Validate(SizeOf(step.to.dtype))));
    }
    edited.contents.entries.push_back(step.to);
  }
  STRIDA_RETURN_IF_ERROR(renamer.CheckAllMatched());
  edited.contents.metadata = file.tensors.metadata();
  edited.source = MakeSource(file.tensors, std::move(steps), device);
  return edited;
}

}  // namespace strida::cli
