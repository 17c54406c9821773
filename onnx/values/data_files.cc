#include "strida/onnx/data_files.h"

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "strida/onnx/proto/tensor.pb.h"
#include "strida/onnx/values/tensor_fields.h"
#include "strida/serde/bytes/text.h"
#include "strida/serde/input.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/status_macros.h"

namespace strida::onnx {
namespace {

using ::strida::internal::Annotate;
using ::strida::internal::Invalid;
using ::strida::internal::Quoted;

// Some models have a file for each tensor, and more than a process may open.
constexpr size_t kMaxOpenFiles = 64;

struct Extent {
  std::string location;
  uint64_t offset = 0;
  uint64_t length = 0;
};

absl::StatusOr<Extent> ReadExtent(const TensorProto& proto) {
  Extent extent;
  for (const StringStringEntryProto& entry : proto.external_data()) {
    if (entry.key() == "location") extent.location = entry.value();
    uint64_t* number = entry.key() == "offset"   ? &extent.offset
                       : entry.key() == "length" ? &extent.length
                                                 : nullptr;
    if (number != nullptr && !absl::SimpleAtoi(entry.value(), number)) {
      return Invalid("external_data: the ", entry.key(), " ",
                     Quoted(entry.value()), " is not a count of bytes");
    }
  }
  if (extent.location.empty()) return Invalid("external_data has no location");
  return extent;
}

// As in onnxruntime, the shape gives a length that is missing or 0.
absl::StatusOr<Input> Cut(const Input& file, const Extent& extent,
                          const internal::TensorHeader& header) {
  uint64_t length = header.raw_size;
  if (!header.type.dtype()) {
    length = extent.length > 0 || extent.offset > file.size()
                 ? extent.length
                 : file.size() - extent.offset;
  } else if (extent.length > 0 && extent.length != length) {
    return Invalid("external_data: the length is ", extent.length, ", but ",
                   header.type, header.shape, " takes ", length, " bytes");
  }
  absl::StatusOr<Input> part = file.Slice(extent.offset, length);
  if (part.ok()) return part;
  return Annotate(absl::StrCat("external_data: ", Quoted(extent.location)),
                  part.status());
}

}  // namespace

DataFiles::DataFiles(Input file) : file_(std::move(file)) {}

absl::Status DataFiles::Add(const TensorProto& proto) {
  if (internal::IsExternal(proto) && external_.size() < kMaxOpenFiles) {
    STRIDA_ASSIGN_OR_RETURN(const Extent extent, ReadExtent(proto));
    STRIDA_ASSIGN_OR_RETURN(Input file, Open(extent.location));
    external_.try_emplace(extent.location, std::move(file));
  }
  return Find(proto).status();
}

absl::StatusOr<std::optional<Input>> DataFiles::Find(
    const TensorProto& proto) const {
  STRIDA_ASSIGN_OR_RETURN(const internal::TensorHeader header,
                          internal::ReadHeader(proto));
  if (internal::IsExternal(proto)) {
    STRIDA_ASSIGN_OR_RETURN(const Extent extent, ReadExtent(proto));
    STRIDA_ASSIGN_OR_RETURN(const Input file, Open(extent.location));
    return Cut(file, extent, header);
  }
  // A large raw_data still points into the file that it was parsed from.
  const std::string_view raw = proto.raw_data().TryFlat().value_or("");
  const uintptr_t offset = reinterpret_cast<uintptr_t>(raw.data()) -
                           reinterpret_cast<uintptr_t>(file_.bytes().data());
  if (raw.empty() || offset >= file_.size()) return std::nullopt;
  return file_.Slice(offset, raw.size());
}

absl::StatusOr<Input> DataFiles::Open(const std::string& location) const {
  if (const auto found = external_.find(location); found != external_.end()) {
    return found->second;
  }
  absl::StatusOr<Input> file = file_.OpenSibling(location);
  return file.ok() ? file : Annotate("external_data", file.status());
}

}  // namespace strida::onnx
