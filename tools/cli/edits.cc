#include "strida/tools/cli/edits.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "strida/serde/contents.h"
#include "strida/serde/format.h"
#include "strida/serde/input.h"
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
#include "strida/tools/cli/quantization.h"
#include "strida/tools/cli/text.h"

namespace strida::cli {
namespace {

using internal::Invalid;

// One tensor's way from the input to the output.
struct Step {
  const Entry* from;
  Entry to;
  bool transpose = false;
  std::optional<Quantization> quantize = {};  // Otherwise blocks are copied.
  bool must_fit = false;
  std::shared_ptr<std::vector<std::string>> notes;
};

bool IsNumeric(const Entry& entry) {
  return entry.kind != EntryKind::kString && entry.kind != EntryKind::kOpaque;
}

bool IsFloatStep(const Step& step) {
  return IsNumeric(step.to) && IsFloat(step.to.dtype);
}

// Adds "`what` 2 tensors`which`, such as 'a'", if there are any.
void NoteTensors(std::string_view what, const std::vector<std::string>& names,
                 std::string_view which, std::vector<std::string>& notes) {
  if (names.empty()) return;
  notes.push_back(absl::StrCat(what, " ", Counted(std::ssize(names), "tensor"),
                               which, ", such as ", Quoted(names.front())));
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

// Casting a model to f16 must leave its token ids and counters alone, and one
// that is `for_llama` must still run.
absl::Status Retype(DType dtype, bool for_llama, std::vector<Step>& steps,
                    std::vector<std::string>& notes) {
  const bool floats_only =
      IsFloat(dtype) && std::ranges::any_of(steps, IsFloatStep);
  std::vector<std::string> kept;
  std::vector<std::string> kept_wide;
  for (Step& step : steps) {
    if (floats_only ? !IsFloatStep(step) : !IsNumeric(step.to)) {
      kept.push_back(step.to.name);
    } else if (for_llama && IsNarrowFloat(dtype) &&
               step.to.kind == EntryKind::kDense &&
               step.to.dtype == DType::kF32 && !IsProductWeight(step.to)) {
      kept_wide.push_back(step.to.name);
    } else if (IsComplex(step.to.dtype) && !IsComplex(dtype)) {
      return Invalid("--dtype ", dtype, " would drop the imaginary part of ",
                     Quoted(step.to.name));
    } else {
      step.to.dtype = dtype;
      if (step.to.kind != EntryKind::kQuantized) continue;
      step.to = {.name = step.to.name, .dtype = dtype, .shape = step.to.shape};
    }
  }
  NoteTensors("--dtype did not cast", kept, " of another kind", notes);
  NoteTensors("--dtype did not cast", kept_wide, " that llama.cpp needs as f32",
              notes);
  return absl::OkStatus();
}

absl::Status MarkQuantized(const Quantization& quantization, bool for_llama,
                           std::vector<Step>& steps,
                           std::vector<std::string>& notes) {
  std::vector<std::string> kept;
  std::vector<std::string> rounded_again;
  for (Step& step : steps) {
    const Entry& from = *step.from;
    const absl::StatusOr<Entry> to = quantization.EntryFor(step.to);
    if (!to.ok() || !IsNumeric(from) || !IsFloat(from.dtype) ||
        step.to.kind == EntryKind::kSparse || from.shape.rank() < 2 ||
        to->block_bytes == 0 || (for_llama && !IsProductWeight(*to))) {
      kept.push_back(step.to.name);
      continue;
    }
    step.to = *to;
    if (from.block_type == to->block_type && !step.transpose) continue;
    step.quantize = quantization;
    if (from.kind == EntryKind::kQuantized) rounded_again.push_back(to->name);
  }
  if (kept.size() == steps.size()) {
    return Invalid(
        "--quantize suits no tensor: it takes weights of floats with two or "
        "more axes, of which the last is a multiple of 32");
  }
  NoteTensors("--quantize passed over", kept, "", notes);
  NoteTensors("--quantize rounded the quantized values of", rounded_again,
              " again", notes);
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

absl::StatusOr<Input> ReadBlocks(const TensorFile& file, const Step& step,
                                 const Device& device) {
  if (!step.quantize) return file.MapBlocks(step.from->name);
  Step uncast = step;
  uncast.to.dtype = step.from->dtype;
  STRIDA_ASSIGN_OR_RETURN(const TensorView<> floats,
                          ReadDense(file, uncast, device));
  absl::StatusOr<Input> blocks = step.quantize->BlocksOf(floats);
  if (blocks.ok()) return blocks;
  return internal::Annotate("tensor " + Quoted(step.from->name),
                            blocks.status());
}

TensorSource MakeSource(const TensorFile& file, std::vector<Step> all_steps,
                        const Device& device) {
  const auto steps = std::make_shared<std::vector<Step>>(std::move(all_steps));
  return {
      .dense = [=](size_t i) { return ReadDense(file, (*steps)[i], device); },
      .sparse = [=](size_t i) { return ReadSparse(file, (*steps)[i], device); },
      .strings =
          [=](size_t i) { return file.LoadStrings((*steps)[i].from->name); },
      .blocks = [=](size_t i) { return ReadBlocks(file, (*steps)[i], device); },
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
  TypedMetadata& metadata = edited.contents.typed_metadata;
  metadata = file.tensors.typed_metadata();
  const bool for_llama = edits.is_for_gguf && NamesArchitecture(metadata);
  if (edits.dtype) {
    STRIDA_RETURN_IF_ERROR(
        Retype(*edits.dtype, for_llama, steps, edited.notes));
    if (edits.is_for_gguf) RecordDType(*edits.dtype, metadata);
  }
  for (Step& step : steps) {
    if (!edits.densify || step.to.kind != EntryKind::kSparse) continue;
    step.to.kind = EntryKind::kDense;
    step.to.num_stored = 0;
  }
  if (edits.quantize) {
    STRIDA_RETURN_IF_ERROR(
        MarkQuantized(*edits.quantize, for_llama, steps, edited.notes));
    edits.quantize->Record(metadata);
  }
  STRIDA_ASSIGN_OR_RETURN(Renamer renamer, Renamer::Parse(edits.rename));
  for (Step& step : steps) {
    STRIDA_ASSIGN_OR_RETURN(step.to.name, renamer.Rename(step.to.name));
    if (step.to.kind == EntryKind::kDense) {
      STRIDA_RETURN_IF_ERROR(
          internal::Annotate("tensor " + Quoted(step.to.name),
                             step.to.shape.Validate(SizeOf(step.to.dtype))));
    }
    if (step.to.kind == EntryKind::kQuantized && step.transpose &&
        !step.quantize) {
      return Invalid("--transpose needs --dtype for ", Quoted(step.from->name),
                     ", which is ", step.from->block_type);
    }
    edited.contents.entries.push_back(step.to);
  }
  STRIDA_RETURN_IF_ERROR(renamer.CheckAllMatched());
  edited.contents.metadata = file.tensors.metadata();
  edited.source = MakeSource(file.tensors, std::move(steps), device);
  return edited;
}

}  // namespace strida::cli
