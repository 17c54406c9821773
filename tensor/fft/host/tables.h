#ifndef STRIDA_TENSOR_FFT_HOST_TABLES_H_
#define STRIDA_TENSOR_FFT_HOST_TABLES_H_

// The constants of a transform, and the memory that holds them.

#include <complex>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "absl/status/statusor.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/fft/host/panel.h"

namespace strida::fft::internal {

// exp(-2 pi i k / n), for k in [0, n). It is exact on the axes.
std::complex<double> Root(int64_t k, int64_t n);

template <typename T>
void SetLane(Element<T>& element, int64_t lane, std::complex<double> value) {
  element.part[0][lane] = static_cast<T>(value.real());
  element.part[1][lane] = static_cast<T>(value.imag());
}

// Owns arrays of numbers.
class Tables {
 public:
  // Zeros, aligned as Elements are.
  template <typename T>
  absl::StatusOr<T*> New(int64_t count) {
    STRIDA_ASSIGN_OR_RETURN(void* const data, Allocate(count * sizeof(T)));
    return static_cast<T*>(data);
  }
  int64_t bytes() const { return bytes_; }

 private:
  struct Free {
    void operator()(void* data) const;
  };

  absl::StatusOr<void*> Allocate(size_t bytes);

  std::vector<std::unique_ptr<void, Free>> arrays_;
  int64_t bytes_ = 0;
};

}  // namespace strida::fft::internal

#endif  // STRIDA_TENSOR_FFT_HOST_TABLES_H_
