#ifndef STRIDA_TENSOR_LINALG_ARGUMENTS_H_
#define STRIDA_TENSOR_LINALG_ARGUMENTS_H_

// The operands of a routine that Call has built, as its kernels see them.

#include <cstdint>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "strida/tensor/backend/kernel.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/shape.h"

namespace strida::internal::linalg {

struct Arguments {
  // A matrix for each index of the batch. With one axis of its own it counts as
  // a row, and with none as 1 by 1.
  struct Array {
    DType dtype;
    int64_t rows, columns;
    // Its number among the kernel's inputs, or its outputs. If it is complex,
    // that is its real part, and the next is its imaginary part.
    int first;
  };

  // The kernel's attributes, given the dtype of each input and then output.
  static Dims Encode(int batch_rank, const Dims& dtypes,
                     const Dims& attributes);
  explicit Arguments(const backend::RoutineKernel& kernel);

  int64_t count() const { return Shape(batch).num_elements(); }
  // "Inv: the matrix at [1,2] is singular", for the row-major `index`.
  absl::Status Error(int64_t index, std::string_view complaint) const;

  std::string_view name;
  Dims batch;
  std::vector<Array> inputs, outputs;
  Dims attributes;  // The routine's own.
};

inline constexpr std::string_view kIsSingular = "is singular";
inline constexpr std::string_view kIsIndefinite = "is not positive definite";

}  // namespace strida::internal::linalg

#endif  // STRIDA_TENSOR_LINALG_ARGUMENTS_H_
