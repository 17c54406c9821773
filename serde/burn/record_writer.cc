// Writes tensors as the record of the module that their names describe.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "strida/serde/burn/param_id.h"
#include "strida/serde/burn/record.h"
#include "strida/serde/bytes/text.h"
#include "strida/serde/repr/data_serialize.h"
#include "strida/serde/repr/stored.h"
#include "strida/serde/repr/tensor_data.h"
#include "strida/serde/writer.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/status_macros.h"

namespace strida::internal {
namespace {

using serde::Encoder;

constexpr std::string_view kFormatName = "burn-mpk";
constexpr BurnVersion kLastWithRecords = {0, 21};
constexpr BurnVersion kFirstWithPhantom = {0, 12};
// The envelope, a parameter, its tensor, and that one's shape take the rest.
constexpr size_t kMaxNameParts = serde::kMaxNesting - 4;

struct Precision {
  DType dtype;
  std::string_view real;
  std::string_view integer;
  std::string_view settings;
};
constexpr Precision kPrecisions[] = {
    {DType::kF32, "f32", "i32", "FullPrecisionSettings"},
    {DType::kF16, "half::binary16::f16", "i16", "HalfPrecisionSettings"},
    {DType::kF64, "f64", "i64", "DoublePrecisionSettings"},
};

// A module, a list or a parameter.
struct Node {
  std::string_view key;
  std::optional<size_t> entry;
  std::vector<size_t> children;  // In the order of their first tensors.
};

// The root comes first.
absl::StatusOr<std::vector<Node>> BuildTree(const std::vector<Entry>& entries) {
  std::vector<Node> nodes(1);
  absl::flat_hash_map<std::pair<size_t, std::string_view>, size_t> edges;
  for (size_t i = 0; i < entries.size(); ++i) {
    const std::string& name = entries[i].name;
    const std::vector<std::string_view> keys = absl::StrSplit(name, '.');
    if (keys.size() > kMaxNameParts || name.size() + 6 > kMaxRecordName) {
      return Invalid("the name ", Quoted(name), " is too long for a record");
    }
    size_t at = 0;
    for (const std::string_view key : keys) {
      if (key.empty())
        return Invalid("the name ", Quoted(name), " has an empty part");
      if (nodes[at].entry) break;
      const auto [edge, is_new] = edges.try_emplace({at, key}, nodes.size());
      if (is_new) {
        nodes[at].children.push_back(nodes.size());
        nodes.push_back({.key = key});
      }
      at = edge->second;
    }
    if (nodes[at].entry || !nodes[at].children.empty()) {
      return Invalid("the name ", Quoted(name), " clashes with another: in a ",
                     "record, ", Quoted(nodes[at].key),
                     " cannot be both a tensor and a module");
    }
    nodes[at].entry = i;
  }
  return nodes;
}

class RecordWriter {
 public:
  RecordWriter(const std::vector<Entry>& entries,
               const std::vector<Node>& nodes, const TensorSource& source,
               BurnVersion version, Encoder& encoder)
      : entries_(entries),
        nodes_(nodes),
        source_(source),
        version_(version),
        encoder_(encoder) {}

  void WriteRecord(const Precision& precision) {
    const std::string format =
        absl::StrCat("burn_core::record::file::NamedMpkFileRecorder<",
                     "burn_core::record::settings::", precision.settings, ">");
    const std::string release =
        absl::StrCat(version_.major, ".", version_.minor, ".0");
    const std::string_view metadata[] = {precision.real, precision.integer,
                                         format, release, precision.settings};
    const bool has_phantom = version_ >= kFirstWithPhantom;
    encoder_.BeginStruct(has_phantom ? 3 : 2);
    encoder_.Field("metadata");
    encoder_.BeginStruct(std::size(metadata));
    for (size_t i = 0; i < std::size(metadata); ++i) {
      encoder_.Field(kRecordMetadataFields[i]);
      encoder_.String(metadata[i]);
    }
    encoder_.EndStruct();
    encoder_.Field("item");
    WriteNode(nodes_[0]);
    if (has_phantom) {
      encoder_.Field("_b");
      encoder_.UnitStruct();
    }
    encoder_.EndStruct();
  }

 private:
  void WriteNode(const Node& node) {
    if (!encoder_.ok()) return;
    if (node.entry) return WriteParameter(*node.entry);
    if (const std::vector<const Node*> items = AsList(node); !items.empty()) {
      return WriteList(items);
    }
    const std::vector<Constant> constants = ConstantsOf(node);
    encoder_.BeginStruct(node.children.size() + constants.size());
    for (const size_t child : node.children) {
      encoder_.Field(nodes_[child].key);
      WriteNode(nodes_[child]);
    }
    for (const auto& [name, size] : constants) {
      encoder_.Field(name);
      WriteList(std::vector<const Node*>(size));
    }
    encoder_.EndStruct();
  }

  void WriteList(const std::vector<const Node*>& items) {
    encoder_.BeginSequence(items.size());
    for (const Node* item : items) {
      encoder_.Item();
      item != nullptr ? WriteNode(*item) : encoder_.None();
    }
    encoder_.EndSequence();
  }

