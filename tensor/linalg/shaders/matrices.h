#ifndef STRIDA_TENSOR_LINALG_SHADERS_MATRICES_H_
#define STRIDA_TENSOR_LINALG_SHADERS_MATRICES_H_

// Batches of real or complex matrices in a GPU's memory, and the passes that
// the factorizations have in common.

#include <cstdint>
#include <functional>
#include <limits>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "strida/tensor/backend/shader_list.h"
#include "strida/tensor/core/shape.h"

namespace strida::internal::linalg::shaders {

using backend::ShaderArray;
using backend::ShaderList;
using backend::ShaderPass;

// A view of [batch..., rows, columns].
struct Matrices {
  Dims batch() const;
  int64_t count() const;  // Of the batch.
  int64_t rows() const { return parts[0].shape.end()[-2]; }
  int64_t columns() const { return parts[0].shape.back(); }

  Matrices Rows(int64_t begin, int64_t end) const;
  Matrices Columns(int64_t begin, int64_t end) const;
  Matrices RowsFrom(int64_t begin) const { return Rows(begin, rows()); }
  Matrices ColumnsFrom(int64_t begin) const {
    return Columns(begin, columns());
  }
  Matrices Transposed() const;
  Matrices Adjoint() const;
  Matrices Diagonal() const;  // As one column.
  // With the rows in reverse order.
  Matrices Flipped() const;
  // With the columns so too, which turns an upper triangle into a lower one.
  Matrices Rotated() const {
    return Flipped().Transposed().Flipped().Transposed();
  }

  absl::InlinedVector<ShaderArray, 2> parts;  // Real, and perhaps imaginary.
  bool is_conjugate = false;                  // Of what is stored.
};

// Column-major, with the batch and the kind of number of `model`.
absl::StatusOr<Matrices> NewMatrices(ShaderList& shaders, const Matrices& model,
                                     int64_t rows, int64_t columns);

// A run of one of this folder's shaders.
class MatrixPass {
 public:
  // `model` gives the batch and the kind of number.
  MatrixPass(std::string_view name, const Matrices& model);

  // For DEFINE_GET and DEFINE_SET of number.glsl.
  void Reads(const std::string& name, const Matrices& x);
  void Writes(const std::string& name, const Matrices& x);
  // For the rest.
  ShaderPass* operator->() { return &pass_; }

  // Adds it, with so many threads for each matrix. A thread takes `steps`, each
  // of a multiply-add on numbers in memory.
  absl::Status AddTo(ShaderList& shaders, int64_t threads, int64_t steps);

 private:
  void Bind(const std::string& name, const Matrices& x, bool is_written);

  ShaderPass pass_;
  int64_t count_;
  double step_work_;
};

// The elements whose column minus row is from `lowest` to `highest`.
struct Band {
  static constexpr int32_t kAll = std::numeric_limits<int32_t>::max();

  int32_t lowest = -kAll, highest = kAll;
  int diagonal = 0;  // What stands on the diagonal if that is left out.
};
inline constexpr Band kLower = {.highest = 0}, kUpper = {.lowest = 0};

// Copies the `band` of `from`, and zeros the rest of `to`.
absl::Status Copy(ShaderList& shaders, const Matrices& from, const Matrices& to,
                  Band band = {});
// Sets `to` to `diagonal` times the identity.
absl::Status Fill(ShaderList& shaders, const Matrices& to, int diagonal);

// c = a * b, where only one of `a` and `b` may be conjugate, and not `c`.
absl::Status Multiply(ShaderList& shaders, const Matrices& a, const Matrices& b,
                      const Matrices& c);
// c -= a * b.
absl::Status Subtract(ShaderList& shaders, const Matrices& a, const Matrices& b,
                      const Matrices& c);

// Fails the routine with `explain` of the number of the first matrix that has a
// 0 on its diagonal, if any has.
absl::Status CheckDiagonal(ShaderList& shaders, const Matrices& x,
                           std::function<absl::Status(int64_t)> explain);

}  // namespace strida::internal::linalg::shaders

#endif  // STRIDA_TENSOR_LINALG_SHADERS_MATRICES_H_
