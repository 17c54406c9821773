#include "strida/serde/gguf/part.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "strida/serde/bytes/text.h"
#include "strida/serde/gguf/ggml_type.h"
#include "strida/serde/gguf/header.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/status_macros.h"

namespace strida::internal {
namespace {

// The indices of the tensors that have elements, in the order of their data.
std::vector<size_t> InDataOrder(const GgufHeader& header,
                                const std::vector<Entry>& entries) {
  std::vector<size_t> order(entries.size());
  std::iota(order.begin(), order.end(), 0);
  std::erase_if(order,
                [&](size_t i) { return entries[i].shape.num_elements() == 0; });
  std::ranges::stable_sort(order, {},
                           [&](size_t i) { return header.tensors[i].offset; });
  return order;
}

// Finds the bytes of `entry`, whose data must end by `next`, in `data`. A type
// of unknown size has all up to there.
absl::StatusOr<Input> Locate(Entry& entry, const Input& data, uint64_t offset,
                             uint64_t next, uint64_t alignment) {
  if (offset % alignment != 0) {
    return Invalid("its offset ", offset, " is not a multiple of ", alignment);
  }
  if (entry.num_bytes() == 0) {
    const uint64_t end = std::min<uint64_t>(next, data.size());
    entry.block_bytes = static_cast<int64_t>(end > offset ? end - offset : 1);
  }
  return data.Slice(offset, entry.num_bytes());
}

absl::Status LocateAll(const GgufHeader& header, const Input& data,
                       uint64_t alignment, GgufPart& part) {
  std::vector<Entry>& entries = part.contents.entries;
  const std::vector<size_t> order = InDataOrder(header, entries);
  part.data.resize(entries.size());
  uint64_t used = 0;
  for (size_t i = 0; i < order.size(); ++i) {
    Entry& entry = entries[order[i]];
    const uint64_t offset = header.tensors[order[i]].offset;
    const bool is_last = i + 1 == order.size();
    const uint64_t next =
        is_last ? data.size() : header.tensors[order[i + 1]].offset;
    absl::StatusOr<Input> bytes = Locate(entry, data, offset, next, alignment);
    if (!bytes.ok()) {
      return Annotate("tensor " + Quoted(entry.name), bytes.status());
    }
    if (bytes->size() > next - offset) {
      return Invalid("the data of tensors ", Quoted(entry.name), " and ",
                     Quoted(entries[order[i + 1]].name), " overlap");
    }
    used += AlignedUp(bytes->size(), alignment);
    part.data[order[i]] = *std::move(bytes);
  }
  if (data.size() > used) {
    part.contents.skipped.push_back(
        {"(unused)",
         absl::StrCat(data.size() - used, " bytes that are in no tensor")});
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<GgufPart> OpenGgufPart(const Input& input) {
  std::string_view rest = input.bytes();
  STRIDA_ASSIGN_OR_RETURN(GgufHeader header, ParseGgufHeader(rest));
  STRIDA_ASSIGN_OR_RETURN(const uint64_t alignment,
                          AlignmentOf(header.metadata));
  GgufPart part;
  part.contents.typed_metadata = std::move(header.metadata);
  part.contents.entries.reserve(header.tensors.size());
  for (const GgufHeader::Item& item : header.tensors) {
    absl::StatusOr<Entry> entry =
        GgmlTypeWithId(item.type).EntryFor(item.name, item.shape);
    if (!entry.ok())
      return Annotate("tensor " + Quoted(item.name), entry.status());
    part.contents.entries.push_back(*std::move(entry));
  }
  // A file with no data need not have the padding before it.
  const uint64_t start = std::min<uint64_t>(
      AlignedUp(input.size() - rest.size(), alignment), input.size());
  STRIDA_ASSIGN_OR_RETURN(const Input data,
                          input.Slice(start, input.size() - start));
  STRIDA_RETURN_IF_ERROR(LocateAll(header, data, alignment, part));
  return part;
}

}  // namespace strida::internal
