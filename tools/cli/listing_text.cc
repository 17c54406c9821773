#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "strida/onnx/model.h"
#include "strida/serde/contents.h"
#include "strida/serde/reader.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/sparse/sparse_tensor.h"
#include "strida/tools/cli/input_file.h"
#include "strida/tools/cli/listing.h"
#include "strida/tools/cli/text.h"

namespace strida::cli {
namespace {

std::string Section(std::string_view title, const Table& table) {
  const std::string rows = table.ToString("  ");
  return rows.empty() ? "" : absl::StrCat("\n", title, "\n", rows);
}

std::string Remarks(const Entry& entry) {
  std::vector<std::string> remarks;
  if (entry.kind == EntryKind::kSparse) {
    remarks.push_back(absl::StrCat(entry.sparse_format == SparseFormat::kCoo
                                       ? "sparse COO, "
                                       : "sparse CSR, ",
                                   Counted(entry.num_stored, "value")));
  }
  if (entry.kind == EntryKind::kOpaque) remarks.emplace_back("not loadable");
  const EntryAttributes& attributes = entry.attributes;
  if (attributes.requires_grad == true) remarks.emplace_back("requires_grad");
  if (!attributes.device.empty() && attributes.device != "cpu") {
    remarks.push_back(attributes.device);
  }
  return absl::StrJoin(remarks, ", ");
}

Table MetadataTable(const TensorFile& file) {
  const auto shortened = [](const std::string& text) {
    return text.size() > 200 ? Quoted(text) : text;
  };
  Table table("lll");
  for (const auto& [key, text] : file.metadata())
    table.Add({key, shortened(text)});
  for (const auto& [key, value] : file.typed_metadata().items) {
    table.Add({key, value.TypeString(), shortened(value.ToText())});
  }
  return table;
}

std::string DescribeModel(const onnx::Model& model) {
  const onnx::Signature signature = SignatureOf(model);
  Table inputs("ll");
  for (const onnx::ValueInfo& input : signature.inputs) {
    if (!input.has_default) inputs.Add({input.name, input.type.ToString()});
  }
  Table outputs("ll");
  for (const onnx::ValueInfo& output : signature.outputs) {
    outputs.Add({output.name, output.type.ToString()});
  }
  Table opsets("lr");
  for (const auto& [domain, version] : model.opsets()) {
    opsets.Add({domain.empty() ? "ai.onnx" : domain, absl::StrCat(version)});
  }
  std::vector<std::pair<int64_t, std::string>> by_count;
  int64_t nodes = 0;
  for (const auto& [name, count] : model.CountOperators()) {
    by_count.emplace_back(-count, name);
    nodes += count;
  }
  std::ranges::sort(by_count);
  Table operators("lr");
  for (const auto& [count, name] : by_count) {
    operators.Add({name, absl::StrCat(-count)});
  }
  return absl::StrCat(
      Section("Inputs", inputs), Section("Outputs", outputs),
      Section("Operator sets", opsets),
      Section(absl::StrCat("Operators (", Counted(nodes, "node"), ")"),
              operators));
}

}  // namespace

onnx::Signature SignatureOf(const onnx::Model& model) {
  const absl::StatusOr<onnx::Signature> signature = model.signature();
  if (signature.ok()) return *signature;
  PrintNote(absl::StrCat("cannot list the inputs and outputs: ",
                         signature.status().message()));
  return {};
}

std::string ElementName(const Entry& entry) {
  if (entry.kind == EntryKind::kString) return "string";
  if (entry.kind == EntryKind::kOpaque) return entry.opaque_type;
  if (entry.kind == EntryKind::kQuantized) return entry.block_type;
  return std::string(DTypeName(entry.dtype));
}

std::string ListAsText(const InputFile& file) {
  const TensorFile& tensors = file.tensors;
  Table entries("lllrl");
  int64_t elements = 0;
  int64_t bytes = 0;
  for (const Entry& entry : tensors.entries()) {
    const bool is_sparse = entry.kind == EntryKind::kSparse;
    const bool has_size = is_sparse || entry.kind == EntryKind::kDense ||
                          !entry.block_type.empty();
    elements = SaturatingAdd(
        elements, is_sparse ? entry.num_stored : entry.shape.num_elements());
    bytes = SaturatingAdd(bytes, entry.num_bytes());
    entries.Add({file.NameOf(entry), ElementName(entry), entry.shape.ToString(),
                 has_size ? HumanBytes(entry.num_bytes()) : "",
                 Remarks(entry)});
  }
  Table skipped("ll");
  for (const SkippedValue& value : tensors.skipped()) {
    skipped.Add({value.name, value.description});
  }
  const std::string model = file.model ? DescribeModel(*file.model) : "";
  return absl::StrCat(Printable(tensors.path()), ": ", tensors.format().name,
                      ", ", Counted(std::ssize(tensors.entries()), "tensor"),
                      ", ", Counted(elements, "element"), ", ",
                      HumanBytes(bytes), "\n", Section("Tensors", entries),
                      Section("Metadata", MetadataTable(tensors)),
                      Section("Not tensors", skipped), model);
}

}  // namespace strida::cli
