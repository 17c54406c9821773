#ifndef STRIDA_SERDE_GGUF_HEADER_H_
#define STRIDA_SERDE_GGUF_HEADER_H_

// All of a GGUF file that comes before its tensors' data.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "strida/serde/typed_metadata.h"
#include "strida/tensor/core/shape.h"

namespace strida::internal {

inline constexpr std::string_view kGgufMagic = "GGUF";

// The keys that say how the file itself is laid out.
inline constexpr std::string_view kAlignmentKey = "general.alignment";
inline constexpr std::string_view kSplitIndexKey = "split.no";
inline constexpr std::string_view kSplitCountKey = "split.count";
inline constexpr std::string_view kSplitTensorsKey = "split.tensors.count";

inline constexpr uint64_t kMaxGgufTensors = 1 << 20;

struct GgufHeader {
  struct Item {
    std::string name;
    Shape shape;  // Row-major, and not yet validated.
    uint32_t type;
    uint64_t offset;  // From the start of the data.
  };

  TypedMetadata metadata = {};
  std::vector<Item> tensors = {};
};

// Takes the header from the front of `bytes`, without the padding after it.
absl::StatusOr<GgufHeader> ParseGgufHeader(std::string_view& bytes);

// Refuses what ParseGgufHeader would.
absl::StatusOr<std::string> FormatGgufHeader(const GgufHeader& header);

// What the data and each tensor's start at a multiple of: a power of two.
absl::StatusOr<uint64_t> AlignmentOf(const TypedMetadata& metadata);

inline uint64_t AlignedUp(uint64_t size, uint64_t alignment) {
  return (size + alignment - 1) / alignment * alignment;
}

}  // namespace strida::internal

#endif  // STRIDA_SERDE_GGUF_HEADER_H_
