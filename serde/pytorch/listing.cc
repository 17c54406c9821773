#include "strida/serde/pytorch/listing.h"

#include <cstddef>
#include <string>
#include <string_view>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "strida/serde/encoding/digest.h"
#include "strida/serde/pytorch/flatten.h"
#include "strida/tensor/core/status_macros.h"

namespace strida::internal {
namespace {

std::string& NameOf(TorchTensor& tensor) { return tensor.entry.name; }
std::string& NameOf(SkippedValue& value) { return value.name; }

// Drops a value that repeats the first of its name, and gives the others "#2",
// "#3" and so on. Returns whether there were such others.
template <typename Value>
bool MakeNamesUnique(std::vector<Value>& values) {
  struct Use {
    size_t first;
    int last_number = 1;
  };
  absl::flat_hash_map<std::string_view, Use> uses;
  uses.reserve(values.size());
  for (size_t i = 0; i < values.size(); ++i) {
    uses.try_emplace(NameOf(values[i]), Use{i});
  }
  if (uses.size() == values.size()) return false;
  bool has_renamed = false;
  std::vector<Value> unique;
  for (size_t i = 0; i < values.size(); ++i) {
    const std::string& name = NameOf(values[i]);
    Use& use = uses.find(name)->second;
    if (use.first != i && values[use.first] == values[i]) continue;
    std::string& new_name = NameOf(unique.emplace_back(values[i]));
    while (use.first != i && uses.contains(new_name)) {
      new_name = absl::StrCat(name, "#", ++use.last_number);
      has_renamed = true;
    }
  }
  values = std::move(unique);
  return has_renamed;
}

// Lists the storages that are values themselves, and then the others that no
// tensor uses.
void ListStorages(const TorchArchive& archive, TorchValues& values) {
  absl::flat_hash_set<const TorchStorage*> named;
  const auto list = [&](std::string name, const TorchStorage& storage) {
    const ZipMember& member = storage.member();
    const bool is_lost = !storage.has_views() && member.size > 0;
    values.skipped.push_back(
        {.name = std::move(name),
         .description = absl::StrCat("storage of ", member.size, " bytes",
                                     is_lost ? " that no tensor uses" : ""),
         .is_tensor_data = is_lost});
    named.insert(&storage);
  };
  for (const auto& [name, storage] : values.storages) list(name, *storage);
  for (const TorchObject& object : archive.objects) {
    for (const auto& [key, storage] : object.storages) {
      if (!storage->has_views() && storage->member().size > 0 &&
          !named.contains(storage.get())) {
        list(absl::StrCat(object.name.empty() ? "data" : "constants", "/", key),
             *storage);
      }
    }
  }
}

}  // namespace

absl::StatusOr<TorchListing> ListTorchArchive(const TorchArchive& archive) {
  TorchValues values;
  FileContents contents;
  for (const TorchObject& object : archive.objects) {
    contents.has_program |= object.is_script;
    STRIDA_RETURN_IF_ERROR(FlattenTorchObject(object, values));
  }
  const bool has_renamed = MakeNamesUnique(values.tensors);
  contents.is_flattened = values.is_flattened || has_renamed;
  contents.entries.reserve(values.tensors.size());
  for (const TorchTensor& tensor : values.tensors) {
    contents.entries.push_back(tensor.entry);
    for (const TorchView& view : tensor.views) view.storage->AddView();
  }
  ListStorages(archive, values);
  contents.skipped = std::move(values.skipped);
  contents.skipped.insert(contents.skipped.end(), archive.extra_files.begin(),
                          archive.extra_files.end());
  MakeNamesUnique(contents.skipped);
  if (contents.has_program ? !archive.code_digest.empty()
                           : !values.classes.empty()) {
    contents.program_fingerprint = Digest(archive.code_digest + values.classes);
  }
  return TorchListing{std::move(contents), std::move(values.tensors)};
}

}  // namespace strida::internal