  // The children by position, if their keys are positions. A gap is a layer
  // without tensors, such as the activation in an nn.Sequential.
  std::vector<const Node*> AsList(const Node& node) const {
    const size_t limit = 64 * node.children.size();
    std::vector<const Node*> items;
    for (const size_t child : node.children) {
      const std::string_view key = nodes_[child].key;
      size_t index = 0;
      if (!absl::SimpleAtoi(key, &index) || absl::StrCat(index) != key ||
          index >= limit) {
        return {};
      }
      items.resize(std::max(items.size(), index + 1));
      items[index] = &nodes_[child];
    }
    return items;
  }

  // burn does without a constant that is missing from a record, unless it is an
  // array, and ignores fields that a module lacks. So whatever may be a
  // convolution gets the arrays of all convolutions, which hold no values.
  using Constant = std::pair<std::string_view, size_t>;
  std::vector<Constant> ConstantsOf(const Node& node) const {
    std::vector<Constant> constants;
    for (const size_t child : node.children) {
      const auto& [key, entry, children] = nodes_[child];
      const size_t rank = entry ? entries_[*entry].shape.dims().size() : 0;
      if (key != "weight" || rank < 3 || rank > 5) continue;
      constants.emplace_back("channels", 2);
      if (rank == 3) break;
      for (const char* name :
           {"stride", "kernel_size", "dilation", "padding", "padding_out"}) {
        constants.emplace_back(name, rank - 2);
      }
    }
    for (const size_t child : node.children) {
      std::erase_if(constants, [&](const Constant& constant) {
        return constant.first == nodes_[child].key;
      });
    }
    return constants;
  }

  void WriteParameter(size_t index) {
    const Entry& entry = entries_[index];
    const std::string& id = entry.attributes.id;
    const TensorData data = {
        {},
        Extents(entry.shape),
        ToBurnDType(entry.dtype).value_or(BurnDType::kQFloat)};
    encoder_.BeginStruct(2);
    encoder_.Field("id");
    encoder_.String(IsParamId(id) ? id
                                  : FormatParamId(ParamIdForName(entry.name)));
    encoder_.Field("param");
    encoder_.Fail(
        WithSourceBytes(source_, index, [&](absl::Span<const std::byte> bytes) {
          if (version_ >= kFirstWithTensorData) {
            EncodeFields(encoder_, data, bytes, version_);
          } else {
            EncodeDataSerialize(encoder_, entry.dtype, bytes, data.shape);
          }
          return absl::OkStatus();
        }));
    encoder_.EndStruct();
  }

  const std::vector<Entry>& entries_;
  const std::vector<Node>& nodes_;
  const TensorSource& source_;
  BurnVersion version_;
  Encoder& encoder_;
};

// That of the first float tensor.
const Precision& PrecisionOf(const std::vector<Entry>& entries) {
  for (const Entry& entry : entries) {
    for (const Precision& precision : kPrecisions) {
      if (precision.dtype == entry.dtype) return precision;
    }
  }
  return kPrecisions[0];
}

absl::Status CheckFits(const Entry& entry, BurnVersion version,
                       const Precision& precision) {
  STRIDA_RETURN_IF_ERROR(BurnDTypeOf(entry, version, kFormatName).status());
  if (version >= kFirstWithTensorData) {
    if (entry.num_bytes() <= UINT32_MAX) return absl::OkStatus();
    return Invalid("tensor ", Quoted(entry.name), ": MessagePack cannot hold ",
                   "4 GiB in one tensor; burnpack (.bpk) can");
  }
  // Integers beside f16 could not be told from it.
  if (entry.dtype == precision.dtype || entry.dtype == DType::kBool ||
      (DTypeName(entry.dtype) == precision.integer &&
       precision.dtype != DType::kF16)) {
    return absl::OkStatus();
  }
  return Invalid("tensor ", Quoted(entry.name),
                 ": before burn 0.14, a record of ", precision.dtype,
                 " cannot hold ", entry.TypeString());
}

}  // namespace

absl::Status WriteMpkRecord(const FileContents& contents,
                            const TensorSource& source,
                            const WriteOptions& options, Output& output) {
  STRIDA_ASSIGN_OR_RETURN(const std::optional<BurnVersion> release,
                          OptionalBurnVersion(options.burn_version));
  const BurnVersion version = release.value_or(kLastWithRecords);
  const Precision& precision = PrecisionOf(contents.entries);
  for (const Entry& entry : contents.entries) {
    STRIDA_RETURN_IF_ERROR(CheckFits(entry, version, precision));
  }
  STRIDA_ASSIGN_OR_RETURN(const std::vector<Node> nodes,
                          BuildTree(contents.entries));
  return EncodeInto(output, serde::kMsgpackNamed, [&](Encoder& encoder) {
    RecordWriter(contents.entries, nodes, source, version, encoder)
        .WriteRecord(precision);
  });
}

}  // namespace strida::internal
