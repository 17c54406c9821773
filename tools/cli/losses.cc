#include "strida/tools/cli/losses.h"

#include <algorithm>
#include <iterator>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "strida/onnx/formats.h"
#include "strida/serde/contents.h"
#include "strida/serde/format.h"
#include "strida/serde/reader.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tools/cli/text.h"

namespace strida::cli {

std::string InPlaceLoss(const std::vector<std::string>& lost) {
  return "OUT is IN, and would lose " + Listed(lost);
}

std::string_view ProgramOf(const TensorFile& file) {
  return &file.format() == &onnx::ModelFormat() ? "the graph"
                                                : "TorchScript's code";
}

std::vector<std::string> ListUnwritable(const TensorFile& file) {
  std::vector<std::string> lost;
  if (file.contents().has_program) lost.emplace_back(ProgramOf(file));
  if (const std::vector<SkippedValue>& all = file.skipped(); !all.empty()) {
    lost.push_back(absl::StrCat(Counted(std::ssize(all), "skipped value"),
                                " such as ", Quoted(all.front().name)));
  }
  if (file.contents().is_flattened) {
    lost.emplace_back("the structure around the tensors");
  }
  return lost;
}

std::vector<std::string> ListUnheld(const FileContents& contents,
                                    const Format::Capabilities& holds) {
  const auto any = [&](auto has) {
    return std::ranges::any_of(contents.entries, has, &Entry::attributes);
  };
  std::vector<std::string> lost;
  const auto& typed = contents.typed_metadata.items;
  const auto changes_as_text = [](const auto& item) {
    return item.second.is_array ||
           item.second != MetadataValue::Of(item.second.ToText());
  };
  if (!holds.metadata && !(contents.metadata.empty() && typed.empty())) {
    lost.emplace_back("metadata");
  } else if (!holds.typed_metadata &&
             std::ranges::any_of(typed, changes_as_text)) {
    lost.emplace_back("the metadata's types");
  }
  if (!holds.requires_grad &&
      any([](const auto& a) { return a.requires_grad == true; })) {
    lost.emplace_back("requires_grad");
  }
  if (!holds.device && any([](const auto& a) {
        return !a.device.empty() && a.device != "cpu";
      })) {
    lost.emplace_back("the recorded device");
  }
  if (!holds.id && any([](const auto& a) { return !a.id.empty(); })) {
    lost.emplace_back("burn's ids");
  }
  return lost;
}

std::string LostLayout(const Entry& entry, const Format& format) {
  if (entry.kind != EntryKind::kSparse) return "";
  const bool has_only_coo =
      &format == &onnx::ModelFormat() || &format == &onnx::TensorFormat();
  return has_only_coo && entry.sparse_format == SparseFormat::kCsr
             ? "CSR"
             : entry.original_layout;
}

absl::Status CheckListsAllTensors(const TensorFile& file) {
  const auto missed =
      std::ranges::find(file.skipped(), true, &SkippedValue::is_tensor_data);
  if (missed == file.skipped().end()) return absl::OkStatus();
  return internal::Invalid(
      Printable(file.path()), ": none of its tensors has the data in ",
      Quoted(missed->name), " (", Printable(missed->description), ")");
}

}  // namespace strida::cli
