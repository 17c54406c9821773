#include "strida/serde/pytorch/archive.h"

#include <algorithm>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "strida/serde/little_endian.h"
#include "strida/serde/pytorch/torch_types.h"
#include "strida/serde/text.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/status_macros.h"

namespace strida::internal {
namespace {

using Kind = PickleNode::Kind;

constexpr uint64_t kMaxPickleSize = uint64_t{1} << 30;

bool IsLegacy(std::string_view bytes) {
  constexpr std::string_view kMagic =
      "\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19";
  return bytes.starts_with('\x80') &&
         absl::StrContains(bytes.substr(0, 32), kMagic);
}

absl::StatusOr<std::vector<TorchObject>> OpenLegacy(const Input& input) {
  uint64_t position = 0;
  const auto next = [&] {
    auto pickle = ParsePickle(input.bytes().substr(position, kMaxPickleSize));
    if (pickle.ok()) position += (*pickle)->size;
    return pickle;
  };
  // The magic number, the version, and facts about the machine.
  for (int i = 0; i < 3; ++i) STRIDA_RETURN_IF_ERROR(next().status());
  std::vector<TorchObject> objects(1);
  TorchObject& object = objects[0];
  object.bytes = input;
  STRIDA_ASSIGN_OR_RETURN(object.pickle, next());
  STRIDA_ASSIGN_OR_RETURN(const std::unique_ptr<Pickle> keys, next());

  // A storage's size is in elements, whose type only the object tells.
  absl::flat_hash_map<std::string_view, DType> types;
  for (const PickleNode& node : object.pickle->nodes) {
    if (node.kind != Kind::kPersistent) continue;
    if (const auto id = ParseStorageId(node); id.ok()) {
      types.emplace(id->key, id->dtype);
    }
  }
  for (const PickleNode* key : keys->root->items) {
    const auto type = types.find(key->text);
    if (type == types.end()) {
      return Invalid("storage ", Quoted(key->text), " has no known type");
    }
    STRIDA_ASSIGN_OR_RETURN(const Input field, input.Slice(position, 8));
    const uint64_t count = ReadLittleEndian(field.bytes());
    const uint64_t size =
        std::min<uint64_t>(count, input.size()) * SizeOf(type->second);
    absl::StatusOr<Input> data = input.Slice(position + 8, size);
    if (!data.ok()) {
      return Invalid("truncated: storage ", Quoted(key->text), " has ", count,
                     " elements, which pass the end of the file");
    }
    object.storages[key->text] = {.stored = *std::move(data), .size = size};
    position += 8 + size;
  }
  return objects;
}

// Reads `stem`.pkl and takes the storages in `stem`/.
absl::StatusOr<TorchObject> ReadObject(const ZipMember& pickle,
                                       const std::vector<ZipMember>& members) {
  if (pickle.size > kMaxPickleSize) {
    return Invalid("the pickle has ", pickle.size, " bytes, over the limit of ",
                   kMaxPickleSize);
  }
  TorchObject object;
  STRIDA_ASSIGN_OR_RETURN(object.bytes, ZipContent(pickle));
  STRIDA_ASSIGN_OR_RETURN(object.pickle, ParsePickle(object.bytes.bytes()));
  const std::string folder =
      pickle.name.substr(0, pickle.name.size() - 4) + "/";
  for (const ZipMember& member : members) {
    if (member.name.starts_with(folder)) {
      object.storages.emplace(member.name.substr(folder.size()), member);
    }
  }
  return object;
}

// What follows the archive's one folder, whose name varies.
std::string_view InFolder(std::string_view name) {
  return name.substr(name.find('/') + 1);
}

absl::StatusOr<std::vector<TorchObject>> OpenZip(const Input& input,
                                                 const ReadOptions& options) {
  STRIDA_ASSIGN_OR_RETURN(const std::vector<ZipMember> members,
                          ListZip(input, options.max_decompressed_bytes));
  const auto find = [&](std::string_view name) -> const ZipMember* {
    for (const ZipMember& member : members) {
      if (InFolder(member.name) == name) return &member;
    }
    return nullptr;
  };
  const ZipMember* data = find("data.pkl");
  const ZipMember* constants = find("constants.pkl");
  if (data == nullptr) {
    return Invalid("the zip archive has no data.pkl, so torch.save did not ",
                   "write it");
  }
  std::string order = "little";
  if (const ZipMember* member = find("byteorder")) {
    STRIDA_ASSIGN_OR_RETURN(order, ZipStream(*member).ReadString(
                                       std::min<uint64_t>(member->size, 16)));
  }
  if (order != "little" && order != "big") {
    return Invalid("the byte order is ", Quoted(order));
  }
  std::vector<TorchObject> objects;
  for (const ZipMember* pickle : {data, constants}) {
    if (pickle == nullptr) continue;
    STRIDA_ASSIGN_OR_RETURN(TorchObject object, ReadObject(*pickle, members));
    if (pickle == constants && object.pickle->root->items.empty()) continue;
    object.name = pickle == constants ? "CONSTANTS" : "";
    object.is_big_endian = order == "big";
    object.is_script = constants != nullptr;
    objects.push_back(std::move(object));
  }
  return objects;
}

}  // namespace

absl::StatusOr<TorchStorageId> ParseStorageId(const PickleNode& node) {
  if (node.kind != Kind::kPersistent) return Invalid("it has no storage");
  // ("storage", class, key, device, size[, view])
  const std::vector<const PickleNode*>& fields = node.first->items;
  if (fields.size() < 5 || fields[0]->text != "storage" ||
      fields[1]->kind != Kind::kGlobal || fields[2]->kind != Kind::kString ||
      fields[3]->kind != Kind::kString || fields[2]->text.size() > 256 ||
      fields[3]->text.size() > 256) {
    return Invalid("its storage's id is malformed");
  }
  TorchStorageId id = {.key = fields[2]->text, .device = fields[3]->text};
  const std::string_view type_name = fields[1]->first->text;
  const TorchType* type = FindTorchType(&TorchType::storage, type_name);
  if (type != nullptr && !type_name.empty()) {
    id.dtype = type->dtype;
  } else if (!type_name.ends_with("UntypedStorage")) {
    return Invalid("its storage has the unknown type ", Quoted(type_name));
  }
  // A view is (key, offset, size).
  if (fields.size() > 5 && fields[5]->items.size() == 3) {
    id.offset = fields[5]->items[1]->integer;
  }
  return id;
}

Match SniffTorchArchive(const Input& input) {
  if (IsLegacy(input.bytes())) return Match::kYes;
  const auto first = FirstZipName(input);
  if (!first || first->ends_with(".npy")) return Match::kNo;
  const std::string_view name = InFolder(*first);
  // An archive that was unpacked and zipped again may start with anything.
  const std::string_view directory = input.bytes().substr(
      input.size() - std::min<size_t>(input.size(), 1 << 16));
  return name == "data.pkl" || name.starts_with("data/") ||
                 absl::StrContains(directory, "/data.pkl")
             ? Match::kYes
             : Match::kMaybe;
}

absl::StatusOr<std::vector<TorchObject>> OpenTorchArchive(
    const Input& input, const ReadOptions& options) {
  if (IsLegacy(input.bytes())) return OpenLegacy(input);
  if (FirstZipName(input)) return OpenZip(input, options);
  return Invalid("torch.save did not write this: it is neither a zip archive ",
                 "nor in the format of PyTorch 1.5 and before");
}

}  // namespace strida::internal
