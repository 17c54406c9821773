#include "strida/serde/gguf/reader.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "absl/types/span.h"
#include "strida/serde/bytes/raw_data.h"
#include "strida/serde/bytes/text.h"
#include "strida/serde/gguf/blocks.h"
#include "strida/serde/gguf/ggml_type.h"
#include "strida/serde/gguf/header.h"
#include "strida/serde/gguf/part.h"
#include "strida/serde/io/paths.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/memory.h"

namespace strida::internal {
namespace {

// Later files are only mapped, as a process may open only so many.
constexpr int64_t kMaxOpenParts = 32;

class GgufReader final : public TensorReader {
 public:
  GgufReader(std::vector<Entry> entries, std::vector<Input> data)
      : entries_(std::move(entries)), data_(std::move(data)) {}

  absl::StatusOr<Tensor<>> Load(size_t index,
                                const Device& device) const override {
    const Entry& entry = entries_[index];
    if (entry.kind == EntryKind::kDense) {
      return LoadRaw(data_[index], entry.dtype, entry.shape, device);
    }
    return FillBytes(
        entry.shape, entry.dtype, device, [&](absl::Span<std::byte> out) {
          return DecodeBlocks(*GgmlTypeOf(entry), data_[index],
                              reinterpret_cast<float*>(out.data()));
        });
  }
  absl::StatusOr<TensorView<>> Map(size_t index,
                                   const Device& device) const override {
    const Entry& entry = entries_[index];
    if (entry.kind != EntryKind::kDense)
      return TensorReader::Map(index, device);
    return MapRaw(data_[index], entry.dtype, entry.shape, device);
  }
  absl::StatusOr<Input> MapBlocks(size_t index) const override {
    return data_[index];
  }

 private:
  std::vector<Entry> entries_;
  std::vector<Input> data_;
};

// A file's place among those of its model.
struct Place {
  std::string ToString() const {
    return absl::StrCat("part ", index + 1, " of ", count);
  }
  // How the file's name ends.
  std::string Suffix() const {
    return absl::StrCat("-", absl::Dec(index + 1, absl::kZeroPad5), "-of-",
                        absl::Dec(count, absl::kZeroPad5), ".gguf");
  }

  friend bool operator==(const Place&, const Place&) = default;

  int64_t index = 0;
  int64_t count = 1;
};

absl::StatusOr<Place> PlaceOf(const TypedMetadata& metadata) {
  if (metadata.Find(kSplitCountKey) == nullptr) return Place();
  STRIDA_ASSIGN_OR_RETURN(const int64_t count,
                          metadata.Get<int64_t>(kSplitCountKey));
  if (count <= 1) return Place();  // llama.cpp leaves 0 in a merged file.
  STRIDA_ASSIGN_OR_RETURN(const int64_t index,
                          metadata.Get<int64_t>(kSplitIndexKey));
  if (index < 0 || index >= count) {
    return Invalid(kSplitIndexKey, " is ", index, " of ", count, " files");
  }
  return Place{index, count};
}

void EraseSplitKeys(TypedMetadata& metadata) {
  std::erase_if(metadata.items, [](const auto& item) {
    return item.first == kSplitIndexKey || item.first == kSplitCountKey ||
           item.first == kSplitTensorsKey;
  });
}

// Joins the later files of a split model to its first.
class Joiner {
 public:
  Joiner(const Input& first, GgufPart& whole) : first_(first), whole_(whole) {
    EraseSplitKeys(whole.contents.typed_metadata);
    for (const auto& [key, value] : whole.contents.typed_metadata.items) {
      first_values_[key] = &value;
    }
  }

  absl::Status Add(const std::string& name, Place place) {
    STRIDA_ASSIGN_OR_RETURN(Input input, first_.OpenSibling(name));
    if (place.index >= kMaxOpenParts) input = input.Closed();
    STRIDA_ASSIGN_OR_RETURN(GgufPart part, OpenGgufPart(input));
    STRIDA_ASSIGN_OR_RETURN(const Place found,
                            PlaceOf(part.contents.typed_metadata));
    if (found != place) return Invalid("it says that it is ", found.ToString());
    if (whole_.data.size() + part.data.size() > kMaxGgufTensors) {
      return Invalid("the model has more than ", kMaxGgufTensors, " tensors");
    }
    EraseSplitKeys(part.contents.typed_metadata);
    for (const auto& [key, value] : part.contents.typed_metadata.items) {
      const auto same = first_values_.find(key);
      if (key == kAlignmentKey ||
          (same != first_values_.end() && *same->second == value)) {
        continue;
      }
      part.contents.skipped.push_back({key, "metadata of " + place.ToString()});
    }
    Append(part.contents.entries, whole_.contents.entries);
    Append(part.contents.skipped, whole_.contents.skipped);
    Append(part.data, whole_.data);
    return absl::OkStatus();
  }

 private:
  template <typename T>
  static void Append(std::vector<T>& from, std::vector<T>& to) {
    std::ranges::move(from, std::back_inserter(to));
  }

  const Input& first_;
  GgufPart& whole_;
  absl::flat_hash_map<std::string_view, const MetadataValue*> first_values_;
};

// Returns the paths of the other files, if there are any.
absl::StatusOr<std::vector<std::string>> JoinParts(const Input& first,
                                                   GgufPart& whole) {
  const TypedMetadata& metadata = whole.contents.typed_metadata;
  STRIDA_ASSIGN_OR_RETURN(Place place, PlaceOf(metadata));
  std::vector<std::string> paths;
  if (place.count == 1) return paths;
  const std::string first_suffix = Place{0, place.count}.Suffix();
  std::string_view stem = BaseName(first.path());
  if (place.index != 0 || !absl::ConsumeSuffix(&stem, first_suffix)) {
    return Invalid("this is ", place.ToString(),
                   " of a split model, which opens by a name that ends in ",
                   first_suffix);
  }
  STRIDA_ASSIGN_OR_RETURN(const int64_t tensors,
                          metadata.Get<int64_t>(kSplitTensorsKey));
  Joiner joiner(first, whole);
  while (++place.index < place.count) {
    const std::string name = absl::StrCat(stem, place.Suffix());
    STRIDA_RETURN_IF_ERROR(
        Annotate("part " + Quoted(name), joiner.Add(name, place)));
    paths.push_back(absl::StrCat(Folder(first.path()), name));
  }
  if (tensors != std::ssize(whole.data)) {
    return Invalid(kSplitTensorsKey, " is ", tensors, ", but the parts have ",
                   whole.data.size());
  }
  return paths;
}

}  // namespace

absl::StatusOr<OpenedFile> OpenGgufFiles(const Input& input,
                                         const ReadOptions& /*options*/) {
  STRIDA_ASSIGN_OR_RETURN(GgufPart whole, OpenGgufPart(input));
  STRIDA_ASSIGN_OR_RETURN(std::vector<std::string> paths,
                          JoinParts(input, whole));
  auto reader = std::make_unique<GgufReader>(whole.contents.entries,
                                             std::move(whole.data));
  return OpenedFile{std::move(whole.contents), std::move(reader),
                    std::move(paths)};
}

}  // namespace strida::internal
