#ifndef STRIDA_TENSOR_FFT_HOST_PANEL_TRANSFORM_H_
#define STRIDA_TENSOR_FFT_HOST_PANEL_TRANSFORM_H_

#include <complex>
#include <cstdint>
#include <vector>

#include "absl/status/status.h"
#include "strida/tensor/fft/host/panel.h"
#include "strida/tensor/fft/host/tables.h"

namespace strida::fft::internal {

// The forward transform of each lane of a panel, in place, for any length.
template <typename T>
class PanelTransform {
 public:
  // `tables` must outlive this.
  absl::Status Prepare(int64_t length, int64_t simd_targets, Tables& tables);

  const PanelLoops<T>& loops() const { return *loops_; }
  int64_t length() const { return length_; }
  // The Elements that Run uses.
  int64_t panel_size() const {
    return chirp_ != nullptr ? 2 * padded_ : length_;
  }
  // Where Run expects each input. It leaves its outputs in their natural order.
  const uint32_t* order() const { return order_; }

  void Run(Element<T>* panel, int64_t lanes) const;

 private:
  absl::Status PrepareStages(Tables& tables);
  // Runs the first `count` stages on one result of the last of them.
  void RunStages(int count, Element<T>* panel, int64_t lanes) const;

  const PanelLoops<T>* loops_ = nullptr;
  int64_t length_ = 0;
  int64_t padded_ = 0;  // The length that the stages transform.
  std::vector<Stage<T>> stages_;
  uint32_t* order_ = nullptr;
  std::complex<T>* chirp_ = nullptr;  // See Chirp.
  std::complex<T>* spectrum_ = nullptr;
};

}  // namespace strida::fft::internal

#endif  // STRIDA_TENSOR_FFT_HOST_PANEL_TRANSFORM_H_
