#ifndef STRIDA_TENSOR_LINALG_HOST_BATCH_H_
#define STRIDA_TENSOR_LINALG_HOST_BATCH_H_

// Runs a function of one matrix, or of one in each SIMD lane, over a batch.

#include <cstdint>
#include <memory>
#include <string_view>

#include "absl/container/inlined_vector.h"
#include "absl/status/status.h"
#include "strida/tensor/backend/host.h"
#include "strida/tensor/backend/kernel.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/linalg/arguments.h"
#include "strida/tensor/linalg/host/lanes.h"
#include "strida/tensor/linalg/host/matrix.h"
#include "strida/tensor/linalg/host/workspace.h"

namespace strida::internal::linalg {

// The operands at one index of the batch, with any strides. T is an operand's
// own type. Inputs are only to be read, and outputs have no values yet.
struct Problem {
  struct Place {
    void* data;
    int64_t row_stride, column_stride;
  };

  template <typename T>
  Matrix<T> input(int number) const {
    return View<T>(arguments.inputs[number], places[number]);
  }
  template <typename T>
  Matrix<T> output(int number) const {
    return View<T>(arguments.outputs[number],
                   places[arguments.inputs.size() + number]);
  }
  absl::Status Error(std::string_view complaint) const {
    return arguments.Error(index, complaint);
  }

  template <typename T>
  static Matrix<T> View(const Arguments::Array& array, const Place& place) {
    return {static_cast<T*>(place.data), array.rows, array.columns,
            place.row_stride, place.column_stride};
  }

  const Arguments& arguments;
  int64_t index;
  absl::InlinedVector<Place, 6> places = {};
};

// Copies of the operands at `count` indices from `first` on, which may all be
// written. R is an operand's type, or that of its parts. The lanes of an input
// from `count` to `width` are zero.
struct LaneProblem {
  template <typename R>
  Lanes<R> input(int number) const {
    return View<R>(arguments.inputs[number], number);
  }
  template <typename R>
  Lanes<R> output(int number) const {
    return View<R>(arguments.outputs[number], arguments.inputs.size() + number);
  }
  absl::Status Error(int64_t lane, std::string_view complaint) const {
    return arguments.Error(first + lane, complaint);
  }

  template <typename R>
  Lanes<R> View(const Arguments::Array& array, int64_t operand) const {
    return {static_cast<R*>(places[operand]), array.rows, array.columns,
            IsComplex(array.dtype) ? 2 : 1,   count,      width};
  }

  const Arguments& arguments;
  int64_t first, count, width;
  absl::InlinedVector<void*, 6> places = {};
};

// Either function may return OK at once if the Workspace lacks memory.
struct BatchMethod {
  double nanoseconds;  // Roughly, for one matrix.
  absl::Status (*each)(const Problem&, Workspace&) = nullptr;
  // If this is set, it is used in place of `each`.
  absl::Status (*in_lanes)(const LaneProblem&, Workspace&) = nullptr;
};

// Threads share the batch, or each matrix if there are few. Of several errors,
// it gives the first in the batch.
std::unique_ptr<backend::HostRoutine> NewBatchRoutine(
    const backend::RoutineKernel& kernel, backend::Host& host,
    const BatchMethod& method);

}  // namespace strida::internal::linalg

#endif  // STRIDA_TENSOR_LINALG_HOST_BATCH_H_
