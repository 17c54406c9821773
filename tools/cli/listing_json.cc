#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "strida/onnx/model.h"
#include "strida/serde/bytes/text.h"
#include "strida/serde/contents.h"
#include "strida/serde/reader.h"
#include "strida/tensor/sparse/sparse_tensor.h"
#include "strida/tools/cli/input_file.h"
#include "strida/tools/cli/listing.h"

namespace strida::cli {
namespace {

// JSON cannot hold text that is not UTF-8, so its odd bytes become \xNN.
std::string String(std::string_view text) {
  std::string json;
  internal::AppendJsonString(
      internal::IsUtf8(text) ? std::string(text) : internal::Printable(text),
      json);
  return json;
}

std::string Member(std::string_view key, const absl::AlphaNum& json) {
  return absl::StrCat(String(key), ": ", json);
}

std::string Object(const std::vector<std::string>& members) {
  return absl::StrCat("{", absl::StrJoin(members, ", "), "}");
}

// One item to a line, inside `brackets`, at `depth` levels of indentation.
std::string Block(std::string_view brackets,
                  const std::vector<std::string>& items, int depth) {
  if (items.empty()) return std::string(brackets);
  const std::string line = "\n" + std::string(2 * depth, ' ');
  return absl::StrCat(brackets.substr(0, 1), line, "  ",
                      absl::StrJoin(items, "," + line + "  "), line,
                      brackets.substr(1));
}

std::string Describe(std::string_view name, const Entry& entry) {
  std::vector<std::string> members = {
      Member("name", String(name)),
      Member("kind", String(EntryKindName(entry.kind))),
      Member("dtype", String(ElementName(entry))),
      Member("shape", entry.shape.ToString()),
      Member("bytes", entry.num_bytes())};
  const auto add_text = [&](std::string_view key, std::string_view text) {
    if (!text.empty()) members.push_back(Member(key, String(text)));
  };
  if (entry.kind == EntryKind::kSparse) {
    add_text("layout",
             entry.sparse_format == SparseFormat::kCoo ? "coo" : "csr");
    members.push_back(Member("stored", entry.num_stored));
  }
  if (const auto flag = entry.attributes.requires_grad) {
    members.push_back(Member("requires_grad", *flag ? "true" : "false"));
  }
  add_text("device", entry.attributes.device);
  add_text("id", entry.attributes.id);
  return Object(members);
}

std::string Describe(const std::vector<onnx::ValueInfo>& values) {
  std::vector<std::string> items;
  for (const onnx::ValueInfo& value : values) {
    if (value.has_default) continue;
    items.push_back(Object({Member("name", String(value.name)),
                            Member("type", String(value.type.ToString()))}));
  }
  return Block("[]", items, 2);
}

std::string Describe(const onnx::Model& model) {
  const onnx::Signature signature = SignatureOf(model);
  std::vector<std::string> opsets;
  for (const auto& [domain, version] : model.opsets()) {
    opsets.push_back(Member(domain.empty() ? "ai.onnx" : domain, version));
  }
  std::vector<std::string> operators;
  for (const auto& [name, count] : model.CountOperators()) {
    operators.push_back(Member(name, count));
  }
  return Block("{}",
               {Member("inputs", Describe(signature.inputs)),
                Member("outputs", Describe(signature.outputs)),
                Member("opsets", Object(opsets)),
                Member("operators", Block("{}", operators, 2))},
               1);
}

}  // namespace

std::string ListAsJson(const InputFile& file) {
  std::vector<std::string> entries;
  for (const Entry& entry : file.tensors.entries()) {
    entries.push_back(Describe(file.NameOf(entry), entry));
  }
  std::vector<std::string> metadata;
  for (const auto& [key, value] : MetadataAsText(file.tensors.contents())) {
    metadata.push_back(Member(key, String(value)));
  }
  std::vector<std::string> skipped;
  for (const SkippedValue& value : file.tensors.skipped()) {
    skipped.push_back(
        Object({Member("name", String(value.name)),
                Member("description", String(value.description))}));
  }
  std::vector<std::string> members = {
      Member("path", String(file.tensors.path())),
      Member("format", String(file.tensors.format().name)),
      Member("tensors", Block("[]", entries, 1)),
      Member("metadata", Block("{}", metadata, 1)),
      Member("skipped", Block("[]", skipped, 1))};
  if (file.tensors.format().holds.typed_metadata) {
    std::vector<std::string> types;
    for (const auto& [key, value] : file.tensors.typed_metadata().items) {
      types.push_back(Member(key, String(value.TypeString())));
    }
    members.push_back(Member("metadata_types", Block("{}", types, 1)));
  }
  if (file.model) {
    members.push_back(Member("model", Describe(*file.model)));
  }
  return Block("{}", members, 0) + "\n";
}

}  // namespace strida::cli
