#include "strida/onnx/model/fingerprint.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/cord.h"
#include "google/protobuf/descriptor.h"
#include "google/protobuf/message.h"
#include "strida/onnx/data_files.h"
#include "strida/onnx/messages.h"
#include "strida/onnx/model/inventory.h"
#include "strida/onnx/model/payload.h"
#include "strida/onnx/model/weight.h"
#include "strida/onnx/proto/model.pb.h"
#include "strida/onnx/proto/tensor.pb.h"
#include "strida/onnx/values/tensor_fields.h"
#include "strida/tensor/core/status_macros.h"

namespace strida::onnx::internal {
namespace {

using ::google::protobuf::FieldDescriptor;
using ::google::protobuf::Message;

constexpr uint64_t kMaxExternalBytes = uint64_t{64} << 20;

// A field that does not change what a model computes.
struct Remark {
  std::string_view message;  // Empty for any.
  std::string_view field;
};
constexpr Remark kRemarks[] = {
    {"", "doc_string"},
    {"", "metadata_props"},
    {"", "value_info"},
    {"", "denotation"},
    {"GraphProto", "name"},
    {"NodeProto", "name"},
    {"TensorProto", "data_location"},
    {"ModelProto", "ir_version"},
    {"ModelProto", "producer_name"},
    {"ModelProto", "producer_version"},
    {"ModelProto", "domain"},
    {"ModelProto", "model_version"},
};

bool SaysNothing(const Message& message, const FieldDescriptor& field) {
  if (field.name() == "domain") {
    const std::string domain =
        message.GetReflection()->GetString(message, &field);
    if (domain.empty() || domain == "ai.onnx") return true;
  }
  return std::ranges::any_of(kRemarks, [&](const Remark& remark) {
    return remark.field == field.name() &&
           (remark.message.empty() ||
            remark.message == message.GetDescriptor()->name());
  });
}

void DropRemarks(Message& message) {
  const auto& reflection = *message.GetReflection();
  std::vector<const FieldDescriptor*> fields;
  reflection.ListFields(message, &fields);
  for (const FieldDescriptor* field : fields) {
    if (SaysNothing(message, *field)) {
      reflection.ClearField(&message, field);
    } else if (field->message_type() == nullptr) {
      continue;
    } else if (!field->is_repeated()) {
      DropRemarks(*reflection.MutableMessage(&message, field));
    } else {
      for (int i = 0; i < reflection.FieldSize(message, field); ++i) {
        DropRemarks(*reflection.MutableRepeatedMessage(&message, field, i));
      }
    }
  }
}

// Leaves the name, which is all that the graph knows of a weight.
void Blank(TensorProto& tensor) {
  TensorProto blank;
  blank.set_name(tensor.name());
  tensor = blank;
}

void Blank(AttributeProto& constant) {
  constant.clear_f();
  constant.clear_i();
  constant.clear_s();
  constant.clear_floats();
  constant.clear_ints();
  constant.clear_strings();
}

void BlankWeights(const Inventory& inventory) {
  for (const Weight& weight : inventory.weights) {
    if (weight.plain != nullptr) {
      Blank(*weight.plain);
    } else if (weight.dense != nullptr) {
      Blank(*weight.dense);
    } else {
      Blank(*weight.sparse->mutable_values());
      Blank(*weight.sparse->mutable_indices());
    }
  }
}

absl::Status MakeRaw(const Payload& payload, TensorProto& tensor) {
  std::string raw;
  STRIDA_RETURN_IF_ERROR(payload.send([&](std::string_view bytes) {
    raw += bytes;
    return absl::OkStatus();
  }));
  ClearData(tensor);
  tensor.set_raw_data(raw);
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::string> ProgramFingerprint(ModelProto model,
                                               const DataFiles& files) {
  const Inventory inventory = TakeInventory(model);
  BlankWeights(inventory);
  uint64_t external_bytes = 0;
  for (const auto* tensors : {&inventory.tensors, &inventory.sparse_parts}) {
    for (TensorProto* tensor : *tensors) {
      std::optional<Payload> payload;
      if (IsExternal(*tensor)) {
        STRIDA_ASSIGN_OR_RETURN(payload, Payload::OfExternal(*tensor, files));
        external_bytes += payload->size;
        if (external_bytes > kMaxExternalBytes) return std::string();
      } else if (tensor->has_data_type()) {
        payload = Payload::OfInline(*tensor);
      }
      if (payload) STRIDA_RETURN_IF_ERROR(MakeRaw(*payload, *tensor));
    }
  }
  // These are entries under their own names, in whatever order and form.
  model.mutable_graph()->clear_initializer();
  model.mutable_graph()->clear_sparse_initializer();
  DropRemarks(model);
  const absl::StatusOr<absl::Cord> bytes = Serialize(model);
  return bytes.ok() ? std::string(*bytes) : std::string();
}

}  // namespace strida::onnx::internal
