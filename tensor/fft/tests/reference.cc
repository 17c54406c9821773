#include "strida/tensor/fft/tests/reference.h"

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <limits>
#include <numbers>
#include <random>
#include <utility>
#include <vector>

#include "absl/types/span.h"
#include "strida/device/cpu/cpu_device.h"
#include "strida/tensor/fft/fft.h"
#include "strida/tensor/ops.h"
#include "strida/tensor/tests/test_util.h"

namespace strida::fft {
namespace {

using Precise = std::complex<long double>;
using Terms = std::vector<std::pair<int64_t, Precise>>;

// The most products that one comparison spends, unless that would leave fewer
// elements of a line than kLeastSample.
constexpr int64_t kProducts = 100'000, kLeastSample = 12;

std::vector<std::complex<double>> LinesOf(const Tensor<>& x, int64_t axis) {
  const Expr moved = MoveAxis(Must(x.To(CpuDevice())), axis, -1);
  return Must(
      Must(Eval<std::complex<double>>(AsType(moved, DType::kC128))).ToVector());
}

// The sequence that is transformed, without its zeros.
Terms TermsOf(absl::Span<const std::complex<double>> line, int64_t n,
              bool is_half) {
  Terms terms;
  const int64_t count = std::min(is_half ? n / 2 + 1 : n, std::ssize(line));
  for (int64_t j = 0; j < count; ++j) {
    if (line[j] == 0.0) continue;
    const bool is_end = j == 0 || 2 * j == n;
    terms.emplace_back(j, is_half && is_end ? line[j].real() : line[j]);
    if (is_half && !is_end) terms.emplace_back(n - j, std::conj(line[j]));
  }
  return terms;
}

// Roots of unity, each as the product of two.
class Roots {
 public:
  Roots(int64_t n, bool is_inverse) {
    const long double unit =
        (is_inverse ? 2 : -2) * std::numbers::pi_v<long double> / n;
    for (int64_t k = 0; k < std::min(n, kFine); ++k) {
      fine_.push_back(std::polar(1.0L, unit * k));
    }
    for (int64_t k = 0; k < n; k += kFine) {
      coarse_.push_back(std::polar(1.0L, unit * k));
    }
  }
  Precise operator[](int64_t k) const {
    return fine_[k % kFine] * coarse_[k / kFine];
  }

 private:
  static constexpr int64_t kFine = 64;
  std::vector<Precise> fine_, coarse_;
};

}  // namespace

Tensor<> Noise(const Shape& shape, DType dtype, const Device& device,
               int64_t nonzeros) {
  std::mt19937_64 random(shape.num_elements());
  const auto next = [&] { return static_cast<double>(random()) * 0x1p-63 - 1; };
  std::vector<std::complex<double>> values(shape.num_elements());
  for (size_t i = 0; i < (nonzeros > 0 ? nonzeros : values.size()); ++i) {
    values[nonzeros > 0 ? random() % values.size() : i] = {next(), next()};
  }
  return Must(Must(Eval(AsType(AsArray(values, shape, CpuDevice()), dtype)))
                  .To(device));
}

double ErrorOf(const Tensor<>& y, const Function& function, const Tensor<>& x,
               const Options& options) {
  const int64_t n = options.n.value_or(0);
  const int axis = static_cast<int>(options.axis + x.rank()) % x.rank();
  Dims extents = x.shape().dims();
  const int64_t given = extents[axis];
  const int64_t count = extents[axis] = function.gives_half ? n / 2 + 1 : n;
  const FloatInfo info = Must(FInfo(x.dtype()));
  if (y.shape() != Shape(extents) || Must(FInfo(y.dtype())).bits != info.bits ||
      IsComplex(y.dtype()) == function.takes_half) {
    return std::numeric_limits<double>::infinity();
  }
  long double scale = 1;
  if (options.norm == Norm::kOrtho) {
    scale /= std::sqrt(static_cast<long double>(n));
  } else if ((options.norm == Norm::kBackward) == function.is_inverse) {
    scale /= n;
  }

  const auto inputs = LinesOf(x, axis), outputs = LinesOf(y, axis);
  const int64_t lines = std::ssize(inputs) / given;
  const Roots roots(n, function.is_inverse);
  long double errors = 0, energy = 0;
  for (int64_t line = 0; line < lines; ++line) {
    const Terms terms =
        TermsOf(absl::MakeConstSpan(inputs).subspan(line * given, given), n,
                function.takes_half);
    const int64_t sample = std::max(
        kLeastSample, kProducts / lines / std::max<int64_t>(1, terms.size()));
    const int64_t step = terms.size() < kLeastSample ? 1 : count / sample | 1;
    for (int64_t k = line % step; k < count; k += step) {
      Precise sum = 0;
      for (const auto& [j, value] : terms) {
        sum += value * roots[j * k % n];
        energy += std::norm(value * scale);
      }
      errors += std::norm(sum * scale - Precise(outputs[line * count + k]));
    }
  }
  return errors == 0
             ? 0
             : static_cast<double>(std::sqrt(errors / energy)) / info.eps;
}

}  // namespace strida::fft
