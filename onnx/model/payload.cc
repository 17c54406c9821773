#include "strida/onnx/model/payload.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/cord.h"
#include "absl/strings/str_cat.h"
#include "absl/types/span.h"
#include "strida/onnx/data_files.h"
#include "strida/onnx/proto/tensor.pb.h"
#include "strida/onnx/values/tensor_fields.h"
#include "strida/serde/bytes/raw_data.h"
#include "strida/serde/contents.h"
#include "strida/serde/format.h"
#include "strida/serde/input.h"
#include "strida/serde/output.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/tensor.h"

namespace strida::onnx::internal {
namespace {

using ::strida::internal::AsChars;

absl::Status Send(const Input& input, Sink sink) {
  std::vector<std::byte> block(std::min<size_t>(input.size(), 1 << 20));
  for (size_t at = 0; at < input.size(); at += block.size()) {
    const auto part = absl::MakeSpan(block).subspan(0, input.size() - at);
    STRIDA_RETURN_IF_ERROR(input.Read(at, part));
    STRIDA_RETURN_IF_ERROR(sink(AsChars(part)));
  }
  return absl::OkStatus();
}

void AddEntry(std::string_view key, std::string_view value,
              TensorProto& tensor) {
  StringStringEntryProto& entry = *tensor.add_external_data();
  entry.set_key(key);
  entry.set_value(value);
}

}  // namespace

absl::Status Send(const absl::Cord& bytes, Sink sink) {
  for (const std::string_view chunk : bytes.Chunks()) {
    STRIDA_RETURN_IF_ERROR(sink(chunk));
  }
  return absl::OkStatus();
}

std::optional<Payload> Payload::OfInline(const TensorProto& tensor) {
  // Opening checks every external tensor, so a malformed one must stay inline.
  const absl::StatusOr<TensorHeader> header = ReadHeader(tensor);
  if (!header.ok()) return std::nullopt;
  if (!tensor.raw_data().empty()) {
    return Payload{tensor.raw_data().size(), [&tensor](Sink sink) {
                     return Send(tensor.raw_data(), sink);
                   }};
  }
  if (header->raw_size == 0) return std::nullopt;
  const uint64_t size = header->raw_size;
  return Payload{size, [&tensor, size, type = header->type](Sink sink) {
                   std::vector<std::byte> raw(size);
                   STRIDA_RETURN_IF_ERROR(
                       CopyRaw(tensor, *type.dtype(), absl::MakeSpan(raw)));
                   return sink(AsChars(raw));
                 }};
}

absl::StatusOr<Payload> Payload::OfExternal(const TensorProto& tensor,
                                            const DataFiles& files) {
  STRIDA_ASSIGN_OR_RETURN(const std::optional<Input> part, files.Find(tensor));
  TensorProto place;
  *place.mutable_external_data() = tensor.external_data();
  // The part is found again, so that its file need not stay open meanwhile.
  return Payload{part->size(),
                 [tensor, &files](Sink sink) -> absl::Status {
                   STRIDA_ASSIGN_OR_RETURN(const auto data, files.Find(tensor));
                   return Send(*data, sink);
                 },
                 absl::StrCat(part->size(), " ", place.SerializeAsString())};
}

Payload Payload::OfSource(const Entry& entry, const TensorSource& source,
                          size_t index) {
  const uint64_t size =
      strida::internal::PackedSize(entry.dtype, entry.shape.num_elements());
  return {size, [&source, index](Sink sink) -> absl::Status {
            STRIDA_ASSIGN_OR_RETURN(const TensorView<> tensor,
                                    source.dense(index));
            return strida::internal::WithRaw(tensor, sink);
          }};
}

DataWriter::DataWriter(Output& model, std::string location)
    : model_(model), location_(std::move(location)) {}

absl::Status DataWriter::Add(const Payload& payload, TensorProto& tensor) {
  STRIDA_ASSIGN_OR_RETURN(const uint64_t offset, Append(payload));
  ClearData(tensor);
  tensor.clear_external_data();
  tensor.set_data_location(TensorProto::EXTERNAL);
  AddEntry("location", location_, tensor);
  AddEntry("offset", absl::StrCat(offset), tensor);
  AddEntry("length", absl::StrCat(payload.size), tensor);
  return absl::OkStatus();
}

absl::StatusOr<uint64_t> DataWriter::Append(const Payload& payload) {
  if (const auto shared = offsets_by_origin_.find(payload.origin);
      shared != offsets_by_origin_.end()) {
    return shared->second;
  }
  if (file_ == nullptr) {
    STRIDA_ASSIGN_OR_RETURN(file_, model_.AddSibling(location_));
  }
  // ONNX advises page boundaries, which small tensors are not worth.
  const uint64_t alignment = payload.size < (1 << 16) ? 64 : 4096;
  STRIDA_RETURN_IF_ERROR(
      file_->Write(std::string(-file_->size() % alignment, '\0')));
  const uint64_t offset = file_->size();
  STRIDA_RETURN_IF_ERROR(payload.send(
      [&](std::string_view bytes) { return file_->Write(bytes); }));
  if (!payload.origin.empty()) offsets_by_origin_[payload.origin] = offset;
  return offset;
}

}  // namespace strida::onnx::internal
