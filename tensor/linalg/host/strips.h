#ifndef STRIDA_TENSOR_LINALG_HOST_STRIPS_H_
#define STRIDA_TENSOR_LINALG_HOST_STRIPS_H_

// Working storage for blocked factorizations: a matrix cut into strips of a few
// columns, each dense and row-major. A product of strips then reads and writes
// memory in order, and so needs no packing.

#include <algorithm>
#include <cstdint>

#include "absl/functional/function_ref.h"
#include "strida/tensor/linalg/host/matrix.h"
#include "strida/tensor/linalg/host/workspace.h"

namespace strida::internal::linalg {

// For a matrix of so many rows, and a factorization of so many steps. Wide
// strips make fewer passes over memory, and narrow ones leave less of the work
// to the panels. Few rows are one panel, whatever the width.
template <typename T>
int64_t StripWidth(int64_t rows, int64_t steps) {
  constexpr int64_t kLeast = sizeof(T) == 4 ? 64 : 32;
  if (rows <= kLeast) {
    return RoundUp((16 << 10) / sizeof(T) / std::max<int64_t>(rows, 1), kLeast);
  }
  if (steps < 400 || rows < 800) return kLeast;
  return steps < 3000 ? 2 * kLeast : 4 * kLeast;
}

template <typename T>
class Strips {
 public:
  Strips() = default;
  Strips(int64_t rows, int64_t columns, int64_t width, Scope& scope)
      : rows_(rows),
        columns_(columns),
        width_(width),
        pitch_(Scope::Pitch(std::min(width, columns), sizeof(T))),
        strips_(scope.RowMajor<T>(CeilDiv(columns, width), rows * pitch_)) {}

  int64_t rows() const { return rows_; }
  int64_t columns() const { return columns_; }
  int64_t width() const { return width_; }
  int64_t count() const { return strips_.rows; }
  // How many strips the diagonal crosses.
  int64_t panels() const { return CeilDiv(std::min(rows_, columns_), width_); }

  Matrix<T> operator[](int64_t strip) const {
    return {&strips_(strip, 0), rows_,
            std::min(width_, columns_ - strip * width_), pitch_, 1};
  }
  // The columns of a strip that the diagonal crosses, from there down.
  Matrix<T> Panel(int64_t strip) const {
    const Matrix<T> lower = (*this)[strip].From(strip * width_, 0);
    return lower.Columns(0, std::min(lower.rows, lower.columns));
  }
  // The columns of another matrix that correspond to a strip.
  Matrix<T> PartOf(const Matrix<T>& other, int64_t strip) const {
    const int64_t first = strip * width_;
    return other.Columns(first, std::min(width_, other.columns - first));
  }

 private:
  int64_t rows_ = 0, columns_ = 0, width_ = 1, pitch_ = 0;
  Matrix<T> strips_;  // One in each row.
};

// A right-looking factorization. Each strip is loaded, then updated by each
// panel to its left, and then factored if it has a panel. That runs beside the
// other strips' updates by the panel before.
struct Sweep {
  using Visit = absl::FunctionRef<void(int64_t strip, Workspace&)>;

  void Run(Workspace& workspace) const {
    if (!workspace.ok()) return;
    load(0, workspace);
    factor(0, workspace);
    for (int64_t panel = 0; panel < panels && workspace.ok(); ++panel) {
      const int64_t next = panel + 1;
      workspace.ForEach(next, strips,
                        static_cast<double>(strips - next) * nanoseconds,
                        [&](int64_t strip, Workspace& own) {
                          if (panel == 0) load(strip, own);
                          update(panel, strip, own);
                          if (strip == next && strip < panels)
                            factor(strip, own);
                        });
    }
  }

  int64_t strips, panels;  // At least one of each.
  double nanoseconds;      // For one update.
  Visit load;
  absl::FunctionRef<void(int64_t panel, int64_t strip, Workspace&)> update;
  Visit factor;
};

}  // namespace strida::internal::linalg

#endif  // STRIDA_TENSOR_LINALG_HOST_STRIPS_H_
