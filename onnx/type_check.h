#ifndef STRIDA_ONNX_TYPE_CHECK_H_
#define STRIDA_ONNX_TYPE_CHECK_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "strida/onnx/string_tensor.h"
#include "strida/onnx/type.h"
#include "strida/tensor/sparse/sparse_tensor.h"
#include "strida/tensor/tensor.h"

namespace strida::onnx {

// A value's type, with every dimension fixed. An error if ONNX lacks the dtype.
absl::StatusOr<Type> TypeOf(const TensorView<>& tensor);
absl::StatusOr<Type> TypeOf(const SparseTensor& tensor);
absl::StatusOr<Type> TypeOf(const StringTensor& tensor);

// Checks the inputs of one run against their declared types. A named dimension
// takes its size from the first input that has it, and the rest must agree:
//
//   input 'mask': dimension 1 (seq) is 12, but 'ids' bound seq to 16
//
// A negative declared size means any size, as exporters use it. For one thread
// at a time.
class TypeChecker {
 public:
  // `value` is anything that TypeOf takes. A failed check binds nothing.
  template <typename Value>
    requires requires(const Value& value) { TypeOf(value); }
  absl::Status Check(std::string_view input, const Type& declared,
                     const Value& value) {
    return Check(input, declared, TypeOf(value));
  }
  // The same for a value of type `actual`. An optional takes its bare element
  // too. For a sequence or a map, check each element in turn, as in
  // `SequenceType{*TypeOf(element)}`.
  absl::Status Check(std::string_view input, const Type& declared,
                     const absl::StatusOr<Type>& actual);

  // The size that a name is bound to.
  std::optional<int64_t> SizeOf(std::string_view dimension) const;

 private:
  struct Binding {
    int64_t size;
    std::string input;
  };
  using Bindings = absl::flat_hash_map<std::string, Binding>;

  absl::Status CheckShape(std::string_view input, const Dimensions& declared,
                          const Dimensions& actual);

  Bindings bindings_;
};

}  // namespace strida::onnx

#endif  // STRIDA_ONNX_TYPE_CHECK_H_
