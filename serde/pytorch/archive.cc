#include "strida/serde/pytorch/archive.h"

#include <algorithm>
#include <map>
#include <memory>
#include <string_view>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "strida/serde/bytes/text.h"
#include "strida/serde/encoding/digest.h"
#include "strida/serde/pytorch/tar_form.h"
#include "strida/serde/zip/zip_reader.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/status_macros.h"

namespace strida::internal {
namespace {

using Kind = PickleNode::Kind;

bool IsLegacy(std::string_view bytes) {
  constexpr std::string_view kMagic =
      "\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19";
  return bytes.starts_with('\x80') &&
         absl::StrContains(bytes.substr(0, 32), kMagic);
}

absl::StatusOr<TorchObject> OpenLegacy(const Input& input) {
  TorchStream stream(input);
  // The magic number, the version, and facts about the machine.
  for (int i = 0; i < 3; ++i)
    STRIDA_RETURN_IF_ERROR(stream.NextPickle().status());
  TorchObject object;
  object.bytes = input;
  STRIDA_ASSIGN_OR_RETURN(object.pickle, stream.NextPickle());
  STRIDA_ASSIGN_OR_RETURN(const auto keys, stream.NextPickle());

  // A storage's size is in elements, whose type only the object tells.
  absl::flat_hash_map<std::string_view, TorchStorageType> types;
  for (const PickleNode& node : object.pickle->nodes) {
    if (node.kind != Kind::kPersistent) continue;
    if (const auto id = ParseStorageId(node); id.ok()) {
      types.emplace(id->key, id->type);
    }
  }
  for (const PickleNode* key : keys->root->items) {
    STRIDA_ASSIGN_OR_RETURN(object.storages[std::string(key->text)],
                            stream.NextStorage(key->text, types[key->text]));
  }
  return object;
}

// Reads `stem`.pkl and takes the storages in `stem`/.
absl::StatusOr<TorchObject> ReadObject(const ZipMember& pickle,
                                       const std::vector<ZipMember>& members) {
  if (pickle.size > kMaxPickleSize) {
    return Invalid("the pickle has ", pickle.size, " bytes, over the limit of ",
                   kMaxPickleSize);
  }
  TorchObject object;
  const absl::StatusOr<Input> bytes = ZipContent(pickle);
  if (!bytes.ok()) return Annotate("the pickle", bytes.status());
  object.bytes = *bytes;
  STRIDA_ASSIGN_OR_RETURN(object.pickle, ParsePickle(object.bytes.bytes()));
  const std::string folder =
      pickle.name.substr(0, pickle.name.size() - 4) + "/";
  for (const ZipMember& member : members) {
    if (!member.name.starts_with(folder)) continue;
    // Zipping an archive again may add hidden files, such as .DS_Store.
    const std::string key = member.name.substr(folder.size());
    if (key.starts_with('.')) continue;
    object.storages.emplace(key, std::make_shared<TorchStorage>(member));
  }
  return object;
}

// What follows the archive's one folder, whose name varies.
std::string_view InFolder(std::string_view name) {
  return name.substr(name.find('/') + 1);
}

// Digests TorchScript's code, without the records of where its source was, and
// lists the files that its author added.
void ReadScriptFiles(const std::vector<ZipMember>& members,
                     TorchArchive& archive) {
  std::map<std::string_view, std::string> code;
  for (const ZipMember& member : members) {
    const std::string_view name = InFolder(member.name);
    if (name.starts_with("code/") && name.ends_with(".py")) {
      code[name] = ZipFingerprint(member);
    } else if (name.starts_with("extra/")) {
      archive.extra_files.push_back(
          {std::string(name), absl::StrCat("file of ", member.size, " bytes"),
           ZipFingerprint(member)});
    }
  }
  std::string digests;
  for (const auto& [name, digest] : code) {
    if (digest.empty()) return;
    absl::StrAppend(&digests, Digest(name), digest);
  }
  archive.code_digest = Digest(digests);
}

absl::StatusOr<TorchArchive> OpenZip(const Input& input,
                                     const ReadOptions& options) {
  STRIDA_ASSIGN_OR_RETURN(std::vector<ZipMember> members,
                          ListZip(input, options.max_decompressed_bytes));
  // Told to compute no CRCs, torch.save writes zeros.
  for (ZipMember& member : members) {
    if (member.crc == 0 && !member.is_deflated) member.crc.reset();
  }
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
  TorchArchive archive;
  for (const ZipMember* pickle : {data, constants}) {
    if (pickle == nullptr) continue;
    STRIDA_ASSIGN_OR_RETURN(TorchObject object, ReadObject(*pickle, members));
    if (pickle == constants && object.pickle->root->items.empty()) continue;
    object.name = pickle == constants ? "CONSTANTS" : "";
    object.is_big_endian = order == "big";
    object.is_script = constants != nullptr;
    archive.objects.push_back(std::move(object));
  }
  if (constants != nullptr) ReadScriptFiles(members, archive);
  return archive;
}

}  // namespace

Match SniffTorchArchive(const Input& input) {
  if (IsLegacy(input.bytes())) return Match::kYes;
  const auto first = FirstZipName(input);
  if (!first && IsTar(input)) {
    const bool starts_so =
        absl::StrContains(input.bytes().substr(0, 2048), "sys_info");
    return starts_so ? Match::kYes : Match::kMaybe;
  }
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

absl::StatusOr<TorchArchive> OpenTorchArchive(const Input& input,
                                              const ReadOptions& options) {
  if (FirstZipName(input)) return OpenZip(input, options);
  const bool is_legacy = IsLegacy(input.bytes());
  if (!is_legacy && !IsTar(input)) {
    return Invalid(
        "torch.save did not write this: it is neither a zip archive ",
        "nor in a format of PyTorch 1.5 and before");
  }
  TorchArchive archive;
  STRIDA_ASSIGN_OR_RETURN(archive.objects.emplace_back(),
                          is_legacy ? OpenLegacy(input) : OpenTarForm(input));
  return archive;
}

}  // namespace strida::internal
