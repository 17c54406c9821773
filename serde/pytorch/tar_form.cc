#include "strida/serde/pytorch/tar_form.h"

#include <charconv>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "strida/serde/bytes/text.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/status_macros.h"

namespace strida::internal {
namespace {

using Kind = PickleNode::Kind;

constexpr uint64_t kBlock = 512;

// The number that `text` starts with, or one that no size can be.
uint64_t LeadingNumber(std::string_view text, int base) {
  text = absl::StripLeadingAsciiWhitespace(text);
  uint64_t number = UINT64_MAX;
  std::from_chars(text.data(), text.data() + text.size(), number, base);
  return number;
}

absl::StatusOr<Input> FindMember(const Input& tar, std::string_view name) {
  std::string_view extended;  // The pax header of the next member.
  for (uint64_t position = 0;;) {
    STRIDA_ASSIGN_OR_RETURN(const Input block, tar.Slice(position, kBlock));
    const std::string_view header = block.bytes();
    const std::string_view path = header.substr(0, header.find('\0'));
    if (path.empty()) {
      return Invalid("the tar archive has no member ", Quoted(name),
                     ", so torch.save did not write it");
    }
    // From 8 GiB, only the pax header has the size.
    constexpr std::string_view kSize = " size=";
    const size_t field = extended.find(kSize);
    const uint64_t size =
        field == std::string_view::npos
            ? LeadingNumber(header.substr(124, 12), 8)
            : LeadingNumber(extended.substr(field + kSize.size()), 10);
    STRIDA_ASSIGN_OR_RETURN(Input data, tar.Slice(position + kBlock, size));
    const bool is_extension = header[156] == 'x';
    if (!is_extension && path == name) return data;
    extended = is_extension ? data.bytes() : "";
    position += kBlock + ((size + kBlock - 1) / kBlock * kBlock);
  }
}

// A storage, or a part of one.
struct Source {
  std::shared_ptr<TorchStorage> storage;
  DType dtype;
  std::string device;
  int64_t offset = 0;
};
using Sources = absl::flat_hash_map<int64_t, Source>;

absl::StatusOr<int64_t> ReadCount(TorchStream& stream) {
  STRIDA_ASSIGN_OR_RETURN(const auto count, stream.NextPickle());
  if (count->root->kind != Kind::kInt) return Invalid("it has no count");
  return count->root->integer;
}

// Whether `record` is `size` values, of which the first is a key.
bool IsRecord(const PickleNode& record, size_t size) {
  return record.items.size() == size && record.items[0]->kind == Kind::kInt;
}

absl::StatusOr<Source> FindSource(const Sources& sources,
                                  const PickleNode& key) {
  const auto found = sources.find(key.integer);
  if (key.kind == Kind::kInt && found != sources.end()) return found->second;
  return Invalid("storage ", key.integer, " is missing");
}

// A count; that many of (key, device, class) and the data; and a list of views,
// each (key, storage's key, offset, size).
absl::Status ReadStorages(TorchStream stream, Sources& sources,
                          TorchObject& object) {
  STRIDA_ASSIGN_OR_RETURN(const int64_t count, ReadCount(stream));
  for (int64_t i = 0; i < count; ++i) {
    STRIDA_ASSIGN_OR_RETURN(const auto record, stream.NextPickle());
    if (!IsRecord(*record->root, 3)) return Invalid("a storage is malformed");
    const std::vector<const PickleNode*>& fields = record->root->items;
    const std::string key = absl::StrCat(fields[0]->integer);
    const TorchStorageType type = ParseStorageType(*fields[2]);
    STRIDA_ASSIGN_OR_RETURN(object.storages[key],
                            stream.NextStorage(key, type));
    if (!type.dtype) continue;
    sources[fields[0]->integer] = {object.storages[key], *type.dtype,
                                   std::string(fields[1]->text.substr(0, 256))};
  }
  STRIDA_ASSIGN_OR_RETURN(const auto views, stream.NextPickle());
  for (const PickleNode* view : views->root->items) {
    if (!IsRecord(*view, 4)) return Invalid("a storage's view is malformed");
    STRIDA_ASSIGN_OR_RETURN(Source part, FindSource(sources, *view->items[1]));
    if (__builtin_add_overflow(part.offset, view->items[2]->integer,
                               &part.offset)) {
      return Invalid("a storage's view has an offset that is not a size");
    }
    sources[view->items[0]->integer] = std::move(part);
  }
  return absl::OkStatus();
}

// The rank, the size, the strides and the offset.
absl::StatusOr<Layout> ReadLayout(TorchStream& stream) {
  STRIDA_ASSIGN_OR_RETURN(const int64_t padded_rank, stream.NextInteger());
  // Only half of that field was ever set.
  const auto rank = static_cast<uint32_t>(padded_rank);
  if (rank > kMaxRank) return Invalid("a tensor has ", rank, " axes");
  Dims size(rank);
  Dims strides(rank);
  for (Dims* dims : {&size, &strides}) {
    for (int64_t& dim : *dims) {
      STRIDA_ASSIGN_OR_RETURN(dim, stream.NextInteger());
    }
  }
  STRIDA_ASSIGN_OR_RETURN(const int64_t offset, stream.NextInteger());
  return Layout{std::move(size), std::move(strides), offset};
}

// A count, and that many of (key, storage's key, class) and a layout.
absl::Status ReadTensors(TorchStream stream, const Sources& sources,
                         TorchObject& object) {
  STRIDA_ASSIGN_OR_RETURN(const int64_t count, ReadCount(stream));
  for (int64_t i = 0; i < count; ++i) {
    STRIDA_ASSIGN_OR_RETURN(const auto record, stream.NextPickle());
    if (!IsRecord(*record->root, 3)) return Invalid("a tensor is malformed");
    const std::vector<const PickleNode*>& fields = record->root->items;
    STRIDA_ASSIGN_OR_RETURN(Source source, FindSource(sources, *fields[1]));
    STRIDA_ASSIGN_OR_RETURN(Layout layout, ReadLayout(stream));
    TorchView view = {.storage = source.storage, .dtype = source.dtype};
    STRIDA_RETURN_IF_ERROR(view.Place(std::move(layout), source.offset));
    object.outer_tensors[absl::StrCat(fields[0]->integer)] = {
        std::move(view), std::move(source.device)};
  }
  return absl::OkStatus();
}

}  // namespace

bool IsTar(const Input& input) {
  return input.size() >= kBlock && input.bytes().substr(257, 5) == "ustar";
}

absl::StatusOr<TorchObject> OpenTarForm(const Input& input) {
  TorchObject object;
  STRIDA_ASSIGN_OR_RETURN(object.bytes, FindMember(input, "pickle"));
  STRIDA_ASSIGN_OR_RETURN(const Input storages, FindMember(input, "storages"));
  STRIDA_ASSIGN_OR_RETURN(const Input tensors, FindMember(input, "tensors"));
  Sources sources;
  STRIDA_RETURN_IF_ERROR(
      Annotate("member 'storages'",
               ReadStorages(TorchStream(storages), sources, object)));
  STRIDA_RETURN_IF_ERROR(Annotate(
      "member 'tensors'", ReadTensors(TorchStream(tensors), sources, object)));
  STRIDA_ASSIGN_OR_RETURN(object.pickle,
                          TorchStream(object.bytes).NextPickle());
  return object;
}

}  // namespace strida::internal
