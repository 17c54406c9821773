#include <algorithm>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/base/no_destructor.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "strida/serde/bytes/raw_data.h"
#include "strida/serde/bytes/text.h"
#include "strida/serde/io/paths.h"
#include "strida/serde/safetensors/header.h"
#include "strida/serde/safetensors/safetensors.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/status_macros.h"

namespace strida {
namespace {

using internal::Invalid;
using internal::Quoted;

// Later shards are only mapped, as a process may open only so many files.
constexpr size_t kMaxOpenShards = 32;

struct ShardedReader final : TensorReader {
  absl::StatusOr<Tensor<>> Load(size_t i, const Device& device) const override {
    return places[i].shard->Load(places[i].index, device);
  }
  absl::StatusOr<TensorView<>> Map(size_t i,
                                   const Device& device) const override {
    return places[i].shard->Map(places[i].index, device);
  }
  absl::StatusOr<SparseTensor> LoadSparse(size_t i,
                                          const Device& device) const override {
    return places[i].shard->LoadSparse(places[i].index, device);
  }
  absl::StatusOr<std::vector<std::string>> LoadStrings(
      size_t i) const override {
    return places[i].shard->LoadStrings(places[i].index);
  }

  struct Place {
    std::shared_ptr<const TensorReader> shard;
    size_t index;
  };
  std::vector<Place> places;
};

Match Sniff(const Input& input) {
  const std::string_view start = input.bytes().substr(0, 4096);
  // Only a byte order mark and white space may come before the brace.
  const size_t brace = start.find_first_not_of("\xEF\xBB\xBF \t\r\n");
  return brace != std::string::npos && start[brace] == '{' &&
                 absl::StrContains(start, R"("weight_map")")
             ? Match::kYes
             : Match::kNo;
}

// `opened` has the real paths of the shards so far. Each name of one file would
// list all of it again.
absl::StatusOr<OpenedFile> OpenShard(const Input& index, std::string_view name,
                                     std::set<std::string>& opened,
                                     ReadOptions options) {
  options.format.clear();
  std::erase(options.formats, &SafetensorsIndexFormat());
  options.formats.push_back(&SafetensorsFormat());
  STRIDA_ASSIGN_OR_RETURN(Input input, index.OpenSibling(name));
  if (!opened.insert(internal::Resolve(input.path())).second) {
    return Invalid("the index also has another name for this file");
  }
  if (opened.size() > kMaxOpenShards) input = input.Closed();
  STRIDA_ASSIGN_OR_RETURN(const Format* format,
                          FormatForReading(input, options));
  return format->open(input, options);
}

// Takes the tensors `names` from a shard, which is used up.
absl::Status AddShard(OpenedFile& shard, std::string_view shard_name,
                      absl::flat_hash_set<std::string_view> names,
                      FileContents& contents, ShardedReader& reader) {
  const std::shared_ptr<const TensorReader> source = std::move(shard.reader);
  for (size_t i = 0; i < shard.contents.entries.size(); ++i) {
    Entry& entry = shard.contents.entries[i];
    if (names.erase(entry.name) == 0) {
      contents.skipped.push_back(
          {.name = entry.name,
           .description = absl::StrCat("tensor in ", Quoted(shard_name),
                                       " that the index omits"),
           .is_tensor_data = true});
      continue;
    }
    contents.entries.push_back(std::move(entry));
    reader.places.push_back({source, i});
  }
  if (!names.empty()) {
    return Invalid("the index puts ", Quoted(std::ranges::min(names)),
                   " here, but it is missing");
  }
  contents.has_program |= shard.contents.has_program;
  contents.is_flattened |= shard.contents.is_flattened;
  for (const auto& [key, value] : shard.contents.metadata) {
    if (contents.metadata.emplace(key, value).first->second == value) continue;
    contents.skipped.push_back({.name = key,
                                .description = absl::StrCat(
                                    "a later shard's metadata ", Quoted(value)),
                                .fingerprint = absl::StrCat("shard ", value)});
  }
  for (SkippedValue& value : shard.contents.skipped) {
    contents.skipped.push_back(std::move(value));
  }
  return absl::OkStatus();
}

absl::StatusOr<OpenedFile> Open(const Input& input,
                                const ReadOptions& options) {
  STRIDA_ASSIGN_OR_RETURN(internal::ShardIndex index,
                          internal::ParseShardIndex(input.bytes()));
  std::map<std::string_view, absl::flat_hash_set<std::string_view>> shards;
  for (const auto& [name, shard] : index.weights) shards[shard].insert(name);
  FileContents contents = {.skipped = std::move(index.skipped)};
  auto reader = std::make_unique<ShardedReader>();
  std::set<std::string> opened;
  for (auto& [name, tensors] : shards) {
    const std::string where = absl::StrCat("shard ", Quoted(name));
    absl::StatusOr<OpenedFile> shard = OpenShard(input, name, opened, options);
    if (!shard.ok()) return internal::Annotate(where, shard.status());
    STRIDA_RETURN_IF_ERROR(internal::Annotate(
        where, AddShard(*shard, name, std::move(tensors), contents, *reader)));
  }
  std::vector<std::string> paths;
  paths.reserve(shards.size());
  for (const auto& [name, tensors] : shards) {
    paths.push_back(absl::StrCat(internal::Folder(input.path()), name));
  }
  return OpenedFile{std::move(contents), std::move(reader), std::move(paths)};
}

// "model" for "dir/model.safetensors.index.json".
std::string_view ShardPrefix(std::string_view path) {
  std::string_view name = internal::BaseName(path);
  for (const std::string_view suffix : {".json", ".index", ".safetensors"}) {
    if (absl::EndsWithIgnoreCase(name, suffix))
      name.remove_suffix(suffix.size());
  }
  return name;
}

// What follows that prefix.
std::string ShardSuffix(size_t number, size_t count) {
  return absl::StrCat("-", absl::Dec(number, absl::kZeroPad5), "-of-",
                      absl::Dec(count, absl::kZeroPad5), ".safetensors");
}

bool IsShardName(std::string_view prefix, std::string_view name) {
  if (!absl::ConsumePrefix(&name, prefix)) return false;
  const std::vector<std::string_view> parts =
      absl::StrSplit(name, absl::ByAnyChar("-."));
  size_t number = 0;
  size_t count = 0;
  return parts.size() == 5 && absl::SimpleAtoi(parts[1], &number) &&
         absl::SimpleAtoi(parts[3], &count) &&
         name == ShardSuffix(number, count);
}

std::vector<std::string> ListShards(const Input& index) {
  if (Sniff(index) == Match::kNo) return {};
  const auto parsed = internal::ParseShardIndex(index.bytes());
  if (!parsed.ok()) return {};
  std::set<std::string> shards;
  for (const auto& [name, shard] : parsed->weights) shards.insert(shard);
  return {shards.begin(), shards.end()};
}

absl::Status Write(const FileContents& contents, const TensorSource& source,
                   const WriteOptions& options, Output& output) {
  std::vector<std::vector<size_t>> shards;
  int64_t total_size = 0;
  int64_t shard_size = 0;
  for (size_t i = 0; i < contents.entries.size(); ++i) {
    const Entry& entry = contents.entries[i];
    const int64_t size =
        internal::PackedSize(entry.dtype, entry.shape.num_elements());
    if (shards.empty() || size > options.max_shard_bytes - shard_size) {
      shards.emplace_back();
      shard_size = 0;
    }
    shards.back().push_back(i);
    shard_size += size;
    total_size += size;
  }
  // The headers come first, so that a dtype is refused before any data is read.
  std::vector<std::string> headers;
  for (std::vector<size_t>& shard : shards) {
    STRIDA_ASSIGN_OR_RETURN(
        headers.emplace_back(),
        internal::FormatSafetensorsHeader(contents, absl::MakeSpan(shard)));
  }
  const std::string prefix(ShardPrefix(output.path()));
  output.TrackOldSiblings({.is_own_name =
                               [prefix](std::string_view name) {
                                 return IsShardName(prefix, name);
                               },
                           .list = ListShards},
                          options.old_files);
  internal::WeightMap weights;
  for (size_t i = 0; i < shards.size(); ++i) {
    std::string name = prefix + ShardSuffix(i + 1, shards.size());
    STRIDA_ASSIGN_OR_RETURN(Output * file, output.AddSibling(name));
    STRIDA_RETURN_IF_ERROR(file->Write(headers[i]));
    for (const size_t index : shards[i]) {
      STRIDA_ASSIGN_OR_RETURN(const TensorView<> tensor, source.dense(index));
      STRIDA_RETURN_IF_ERROR(internal::WriteRaw(tensor, *file));
      weights.emplace_back(contents.entries[index].name, name);
    }
  }
  return output.Write(
      internal::FormatShardIndex(std::move(weights), total_size));
}

}  // namespace

const Format& SafetensorsIndexFormat() {
  static const absl::NoDestructor<Format> kFormat(Format{
      .name = "safetensors-index",
      .extensions = {".safetensors.index.json", ".index.json"},
      .sniff = Sniff,
      .open = Open,
      .write = Write,
      .holds = SafetensorsFormat().holds,
  });
  return *kFormat;
}

}  // namespace strida
