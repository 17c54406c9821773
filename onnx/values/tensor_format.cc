#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "absl/base/no_destructor.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/cord.h"
#include "strida/onnx/element_type.h"
#include "strida/onnx/formats.h"
#include "strida/onnx/messages.h"
#include "strida/onnx/messages/wire.h"
#include "strida/onnx/model/document.h"
#include "strida/onnx/model/payload.h"
#include "strida/onnx/model/weight.h"
#include "strida/onnx/proto/tensor.pb.h"
#include "strida/onnx/proto/value.pb.h"
#include "strida/onnx/sparse_proto.h"
#include "strida/onnx/string_tensor.h"
#include "strida/onnx/tensor_proto.h"
#include "strida/onnx/values/tensor_fields.h"
#include "strida/serde/bytes/text.h"
#include "strida/serde/contents.h"
#include "strida/serde/format.h"
#include "strida/serde/input.h"
#include "strida/serde/output.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/sparse/sparse_tensor.h"

namespace strida::onnx {
namespace {

using internal::FieldSurvey;

// The messages have no signature, but their first fields differ in kind.
bool HasType(const FieldSurvey& survey) {
  return survey.HasNumber(TensorProto::kDataTypeFieldNumber);
}
bool IsSparse(const FieldSurvey& survey) {
  return survey.HasBytes(SparseTensorProto::kValuesFieldNumber) &&
         !HasType(survey);
}

Match Sniff(const Input& input) {
  const FieldSurvey survey = internal::SurveyFields(input.bytes());
  return survey.is_intact && (HasType(survey) || IsSparse(survey))
             ? Match::kMaybe
             : Match::kNo;
}

template <typename Proto>
absl::StatusOr<OpenedFile> OpenTensor(const Input& input) {
  Proto proto;
  STRIDA_RETURN_IF_ERROR(internal::ParseInput(input, proto));
  STRIDA_ASSIGN_OR_RETURN(auto document,
                          internal::MakeDocument(std::move(proto), input));
  return internal::OpenWeights(std::move(document));
}

// Only a message that cannot be a damaged tensor counts as a sequence. An
// OptionalProto has the same fields, and reads as a sequence of one.
bool IsSequence(const SequenceProto& proto, const FieldSurvey& survey) {
  if (!HasType(survey) || !SequenceProto::DataType_IsValid(proto.elem_type()) ||
      !proto.unknown_fields().empty() ||
      strida::internal::Printable(proto.name()) != proto.name()) {
    return false;
  }
  // The lists are numbered in the order of their types, after the name (1).
  const uint32_t lists = survey.delimited & ~(1U << 1);
  return lists == 0 ? proto.has_name() : lists == 1U << (proto.elem_type() + 2);
}

absl::StatusOr<OpenedFile> Open(const Input& input,
                                const ReadOptions& /*options*/) {
  const FieldSurvey survey = internal::SurveyFields(input.bytes());
  if (IsSparse(survey)) return OpenTensor<SparseTensorProto>(input);
  absl::StatusOr<OpenedFile> tensor = OpenTensor<TensorProto>(input);
  SequenceProto sequence;
  if (tensor.ok() || !internal::ParseInput(input, sequence).ok() ||
      !IsSequence(sequence, survey)) {
    return tensor;
  }
  const std::string name = sequence.name();
  STRIDA_ASSIGN_OR_RETURN(auto document,
                          internal::MakeDocument(std::move(sequence), input));
  STRIDA_ASSIGN_OR_RETURN(OpenedFile opened,
                          internal::OpenWeights(std::move(document)));
  opened.contents.is_flattened = !opened.contents.entries.empty();
  if (opened.contents.entries.empty()) {
    opened.contents.skipped = {{.name = name,
                                .description = "empty sequence or optional",
                                .fingerprint = std::string(input.bytes())}};
  }
  return opened;
}

absl::StatusOr<absl::Cord> SerializeWhole(const Entry& entry,
                                          const TensorSource& source) {
  if (entry.kind == EntryKind::kSparse) {
    STRIDA_ASSIGN_OR_RETURN(const SparseTensor tensor, source.sparse(0));
    STRIDA_ASSIGN_OR_RETURN(const SparseTensorProto proto,
                            ToSparseTensorProto(tensor, entry.name));
    return Serialize(proto);
  }
  STRIDA_ASSIGN_OR_RETURN(auto values, source.strings(0));
  STRIDA_ASSIGN_OR_RETURN(
      const TensorProto proto,
      ToTensorProto(StringTensor{entry.shape, std::move(values)}, entry.name));
  return Serialize(proto);
}

absl::Status Write(const FileContents& contents, const TensorSource& source,
                   const WriteOptions& /*options*/, Output& output) {
  const Entry& entry = contents.entries.front();
  STRIDA_ASSIGN_OR_RETURN(const ElementType type,
                          internal::ElementTypeOf(entry, TensorFormat()));
  const auto sink = [&](std::string_view bytes) { return output.Write(bytes); };
  if (entry.kind != EntryKind::kDense) {
    STRIDA_ASSIGN_OR_RETURN(const auto bytes, SerializeWhole(entry, source));
    return internal::Send(bytes, sink);
  }
  // raw_data is the last field, so the data needs no copy in a message.
  const auto payload = internal::Payload::OfSource(entry, source, 0);
  STRIDA_ASSIGN_OR_RETURN(absl::Cord head, Serialize(internal::MakeHeader(
                                               entry.name, type, entry.shape)));
  head.Append(
      internal::FieldPrefix(TensorProto::kRawDataFieldNumber, payload.size));
  STRIDA_RETURN_IF_ERROR(
      internal::CheckMessageSize(head.size() + payload.size));
  STRIDA_RETURN_IF_ERROR(internal::Send(head, sink));
  return payload.send(sink);
}

}  // namespace

const Format& TensorFormat() {
  static const absl::NoDestructor<Format> kFormat(Format{
      .name = "onnx-tensor",
      .extensions = {".pb"},
      .sniff = Sniff,
      .open = Open,
      .write = Write,
      .holds = {.named_tensors = false, .sparse = true, .strings = true},
  });
  return *kFormat;
}

}  // namespace strida::onnx
