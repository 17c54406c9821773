#include "strida/tensor/linalg/spectral/deferred.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <complex>
#include <cstddef>
#include <cstdint>

#include "strida/tensor/linalg/host/elements.h"
#include "strida/tensor/linalg/host/matrix.h"
#include "strida/tensor/linalg/host/product.h"
#include "strida/tensor/linalg/host/workspace.h"
#include "strida/tensor/linalg/spectral/row_pass.h"

namespace strida::internal::linalg {
namespace {

// Up to this size, writing the matrix in each pass is the cheaper way.
constexpr int64_t kEagerBytes = 4 << 20;
constexpr int64_t kDeferredTerms = 32;
// A pass is cut into shares by its size alone, since each adds up its own sums.
constexpr int64_t kShareBytes = 160 << 10;
constexpr int64_t kShareRows = 64, kMaxShares = 64;
constexpr double kNanosecondsPerByte = 0.016;

}  // namespace

template <typename T>
Matrix<T> DeferredMatrix<T>::Allocate(int64_t rows, int64_t columns,
                                      Scope& scope) {
  const Matrix<T> padded = scope.RowMajor<T>(RoundUp(rows, kPassRows),
                                             RoundUp(columns, kPassColumns<T>));
  if (!scope.ok()) return {};
  SetToZero(padded.From(rows, 0));
  SetToZero(padded.From(0, columns));
  return padded.Block(0, 0, rows, columns);
}

template <typename T>
T* DeferredMatrix<T>::Vector(int64_t count, Scope& scope) {
  const int64_t padded = RoundUp(count, kPassColumns<T>);
  T* vector = scope.Array<T>(padded);
  if (scope.ok()) std::fill_n(vector, padded, T());
  return vector;
}

template <typename T>
DeferredMatrix<T>::DeferredMatrix(const Matrix<T>& a, bool is_hermitian,
                                  Scope& scope)
    : workspace_(scope.workspace()),
      loop_(RowPassLoopFor<T>(workspace_.host().simd_targets())),
      a_(a),
      is_hermitian_(is_hermitian) {
  const int64_t terms = Bytes(0, 0) <= kEagerBytes ? 2 : kDeferredTerms + 2;
  const int64_t width = RoundUp(a.columns, kPassColumns<T>);
  p_ = scope.RowMajor<T>(terms, RoundUp(a.rows, kPassColumns<T>));
  q_ = scope.RowMajor<T>(terms, width);
  sums_ = scope.RowMajor<T>(Shares(0, 0) - 1, width);
  correction_ = scope.Array<T>(a.rows);
}

template <typename T>
int64_t DeferredMatrix<T>::Bytes(int64_t first_row,
                                 int64_t first_column) const {
  return (a_.rows - first_row) * (a_.columns - first_column) * sizeof(T) /
         (is_hermitian_ ? 2 : 1);
}

template <typename T>
int64_t DeferredMatrix<T>::Shares(int64_t first_row,
                                  int64_t first_column) const {
  return std::bit_floor<uint64_t>(
      std::clamp<int64_t>(std::min(Bytes(first_row, first_column) / kShareBytes,
                                   (a_.rows - first_row) / kShareRows),
                          1, kMaxShares));
}

template <typename T>
typename DeferredMatrix<T>::Term DeferredMatrix<T>::AddTerm() {
  const Term term = {&p_(terms_, 0), &q_(terms_, 0)};
  std::fill_n(term.p, p_.columns, T());
  std::fill_n(term.q, q_.columns, T());
  ++terms_;
  return term;
}

template <typename T>
T* DeferredMatrix<T>::SettleRow(int64_t row, int64_t first_column) {
  const int64_t count = a_.columns - first_column;
  const Matrix<T> factors = p_.Block(0, row, terms_, 1);
  Multiply(factors.Transposed(), q_.Block(0, first_column, terms_, count),
           Use::kSubtract, a_.Block(row, first_column, 1, count), workspace_);
  for (int64_t term = 0; term < terms_; ++term) factors(term, 0) = 0;
  return &a_(row, 0);
}

template <typename T>
void DeferredMatrix<T>::GetColumn(int64_t column, int64_t first_row, T* to) {
  const int64_t count = a_.rows - first_row;
  for (int64_t i = first_row; i < a_.rows; ++i) to[i] = a_(i, column);
  Multiply(q_.Block(0, column, terms_, 1).Transposed(),
           p_.Block(0, first_row, terms_, count), Use::kSubtract,
           Matrix<T>::Row(to + first_row, count), workspace_);
}

template <typename T>
void DeferredMatrix<T>::SubtractTerms(int64_t first_row, int64_t first_column) {
  constexpr int64_t kBand = 48;  // Whole diagonal blocks.
  static_assert(kBand % kPassColumns<T> == 0);
  const int64_t first_band = first_row / kBand;
  workspace_.ForEach(
      CeilDiv(a_.rows, kBand) - first_band,
      ProductNanoseconds<T>(a_.rows - first_row, a_.columns - first_column,
                            terms_),
      [&](int64_t item, Workspace& own) {
        const int64_t top = (first_band + item) * kBand;
        const int64_t row = std::max(top, first_row);
        const int64_t column = is_hermitian_ ? row : first_column;
        const Matrix<T> band =
            a_.Block(row, column, std::min(top + kBand, a_.rows) - row,
                     a_.columns - column);
        Multiply(p_.Block(0, row, terms_, band.rows).Transposed(),
                 q_.Block(0, column, terms_, band.columns), Use::kSubtract,
                 band, own);
      });
  terms_ = 0;
}

template <typename T>
void DeferredMatrix<T>::Share(const RowPass<T>& pass) {
  const int64_t shares = Shares(pass.first_row, pass.first_column);
  const int64_t begin = pass.first_column / kPassColumns<T> * kPassColumns<T>;
  const auto boundary = [&](int64_t share) {
    if (share == 0) return pass.first_row;
    const double rest =
        static_cast<double>(shares - share) / static_cast<double>(shares);
    const auto below =
        static_cast<int64_t>(static_cast<double>(a_.rows - pass.first_row) *
                             (is_hermitian_ ? std::sqrt(rest) : rest));
    return std::min(a_.rows, RoundUp(a_.rows - below, kPassRows));
  };
  const auto run = [&](int64_t first, int64_t end, std::byte* /*scratch*/) {
    for (int64_t share = first; share < end; ++share) {
      RowPass<T> part = pass;
      part.first_row = boundary(share);
      part.end_row = boundary(share + 1);
      if (share > 0) part.sums = &sums_(share - 1, 0);
      std::fill(part.sums + begin, part.sums + sums_.columns, T());
      if (part.first_row < part.end_row) loop_(part);
    }
  };
  // Unlike ForEach, this gives a thread the same rows each time. It needs no
  // memory, and so cannot fail.
  if (shares > 1 && workspace_.threads() > 1) {
    const auto bytes =
        static_cast<double>(Bytes(pass.first_row, pass.first_column));
    workspace_.host()
        .Run({shares, kNanosecondsPerByte * bytes}, run)
        .IgnoreError();
  } else {
    run(0, shares, nullptr);
  }
  for (int64_t share = 1; share < shares; ++share) {
    const T* sums = &sums_(share - 1, 0);
    for (int64_t j = begin; j < pass.end_column; ++j) pass.sums[j] += sums[j];
  }
}

template <typename T>
void DeferredMatrix<T>::Pass(int64_t first_row, int64_t first_column,
                             const Products& products) {
  using M = Matrix<T>;
  const auto [v, dots, weights, feedback, sums] = products;
  RowPass<T> pass = {a_.data,      a_.row_stride, first_row,     a_.rows,
                     first_column, a_.columns,    is_hermitian_, v,
                     dots,         weights,       feedback,      sums};
  const bool is_eager = Bytes(first_row, first_column) <= kEagerBytes;
  if (is_eager && terms_ == 2) {
    for (int term = 0; term < 2; ++term) {
      pass.p[term] = &p_(term, 0);
      pass.q[term] = &q_(term, 0);
    }
    terms_ = 0;
  } else if (terms_ >= (is_eager ? 1 : kDeferredTerms)) {
    SubtractTerms(first_row, first_column);
  }

  const int64_t rows = a_.rows - first_row, columns = a_.columns - first_column;
  const M p = p_.Block(0, first_row, terms_, rows);
  const M q = q_.Block(0, first_column, terms_, columns);
  T inner[kDeferredTerms];
  if (terms_ > 0) {
    Multiply(q, M::Column(const_cast<T*>(v) + first_column, columns),
             Use::kReplace, M::Column(inner, terms_), workspace_);
    Multiply(M::Row(inner, terms_), p, Use::kReplace,
             M::Row(correction_ + first_row, rows), workspace_);
    for (int64_t i = first_row; feedback != T(0) && i < a_.rows; ++i) {
      weights[i] += feedback * correction_[i];
    }
  }
  Share(pass);
  if (is_hermitian_) {
    for (int64_t i = first_row; i < a_.rows; ++i) dots[i] += Conjugate(sums[i]);
  }
  if (terms_ == 0) return;
  for (int64_t i = first_row; i < a_.rows; ++i) dots[i] -= correction_[i];
  if (is_hermitian_) return;
  Multiply(p, M::Column(weights + first_row, rows).Conjugated(), Use::kReplace,
           M::Column(inner, terms_), workspace_);
  Multiply(M::Row(inner, terms_), q, Use::kSubtract,
           M::Row(sums + first_column, columns), workspace_);
}

template class DeferredMatrix<float>;
template class DeferredMatrix<double>;
template class DeferredMatrix<std::complex<float>>;
template class DeferredMatrix<std::complex<double>>;

}  // namespace strida::internal::linalg
