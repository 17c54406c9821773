// The target for the ONNX bridge: models, and the tensors of .pb files.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "strida/onnx/formats.h"
#include "strida/onnx/model.h"
#include "strida/onnx/proto/model.pb.h"
#include "strida/onnx/type_proto.h"
#include "strida/serde/input.h"
#include "strida/serde/reader.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tools/checks/fuzz/inputs.h"
#include "strida/tools/checks/fuzz/mutate_message.h"
#include "strida/tools/checks/fuzz/properties.h"
#include "strida/tools/checks/fuzz/target.h"

namespace strida::fuzz {
namespace {

std::vector<std::string> Seeds() {
  std::vector<std::string> seeds = ReadFiles("onnx/testdata", {".onnx", ".pb"});
  onnx::ModelProto model;
  if (model.ParseFromString(ReadFile("onnx/testdata/all_types.onnx"))) {
    for (int i = 0; i < model.graph().initializer_size(); i += 5) {
      seeds.push_back(model.graph().initializer(i).SerializeAsString());
    }
  }
  return seeds;
}

absl::Status CheckTypes(const onnx::Model& model) {
  const absl::StatusOr<onnx::Signature> signature = model.signature();
  if (!signature.ok()) return Refused(signature.status()).status();
  for (const auto& values : {signature->inputs, signature->outputs}) {
    for (const onnx::ValueInfo& value : values) {
      const auto again = onnx::ToType(onnx::ToTypeProto(value.type));
      if (!again.ok() || *again != value.type) {
        return absl::InternalError("a type changes: " + value.type.ToString());
      }
    }
  }
  return absl::OkStatus();
}

absl::Status CheckSaving(const onnx::Model& model, onnx::Placement placement) {
  const std::string path(OnDisk("", "saved.onnx").path());
  const absl::Status saved =
      model.Save(path, {.placement = placement, .min_external_bytes = 8});
  if (!saved.ok()) return Refused(saved).status();
  STRIDA_ASSIGN_OR_RETURN(const onnx::Model again, onnx::Model::Open(path));
  if (again.CountOperators() != model.CountOperators()) {
    return absl::InternalError("saving changes the nodes");
  }
  STRIDA_RETURN_IF_ERROR(CheckSameTensors(model.weights(), again.weights()));
  // Which also removes the data file.
  return again.Save(path, {.placement = onnx::Placement::kInline,
                           .old_files = {.remove = true}});
}

Verdict Check(std::string_view bytes) {
  const Input input = absl::StrContains(bytes, "location")
                          ? OnDisk(bytes, "x.onnx")
                          : InMemory(bytes, "x.pb");
  ReadOptions options = AnyFormat();
  options.formats = onnx::WithOnnxFormats(options.formats);
  STRIDA_ASSIGN_OR_RETURN(const bool accepted,
                          CheckFile(TensorFile::Open(input, options)));
  const absl::StatusOr<onnx::Model> model = onnx::Model::Open(input);
  if (!model.ok()) {
    STRIDA_RETURN_IF_ERROR(Refused(model.status()).status());
    return accepted;
  }
  STRIDA_RETURN_IF_ERROR(CheckTypes(*model));
  // Saving is slow, so it is tried on some.
  if (const size_t i = bytes.size() % 16;
      i < 3 && CheckSameTensors(model->weights(), model->weights()).ok()) {
    STRIDA_RETURN_IF_ERROR(
        CheckSaving(*model, static_cast<onnx::Placement>(i)));
  }
  return accepted;
}

}  // namespace

Target OnnxTarget() {
  return {"onnx", Seeds, Check, [](std::string_view input, uint32_t seed) {
            return MutateModel(input, seed);
          }};
}

}  // namespace strida::fuzz
