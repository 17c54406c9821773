#ifndef STRIDA_TENSOR_OPS_CREATION_H_
#define STRIDA_TENSOR_OPS_CREATION_H_

// New tensors, as expressions that take no memory until they are evaluated.
// AsArray and Empty are in strida/tensor/memory.h.

#include <cstdint>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strida/tensor/backend/device.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/scalar.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/tensor.h"

namespace strida {

// `value` everywhere, cast to `dtype`. An integer must fit in it.
Expr Full(const Shape& shape, const Scalar& value, DType dtype,
          const Device& device);
// 0 everywhere.
Expr Zeros(const Shape& shape, DType dtype, const Device& device);
// 1 everywhere.
Expr Ones(const Shape& shape, DType dtype, const Device& device);

// Full, with x's shape and device, and its dtype unless another is given.
Expr FullLike(const Expr& x, const Scalar& value,
              std::optional<DType> dtype = {});
// Zeros, in the same way.
Expr ZerosLike(const Expr& x, std::optional<DType> dtype = {});
// Ones, in the same way.
Expr OnesLike(const Expr& x, std::optional<DType> dtype = {});
// Empty, in the same way: allocated at once, and not initialized.
absl::StatusOr<Tensor<>> EmptyLike(const Expr& x,
                                   std::optional<DType> dtype = {});

// start, start + step, ... up to but without `stop`.
Expr Arange(const Scalar& start, const Scalar& stop, const Scalar& step,
            DType dtype, const Device& device);
// 0, 1, ... up to but without `stop`.
Expr Arange(const Scalar& stop, DType dtype, const Device& device);
// `count` evenly spaced numbers from `start`, ending at `stop` if `endpoint`.
Expr Linspace(const Scalar& start, const Scalar& stop, int64_t count,
              DType dtype, const Device& device, bool endpoint = true);

// The identity matrix.
Expr Eye(int64_t size, DType dtype, const Device& device);
// A matrix with ones on the diagonal `k` above the main one.
Expr Eye(int64_t rows, int64_t columns, int64_t k, DType dtype,
         const Device& device);
// The matrices in the last two axes, zeroed above diagonal `k`.
Expr Tril(const Expr& x, int64_t k = 0);
// The matrices in the last two axes, zeroed below diagonal `k`.
Expr Triu(const Expr& x, int64_t k = 0);

// With kXy the first two axes are swapped, so that x runs along a row.
enum class GridIndexing : uint8_t { kXy, kIj };
// Each of `vectors` spread over the grid that they span together.
absl::StatusOr<std::vector<Expr>> Meshgrid(
    absl::Span<const Expr> vectors, GridIndexing indexing = GridIndexing::kXy);

}  // namespace strida

#endif  // STRIDA_TENSOR_OPS_CREATION_H_
