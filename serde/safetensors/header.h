#ifndef STRIDA_SERDE_SAFETENSORS_HEADER_H_
#define STRIDA_SERDE_SAFETENSORS_HEADER_H_

// The JSON of a safetensors file and of an index of shards.

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strida/serde/contents.h"

namespace strida::internal {

// The format's own limit, which also serves for an index.
inline constexpr uint64_t kMaxSafetensorsHeader = 100'000'000;

struct SafetensorsHeader {
  struct Item {
    Entry entry;
    uint64_t begin = 0;
    uint64_t end = 0;
  };
  // In the order of their data, which they cover with no gap or overlap.
  std::vector<Item> items;
  Metadata metadata;
};

absl::StatusOr<SafetensorsHeader> ParseSafetensorsHeader(std::string_view json,
                                                         uint64_t data_size);

// The start of a file of the entries at `indices`, which it sorts into the
// order in which their data must follow.
absl::StatusOr<std::string> FormatSafetensorsHeader(
    const FileContents& contents, absl::Span<size_t> indices);

// Pairs of a tensor's name and its shard's.
using WeightMap = std::vector<std::pair<std::string, std::string>>;
struct ShardIndex {
  WeightMap weights;
  // Its own metadata, apart from the totals that follow from the tensors.
  std::vector<SkippedValue> skipped;
};
absl::StatusOr<ShardIndex> ParseShardIndex(std::string_view json);
std::string FormatShardIndex(WeightMap weights, int64_t total_size);

}  // namespace strida::internal

#endif  // STRIDA_SERDE_SAFETENSORS_HEADER_H_
