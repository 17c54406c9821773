#ifndef STRIDA_TENSOR_FFT_HOST_SPLIT_TRANSFORM_H_
#define STRIDA_TENSOR_FFT_HOST_SPLIT_TRANSFORM_H_

#include <complex>
#include <cstddef>
#include <cstdint>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "strida/tensor/backend/host.h"
#include "strida/tensor/fft/host/lines.h"
#include "strida/tensor/fft/host/method.h"
#include "strida/tensor/fft/host/panel.h"
#include "strida/tensor/fft/host/panel_transform.h"
#include "strida/tensor/fft/host/tables.h"

namespace strida::fft::internal {

// Runs `items` independent pieces of work, which together cost `cycles`, giving
// each a panel as its scratch memory.
using Workers = absl::FunctionRef<absl::Status(int64_t items, double cycles,
                                               backend::Host::Body body)>;

struct OnThisThread {
  absl::Status operator()(int64_t items, double /*cycles*/,
                          backend::Host::Body body) const {
    body(0, items, panel);
    return absl::OkStatus();
  }

  std::byte* panel;
};

// The forward transform of one line, laid out as a matrix: panels of its
// columns are transformed, multiplied by twiddles and stored as rows, and the
// columns of that are transformed in turn. So a line of any length crosses
// memory twice, or three times with Bluestein's algorithm.
template <typename T>
class SplitTransform {
 public:
  // `tables` must outlive this.
  absl::Status Prepare(int64_t length, const Split& split, int64_t simd_targets,
                       Tables& tables);

  const PanelLoops<T>& loops() const { return first_.loops(); }
  // The Elements of a worker's panel.
  int64_t panel_size() const;
  // The complex numbers that Run's `work` holds.
  int64_t work_size() const { return pitch() * split_.columns; }
  // Whether Run needs `work` to write `count` numbers of both parts.
  bool NeedsWork(int64_t count) const {
    return count < split_.rows * split_.columns;
  }

  absl::Status Run(const Flow<T>& flow, T* work, Workers workers) const;

 private:
  // The matrix between the sweeps, with `split_.columns` rows.
  struct Middle {
    Lines<T> line;
    int64_t pitch;
  };

  int64_t pitch() const;
  absl::Status PrepareChirp(int64_t simd_targets, Tables& tables);
  // Of the first matrix's columns in `panel`.
  Factors<T> Twiddles(int64_t panel) const;
  Block Columns(int64_t panel) const;
  Lines<T> MiddleRows(const Middle& middle, int64_t panel) const;

  void RunFirst(const Flow<T>& flow, const Middle& middle, int64_t number,
                Element<T>* panel) const;
  void RunSecond(const Flow<T>& flow, const Middle& middle, int64_t number,
                 Element<T>* panel) const;
  void RunThird(const Flow<T>& flow, const Middle& middle, int64_t number,
                Element<T>* panel) const;

  Split split_;
  PanelTransform<T> first_, second_;
  // A twiddle is its panel's times its lane's, which keeps the tables small.
  std::complex<T>* panel_twiddles_ = nullptr;  // [panels, rows]
  Element<T>* lane_twiddles_ = nullptr;        // [rows]
  // See Chirp. They are in panels, and the chirp's end with the line.
  int64_t length_ = 0;
  int64_t chirp_rows_ = 0;
  Element<T>* chirp_ = nullptr;
  Element<T>* spectrum_ = nullptr;
};

}  // namespace strida::fft::internal

#endif  // STRIDA_TENSOR_FFT_HOST_SPLIT_TRANSFORM_H_
