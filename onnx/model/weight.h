#ifndef STRIDA_ONNX_MODEL_WEIGHT_H_
#define STRIDA_ONNX_MODEL_WEIGHT_H_

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "strida/onnx/element_type.h"
#include "strida/onnx/proto/model.pb.h"
#include "strida/onnx/proto/tensor.pb.h"
#include "strida/serde/contents.h"
#include "strida/serde/format.h"

namespace strida::onnx::internal {

// A tensor at its place in a message.
struct Weight {
  // The weight of a Constant node that holds its value in `attribute`, such as
  // value_ints or value; with neither `dense` nor `sparse` if it holds none.
  static Weight OfConstant(std::string name, AttributeProto& attribute);

  std::string name;
  // One of the two is set.
  TensorProto* dense = nullptr;
  SparseTensorProto* sparse = nullptr;
  // For a Constant's plain numbers or strings, `dense` is a copy of them.
  AttributeProto* plain = nullptr;
  std::unique_ptr<TensorProto> copy;
  bool was_external = false;
};

// `status` with the tensor's name, if it has one, before its message.
absl::Status InTensor(std::string_view name, const absl::Status& status);

// Checks the weight, and lists it.
absl::StatusOr<Entry> EntryOf(const Weight& weight);

// The element type of `entry`, or the error that `format` cannot hold it.
absl::StatusOr<ElementType> ElementTypeOf(const Entry& entry,
                                          const Format& format);

// OK if the data of `entry` can take the weight's place: it has the same
// element type and shape, though either may be sparse.
absl::Status CheckReplacement(const Weight& weight, const Entry& entry);

// Gives the weight the data that `source` has at `index` for a checked `entry`.
// It stays dense or sparse as it was, and keeps its other fields.
absl::Status Replace(Weight& weight, const Entry& entry,
                     const TensorSource& source, size_t index);

}  // namespace strida::onnx::internal

#endif  // STRIDA_ONNX_MODEL_WEIGHT_H_
