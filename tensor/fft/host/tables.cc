#include "strida/tensor/fft/host/tables.h"

#include <cmath>
#include <complex>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <new>
#include <numbers>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "strida/tensor/fft/host/panel.h"

namespace strida::fft::internal {
namespace {

constexpr std::align_val_t kAlignment{alignof(Element<float>)};

}  // namespace

// The angle is reduced to an eighth of a turn in integers, which is exact.
std::complex<double> Root(int64_t k, int64_t n) {
  const int64_t octant = 8 * k / n;
  const int64_t rest = octant % 2 == 0 ? 8 * k % n : n - 8 * k % n;
  const double angle = std::numbers::pi / 4 *
                       (static_cast<double>(rest) / static_cast<double>(n));
  double cos = std::cos(angle), sin = std::sin(angle);
  if (((octant + 1) & 2) != 0) std::swap(cos, sin);
  return {((octant + 2) & 4) != 0 ? -cos : cos, octant < 4 ? -sin : sin};
}

void Tables::Free::operator()(void* data) const {
  operator delete(data, kAlignment);
}

absl::StatusOr<void*> Tables::Allocate(size_t bytes) {
  void* const data = operator new(bytes, kAlignment, std::nothrow);
  if (data == nullptr) {
    return absl::ResourceExhaustedError(absl::StrCat(
        "cannot allocate ", bytes, " bytes for a Fourier transform's tables"));
  }
  arrays_.emplace_back(data);
  bytes_ += static_cast<int64_t>(bytes);
  return std::memset(data, 0, bytes);
}

}  // namespace strida::fft::internal
