#include "strida/tensor/fft/tests/checks.h"

#include <cmath>
#include <cstdint>
#include <iterator>
#include <random>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "strida/tensor/fft/fft.h"
#include "strida/tensor/fft/tests/reference.h"
#include "strida/tensor/ops.h"
#include "strida/tensor/testing/matchers.h"
#include "strida/tensor/tests/test_util.h"

namespace strida::fft {
namespace {

DType InputDType(const Function& function, DType real) {
  return function.takes_reals ? real : Must(ResultType(real, DType::kC64));
}

class Draw {
 public:
  int64_t Below(int64_t end) { return static_cast<int64_t>(random_() % end); }
  bool OneIn(int64_t count) { return Below(count) == 0; }
  // Evenly on a logarithmic scale.
  int64_t UpTo(int64_t most) {
    return std::lround(std::pow(most, static_cast<double>(Below(1000)) / 999));
  }

  // Steps for the axes of `shape`, which it enlarges to hold such a slice.
  std::vector<Index> Slice(Dims& shape) {
    std::vector<Index> slice;
    for (int64_t& extent : shape) {
      const int64_t step = OneIn(4) ? 2 : 1, margin = OneIn(3) ? 1 : 0;
      const int64_t span = extent * step;
      slice.emplace_back(OneIn(6) ? Range(span, 0, -step)
                                  : Range(margin, margin + span, step));
      extent = span + 1;
    }
    return slice;
  }

 private:
  std::mt19937_64 random_{1};  // NOLINT(cert-msc*, bugprone-random-*)
};

}  // namespace

void ExpectRight(const Function& function, int64_t n, int64_t lines,
                 bool are_columns, DType real, const Device& device) {
  const int64_t given = function.takes_half ? n / 2 + 1 : n;
  const Shape shape = are_columns ? Shape{given, lines} : Shape{lines, given};
  const Options options = {.n = n, .axis = are_columns ? 0 : 1};
  // A long line's results are sampled, unless it has only a few terms.
  for (const int64_t nonzeros : {int64_t{0}, 3 * lines}) {
    if (nonzeros > 0 && n * lines < 256) break;
    const Tensor<> x =
        Noise(shape, InputDType(function, real), device, nonzeros);
    EXPECT_LE(
        ErrorOf(Must(Eval(function.call(x, options))), function, x, options),
        kMaxError)
        << function.name << " of " << x.dtype() << shape << " at " << n
        << " on " << device.info().description;
  }
}

void ExpectRandomCallsRight(int count, int64_t longest, const Device& device) {
  Draw draw;
  for (int number = 0; number < count; ++number) {
    const Function& function = kFunctions[number % kFunctions.size()];
    const int64_t n = draw.UpTo(longest);
    Dims shape(1 + draw.Below(3));
    int64_t room = 4 * longest / n;
    for (int64_t& extent : shape)
      room /= extent = draw.UpTo(room < 40 ? room : 40);
    const Options options = {.n = n,
                             .axis = draw.Below(std::ssize(shape)),
                             .norm = static_cast<Norm>(draw.Below(3))};
    const int64_t needed = function.takes_half ? n / 2 + 1 : n;
    shape[options.axis] = draw.OneIn(2) ? needed : 1 + draw.Below(needed + 4);
    const DType dtype =
        InputDType(function, draw.OneIn(3) ? DType::kF64 : DType::kF32);
    const std::vector<Index> read =
        draw.OneIn(2) ? draw.Slice(shape) : std::vector<Index>();
    const Expr x = Slice(Noise(shape, dtype, device), read);
    // The parts of a computed input lie apart.
    const Expr y = function.call(draw.OneIn(3) ? -(-x) : x, options);
    ASSERT_TRUE(y.ok()) << y.status();

    shape = y.shape().dims();
    const std::vector<Index> written =
        draw.OneIn(2) ? draw.Slice(shape) : std::vector<Index>();
    const Expr sevens = Full(shape, 7, y.dtype(), device);
    Tensor<> whole = Must(Eval(sevens));
    SCOPED_TRACE(testing::Message()
                 << "case " << number << ": " << function.name << " of "
                 << dtype << x.shape() << " at " << n << " along "
                 << options.axis);
    ASSERT_TRUE(Assign(Must(whole.Mut().Slice(written)), y).ok());
    EXPECT_LE(ErrorOf(Must(Eval(Slice(whole, written))), function,
                      Must(Eval(x)), options),
              kMaxError);
    ASSERT_TRUE(Assign(Must(whole.Mut().Slice(written)), 7).ok());
    EXPECT_THAT(whole, TensorEq(sevens));
  }
}

}  // namespace strida::fft
