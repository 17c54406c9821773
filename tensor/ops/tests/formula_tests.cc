// The functions that are formulas over the backends' own, against the C++
// library's in long double: every special value, and the whole range.

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstddef>
#include <limits>
#include <random>
#include <vector>

#include "gtest/gtest.h"
#include "strida/tensor/ops.h"
#include "strida/tensor/ops/tests/ops_test.h"

namespace strida {
namespace {

using Exact = long double;
using ExactComplex = std::complex<Exact>;

// Pairs of numbers: every pair of special ones, and then random ones that are
// of any size, of ordinary size, or next to 1.
template <typename T>
std::vector<std::complex<T>> Samples() {
  using Limits = std::numeric_limits<T>;
  std::vector<T> special = {Limits::quiet_NaN()};
  for (const T x : {T{0}, Limits::min() * 4, Limits::epsilon(), T{0.5}, T{1},
                    T{2}, T{89}, T{710}, Limits::max(), Limits::infinity()}) {
    special.insert(special.end(), {x, -x});
  }
  std::vector<std::complex<T>> samples;
  for (const T x : special) {
    for (const T y : special) samples.emplace_back(x, y);
  }
  std::mt19937_64 random(1);
  const auto draw = [&] {
    const T fraction =
        static_cast<T>(std::ldexp(static_cast<Exact>(random()), -63) - 1);
    const int exponent =
        static_cast<int>(random() % (2 * Limits::max_exponent - 32));
    switch (random() % 4) {
      case 0:
        return std::ldexp(fraction, Limits::max_exponent - exponent);
      case 1:
        return std::copysign(
            1 + std::ldexp(fraction, -exponent % Limits::digits),
            fraction * (exponent % 3 - 1));
      default:
        return std::ldexp(fraction, exponent % 10 - 3);
    }
  };
  while (samples.size() < 8000) {
    const T x = draw();
    samples.emplace_back(x, draw());
  }
  return samples;
}

// The error in units of T's last place at `scale`. An overflow or a NaN must be
// matched exactly, and a device may flush what is below the normal numbers.
template <typename T>
double Ulps(T actual, Exact expected, Exact scale) {
  using Limits = std::numeric_limits<T>;
  const auto rounded = static_cast<T>(expected);
  if (actual == rounded || (std::isnan(actual) && std::isnan(rounded)))
    return 0;
  if (!std::isfinite(actual) || !std::isfinite(rounded)) return INFINITY;
  const Exact error = std::abs(actual - expected);
  if (error < Limits::min()) return 0;
  if (!std::isfinite(scale)) scale = expected;
  return static_cast<double>(
      error /
      std::ldexp(Exact{Limits::epsilon()},
                 std::ilogb(std::max<Exact>(std::abs(scale), Limits::min()))));
}

struct RealCase {
  const char* name;
  Expr (*actual)(const Expr& x, const Expr& y);
  Exact (*expected)(Exact x, Exact y);
  double ulps;
};

#define REAL(call, reference, ulps)                                           \
  {#call, [](const Expr& x, [[maybe_unused]] const Expr& y) { return call; }, \
   [](Exact x, [[maybe_unused]] Exact y) { return reference; }, ulps}

constexpr RealCase kRealCases[] = {
    REAL(Asin(x), std::asin(x), 4),
    REAL(Acos(x), std::acos(x), 4),
    REAL(Atan(x), std::atan(x), 4),
    REAL(Sinh(x), std::sinh(x), 4),
    REAL(Cosh(x), std::cosh(x), 4),
    REAL(Asinh(x), std::asinh(x), 4),
    REAL(Acosh(x), std::acosh(x), 4),
    REAL(Atanh(x), std::atanh(x), 4),
    REAL(Hypot(x, y), std::hypot(x, y), 2),
    REAL(CopySign(x, y), std::copysign(x, y), 0),
};

template <typename T>
void ExpectRealFormulas(const Device& device) {
  const std::vector<std::complex<T>> samples = Samples<T>();
  const Expr z = AsArray(samples, -1, device);
  for (const RealCase& c : kRealCases) {
    const std::vector<T> results = Read<T>(c.actual(Real(z), Imag(z)));
    int failures = 0;
    for (size_t i = 0; i < results.size() && failures < 5; ++i) {
      const Exact expected = c.expected(samples[i].real(), samples[i].imag());
      const double ulps = Ulps(results[i], expected, expected);
      if (ulps > c.ulps || (expected == 0 && std::signbit(results[i]) !=
                                                 std::signbit(expected))) {
        ++failures;
        ADD_FAILURE() << c.name << " of " << samples[i] << " is " << results[i]
                      << ", not " << expected << ": " << ulps << " ULP";
      }
    }
  }
}

TEST_P(OpsTest, RealFormulasInF32) { ExpectRealFormulas<float>(device_); }
TEST_P(OpsTest, RealFormulasInF64) { ExpectRealFormulas<double>(device_); }

struct ComplexCase {
  const char* name;
  Expr (*actual)(const Expr& z);
  ExactComplex (*expected)(const ExactComplex& z);
};

#define COMPLEX(function, reference) \
  {#function, function, [](const ExactComplex& z) { return reference; }}

constexpr ComplexCase kComplexCases[] = {
    COMPLEX(Sqrt, std::sqrt(z)),
    COMPLEX(Exp, std::exp(z)),
    COMPLEX(Log, std::log(z)),
    COMPLEX(Log10, std::log(z) / std::log(10.0L)),
    COMPLEX(Sin, std::sin(z)),
    COMPLEX(Cos, std::cos(z)),
    COMPLEX(Tan, std::tan(z)),
    COMPLEX(Asin, std::asin(z)),
    COMPLEX(Acos, std::acos(z)),
    COMPLEX(Atan, std::atan(z)),
    COMPLEX(Sinh, std::sinh(z)),
    COMPLEX(Cosh, std::cosh(z)),
    COMPLEX(Tanh, std::tanh(z)),
    COMPLEX(Asinh, std::asinh(z)),
    COMPLEX(Acosh, std::acosh(z)),
    COMPLEX(Atanh, std::atanh(z)),
};

// Each part is held to the precision of the larger one.
constexpr double kComplexUlps = 10;

template <typename T>
double ComplexUlps(std::complex<T> actual, ExactComplex expected) {
  // Beside a NaN, C leaves the sign of an infinity open.
  if (std::isnan(expected.real()) || std::isnan(expected.imag())) {
    actual = {std::abs(actual.real()), std::abs(actual.imag())};
    expected = {std::abs(expected.real()), std::abs(expected.imag())};
  }
  const Exact scale = std::abs(expected);
  return std::max(Ulps(actual.real(), expected.real(), scale),
                  Ulps(actual.imag(), expected.imag(), scale));
}

template <typename T>
void ExpectComplexFormulas(const Device& device) {
  const std::vector<std::complex<T>> samples = Samples<T>();
  const Expr z = AsArray(samples, -1, device);
  for (const ComplexCase& c : kComplexCases) {
    const auto results = Read<std::complex<T>>(c.actual(z));
    int failures = 0;
    for (size_t i = 0; i < results.size() && failures < 5; ++i) {
      const ExactComplex expected = c.expected(samples[i]);
      if (const double ulps = ComplexUlps(results[i], expected);
          ulps > kComplexUlps) {
        ++failures;
        ADD_FAILURE() << c.name << samples[i] << " is " << results[i]
                      << ", not " << expected << ": " << ulps << " ULP";
      }
    }
  }
}

TEST_P(OpsTest, ComplexFormulasInC64) { ExpectComplexFormulas<float>(device_); }
TEST_P(OpsTest, ComplexFormulasInC128) {
  ExpectComplexFormulas<double>(device_);
}

TEST_P(OpsTest, ComplexDivisionAvoidsNeedlessOverflow) {
  std::vector<std::complex<float>> samples = Samples<float>();
  std::erase_if(samples,
                [](ExactComplex z) { return !std::isnormal(std::abs(z)); });
  const Expr z = Of(samples);
  const auto results = Read<std::complex<float>>(z / Roll(z, -1));
  for (size_t i = 0; i + 1 < results.size(); ++i) {
    const ExactComplex expected =
        ExactComplex(samples[i]) / ExactComplex(samples[i + 1]);
    if (std::abs(expected) > std::numeric_limits<float>::max()) continue;
    ASSERT_LE(ComplexUlps(results[i], expected), 4)
        << samples[i] << " / " << samples[i + 1];
  }
}

template <typename T>
void ExpectNextAfter(const Device& device) {
  const std::vector<std::complex<T>> samples = Samples<T>();
  const Expr z = AsArray(samples, -1, device);
  const std::vector<T> results = Read<T>(NextAfter(Real(z), Imag(z)));
  for (size_t i = 0; i < results.size(); ++i) {
    const T expected = std::nextafter(samples[i].real(), samples[i].imag());
    ASSERT_TRUE(std::isnan(expected) ? std::isnan(results[i])
                                     : results[i] == expected)
        << samples[i];
  }
}

TEST_P(OpsTest, NextAfterIsExact) {
  ExpectNextAfter<float>(device_);
  ExpectNextAfter<double>(device_);
  const Expr one = Ones(1, DType::kBF16, device_);
  EXPECT_EQ(Read<float>(NextAfter(one, 2)), std::vector{1 + 0x1p-7F});
  EXPECT_EQ(Read<float>(NextAfter(one, 0)), std::vector{1 - 0x1p-8F});
}

}  // namespace
}  // namespace strida
