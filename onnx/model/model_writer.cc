#include "strida/onnx/model/model_writer.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/cord.h"
#include "absl/strings/str_cat.h"
#include "google/protobuf/descriptor.h"
#include "google/protobuf/message.h"
#include "strida/onnx/data_files.h"
#include "strida/onnx/messages.h"
#include "strida/onnx/messages/wire.h"
#include "strida/onnx/model/document.h"
#include "strida/onnx/model/inventory.h"
#include "strida/onnx/model/payload.h"
#include "strida/onnx/model/weight.h"
#include "strida/onnx/proto/model.pb.h"
#include "strida/onnx/proto/tensor.pb.h"
#include "strida/onnx/save_options.h"
#include "strida/onnx/values/tensor_fields.h"
#include "strida/serde/contents.h"
#include "strida/serde/format.h"
#include "strida/serde/input.h"
#include "strida/serde/io/paths.h"
#include "strida/serde/output.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/status_macros.h"

namespace strida::onnx::internal {
namespace {

// A message's bytes, with a gap where one of its fields belongs.
struct Frame {
  uint64_t size() const { return head.size() + tail.size(); }

  absl::Cord head;
  absl::Cord tail;
};

// Uses up `message`, in which `field` is not set.
absl::StatusOr<Frame> FrameAround(google::protobuf::Message& message,
                                  int field) {
  STRIDA_ASSIGN_OR_RETURN(const absl::Cord bytes, Serialize(message));
  std::vector<const google::protobuf::FieldDescriptor*> present;
  message.GetReflection()->ListFields(message, &present);
  for (const auto* other : present) {
    if (other->number() > field) break;
    message.GetReflection()->ClearField(&message, other);
  }
  const size_t split = bytes.size() - message.ByteSizeLong();
  return Frame{bytes.Subcord(0, split), bytes.Subcord(split, bytes.size())};
}

// An initializer as a field of its graph, without any pending data.
absl::StatusOr<Frame> FrameInitializer(TensorProto& tensor,
                                       const Payload* pending) {
  Frame frame;
  if (pending == nullptr) {
    STRIDA_ASSIGN_OR_RETURN(frame.head, Serialize(tensor));
  } else {
    constexpr int kRawData = TensorProto::kRawDataFieldNumber;
    STRIDA_ASSIGN_OR_RETURN(frame, FrameAround(tensor, kRawData));
    frame.head.Append(FieldPrefix(kRawData, pending->size));
  }
  frame.head.Prepend(FieldPrefix(GraphProto::kInitializerFieldNumber,
                                 frame.size() + (pending ? pending->size : 0)));
  return frame;
}

std::string DataLocation(const SaveOptions& options, const Output& output) {
  if (!options.location.empty()) return options.location;
  return absl::StrCat(strida::internal::BaseName(output.path()), ".data");
}

std::vector<std::string> ListDataFiles(const Input& input) {
  ModelProto model;
  if (!SurveyFields(input.bytes()).HasBytes(ModelProto::kGraphFieldNumber) ||
      !ParseInput(input, model).ok()) {
    return {};
  }
  return ListLocations(TakeInventory(model));
}

SiblingScheme DataScheme(std::string_view location) {
  const std::string own(strida::internal::BaseName(location));
  return {.folder = std::string(strida::internal::Folder(location)),
          .is_own_name = [own](std::string_view name) { return name == own; },
          .list = ListDataFiles};
}

}  // namespace

ModelWriter::ModelWriter(ModelProto& model, const DataFiles& files)
    : model_(model),
      files_(files),
      inventory_(TakeInventory(model)),
      tensors_(inventory_.tensors) {
  tensors_.insert(tensors_.end(), inventory_.sparse_parts.begin(),
                  inventory_.sparse_parts.end());
  for (const TensorProto* tensor : tensors_) {
    if (IsExternal(*tensor)) external_.insert(tensor);
  }
}

void ModelWriter::KeepExternal(size_t weight) {
  external_.insert(inventory_.weights[weight].dense);
}

absl::Status ModelWriter::Replace(size_t weight, const Entry& entry,
                                  const TensorSource& source, size_t index) {
  Weight& place = inventory_.weights[weight];
  if (place.sparse || place.plain || entry.kind != EntryKind::kDense) {
    return InTensor(entry.name, internal::Replace(place, entry, source, index));
  }
  ClearData(*place.dense);
  pending_[place.dense] = Payload::OfSource(entry, source, index);
  return absl::OkStatus();
}

absl::Status ModelWriter::Write(const SaveOptions& options, Output& output) && {
  output.TrackOldSiblings(DataScheme(DataLocation(options, output)),
                          options.old_files);
  for (TensorProto* tensor : tensors_) {
    if (!IsExternal(*tensor)) continue;
    STRIDA_ASSIGN_OR_RETURN(pending_[tensor],
                            Payload::OfExternal(*tensor, files_));
    ClearData(*tensor);
  }
  if (options.on_fetch) {
    for (auto& [tensor, payload] : pending_) {
      payload.send = [&options, name = tensor->name(),
                      plain = payload](Sink sink) {
        options.on_fetch(name, static_cast<int64_t>(plain.size));
        return plain.send(sink);
      };
    }
  }
  if (options.placement == Placement::kInline) external_.clear();
  // No less than the model's size if no more of its tensors move out.
  uint64_t size = model_.ByteSizeLong();
  for (const auto& [tensor, payload] : pending_) {
    const uint64_t stays = external_.contains(tensor) ? 0 : payload.size;
    size += std::min<uint64_t>(stays, uint64_t{1} << 40) + 512;
  }
  if (options.placement != Placement::kInline) {
    STRIDA_RETURN_IF_ERROR(MoveOut(
        options,
        options.placement == Placement::kExternal || size > kMaxMessageBytes,
        output));
  }
  STRIDA_RETURN_IF_ERROR(FetchOutsideInitializers());
  return WriteMessage(
      [&](std::string_view bytes) { return output.Write(bytes); });
}

absl::Status ModelWriter::MoveOut(const SaveOptions& options, bool all_large,
                                  Output& output) {
  const std::string_view model_name = strida::internal::BaseName(output.path());
  if (strida::internal::BaseName(options.location) == model_name &&
      !model_name.empty()) {
    return strida::internal::Invalid("the data file needs a name of its own");
  }
  DataWriter data(output, DataLocation(options, output));
  for (size_t i = 0; i < tensors_.size(); ++i) {
    TensorProto& tensor = *tensors_[i];
    // Python's onnx does not load the external parts of sparse tensors.
    const bool may_move = all_large && i < inventory_.tensors.size();
    if (!may_move && !external_.contains(&tensor)) continue;
    const auto pending = pending_.find(&tensor);
    const std::optional<Payload> payload =
        pending != pending_.end() ? pending->second : Payload::OfInline(tensor);
    if (payload &&
        (external_.contains(&tensor) ||
         std::cmp_greater_equal(payload->size, options.min_external_bytes))) {
      STRIDA_RETURN_IF_ERROR(data.Add(*payload, tensor));
      pending_.erase(&tensor);
    }
  }
  return absl::OkStatus();
}

absl::Status ModelWriter::FetchOutsideInitializers() {
  absl::flat_hash_set<const TensorProto*> streamed;
  for (const TensorProto& tensor : model_.graph().initializer()) {
    streamed.insert(&tensor);
  }
  uint64_t fetched = 0;
  for (TensorProto* tensor : tensors_) {
    if (streamed.contains(tensor) || !pending_.contains(tensor)) continue;
    const Payload payload = std::move(pending_.extract(tensor).mapped());
    STRIDA_RETURN_IF_ERROR(CheckMessageSize(fetched += payload.size));
    absl::Cord raw;
    STRIDA_RETURN_IF_ERROR(payload.send([&](std::string_view bytes) {
      raw.Append(FlatCord(bytes));
      return absl::OkStatus();
    }));
    tensor->set_raw_data(raw);
  }
  return absl::OkStatus();
}

// Protobuf can only write what is in memory, so this writes the three messages
// around the initializers' data itself, with the same bytes as it would.
absl::Status ModelWriter::WriteMessage(Sink sink) {
  const std::unique_ptr<GraphProto> graph(model_.release_graph());
  std::vector<std::pair<Frame, const Payload*>> initializers;
  uint64_t size = 0;
  for (TensorProto& tensor : *graph->mutable_initializer()) {
    const auto found = pending_.find(&tensor);
    const Payload* pending = found == pending_.end() ? nullptr : &found->second;
    STRIDA_ASSIGN_OR_RETURN(Frame frame, FrameInitializer(tensor, pending));
    size += frame.size() + (pending ? pending->size : 0);
    STRIDA_RETURN_IF_ERROR(CheckMessageSize(size));
    initializers.emplace_back(std::move(frame), pending);
  }
  graph->clear_initializer();
  STRIDA_ASSIGN_OR_RETURN(
      const Frame inner,
      FrameAround(*graph, GraphProto::kInitializerFieldNumber));
  STRIDA_ASSIGN_OR_RETURN(Frame outer,
                          FrameAround(model_, ModelProto::kGraphFieldNumber));
  size += inner.size();
  outer.head.Append(FieldPrefix(ModelProto::kGraphFieldNumber, size));
  STRIDA_RETURN_IF_ERROR(CheckMessageSize(size + outer.size()));

  STRIDA_RETURN_IF_ERROR(Send(outer.head, sink));
  STRIDA_RETURN_IF_ERROR(Send(inner.head, sink));
  for (const auto& [frame, pending] : initializers) {
    STRIDA_RETURN_IF_ERROR(Send(frame.head, sink));
    if (pending != nullptr) STRIDA_RETURN_IF_ERROR(pending->send(sink));
    STRIDA_RETURN_IF_ERROR(Send(frame.tail, sink));
  }
  STRIDA_RETURN_IF_ERROR(Send(inner.tail, sink));
  return Send(outer.tail, sink);
}

}  // namespace strida::onnx::internal
