// The error of the transcendental ops over the whole range of f32 and f64,
// against the C library's long double functions.

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <iostream>
#include <limits>
#include <numbers>
#include <random>
#include <string>
#include <type_traits>
#include <vector>

#include "absl/status/status.h"
#include "gtest/gtest.h"
#include "strida/device/cpu/cpu_device.h"
#include "strida/device/cpu/plain_targets.h"
#include "strida/tensor/backend/backend.h"
#include "strida/tensor/backend/device.h"
#include "strida/tensor/backend/kernel.h"
#include "strida/tensor/backend/program.h"
#include "strida/tensor/core/dtype.h"

namespace strida {
namespace {

using backend::Op;
using Real = long double;

struct Function {
  Op op;
  Real (*exact)(Real, Real);
  double max_ulps;
};

#define STRIDA_UNARY(name) [](Real x, Real) { return std::name(x); }
constexpr Function kFunctions[] = {
    {Op::kExp, STRIDA_UNARY(exp), 1.5},
    {Op::kExpm1, STRIDA_UNARY(expm1), 2.5},
    {Op::kLog, STRIDA_UNARY(log), 1.5},
    {Op::kLog1p, STRIDA_UNARY(log1p), 1.5},
    {Op::kLog2, STRIDA_UNARY(log2), 2},
    {Op::kLog10, STRIDA_UNARY(log10), 2},
    {Op::kSin, STRIDA_UNARY(sin), 2},
    {Op::kCos, STRIDA_UNARY(cos), 2},
    {Op::kTan, STRIDA_UNARY(tan), 3.5},
    {Op::kTanh, STRIDA_UNARY(tanh), 3},
    {Op::kErf, STRIDA_UNARY(erf), 1.5},
    {Op::kAtan2, [](Real y, Real x) { return std::atan2(y, x); }, 3},
    {Op::kPow, [](Real x, Real y) { return std::pow(x, y); }, 1},
};

// Every pair of edges; then random bits, moderate values at several scales,
// whole numbers and multiples of pi / 2.
template <typename T>
std::vector<T> Arguments(int which) {
  using Limits = std::numeric_limits<T>;
  using Bits = std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>;
  std::vector<T> edges;
  for (const T x : {T{0}, T{0.5}, T{1}, T{2}, T{3}, Limits::denorm_min(),
                    Limits::min(), Limits::max(), std::log(Limits::max()),
                    Limits::infinity(), Limits::quiet_NaN()}) {
    edges.insert(edges.end(), {x, -x});
  }
  std::vector<T> values;
  for (const T first : edges) {
    for (const T second : edges) values.push_back(which == 0 ? first : second);
  }
  std::mt19937_64 random(which);
  std::uniform_real_distribution<T> unit(-1, 1);
  for (int i = 0; i < 10000; ++i) {
    values.push_back(std::bit_cast<T>(static_cast<Bits>(random())));
    for (const T scale : {1, 4, 110, 750}) {
      values.push_back(scale * unit(random));
    }
    values.push_back(std::round(9 * unit(random)));
    values.push_back(static_cast<T>(i * i * std::numbers::pi / 2));
  }
  return values;
}

template <typename T>
std::vector<T> Apply(const Device& device, Op op, std::vector<T> x,
                     std::vector<T> y) {
  constexpr DType kType = kDTypeOf<T>;
  const backend::Operand dense{kType, {1}};
  const auto kernel = device.backend()->Prepare(
      backend::MapKernel{.shape = {std::ssize(x)},
                         .program = {{{Op::kInput, kType, {}, 0},
                                      {Op::kInput, kType, {}, 1},
                                      {op, kType, {0, 1}}},
                                     {2}},
                         .inputs = {dense, dense},
                         .outputs = {dense}});
  const auto import = [&](std::vector<T>& values) {
    return *device.Import(reinterpret_cast<std::byte*>(values.data()),
                          std::ssize(values) * sizeof(T), nullptr);
  };
  const auto first = import(x);
  const auto second = import(y);
  const absl::Status status = device.backend()->Launch(
      **kernel, {{first.get(), 0}, {second.get(), 0}, {first.get(), 0}}, {});
  EXPECT_TRUE(status.ok()) << status;
  return x;
}

template <typename T>
double Ulps(T actual, Real exact) {
  using Limits = std::numeric_limits<T>;
  const T rounded = static_cast<T>(exact);
  if (std::isnan(rounded)) return std::isnan(actual) ? 0 : INFINITY;
  if (std::signbit(actual) != std::signbit(rounded)) return INFINITY;
  if (!std::isfinite(actual) || std::isinf(rounded)) {
    return actual == rounded ? 0 : INFINITY;
  }
  const int exponent = std::ilogb(std::max(std::abs(rounded), Limits::min()));
  return static_cast<double>(
      std::ldexp(std::abs(actual - exact), Limits::digits - 1 - exponent));
}

template <typename T>
void ExpectWithinBounds() {
  const std::vector<T> x = Arguments<T>(0);
  const std::vector<T> y = Arguments<T>(1);
  for (const auto& [op, exact, max_ulps] : kFunctions) {
    std::vector<Real> expected(x.size());
    std::ranges::transform(x, y, expected.begin(), exact);
    std::cout << backend::OpName(op) << " " << kDTypeOf<T>;
    for (const std::string& target : PlainSimdTargets()) {
      const std::vector<T> actual =
          Apply(*OpenCpuDevice({.simd_target = target}), op, x, y);
      std::vector<double> errors(x.size());
      std::ranges::transform(actual, expected, errors.begin(), Ulps<T>);
      const auto worst = std::ranges::max_element(errors) - errors.begin();
      EXPECT_LE(errors[worst], max_ulps)
          << target << " gives " << actual[worst] << " for " << x[worst] << ", "
          << y[worst];
      std::cout << "  " << target << " " << errors[worst];
    }
    std::cout << "\n";
  }
}

TEST(Accuracy, F32) { ExpectWithinBounds<float>(); }
TEST(Accuracy, F64) { ExpectWithinBounds<double>(); }

}  // namespace
}  // namespace strida
