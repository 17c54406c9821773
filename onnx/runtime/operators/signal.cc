// Fourier transforms, and the mel scale.

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "strida/onnx/runtime/call.h"
#include "strida/onnx/runtime/operators/table.h"
#include "strida/tensor/fft/fft.h"
#include "strida/tensor/fft/short_time.h"
#include "strida/tensor/ops.h"

namespace strida::onnx::internal {
namespace {

// The numbers whose one or two parts lie along the last axis of `x`.
Expr Joined(Call& call, const Expr& x) {
  Expr real = Slice(x, {kEllipsis, 0});
  if (call.Dim(x, -1) == 1) return real;
  if (call.Dim(x, -1) == 2) return Complex(real, Slice(x, {kEllipsis, 1}));
  return Invalid("the last axis of ", x.shape(), " is not of 1 or 2 parts");
}

Expr Parts(const Expr& z) { return Stack({Real(z), Imag(z)}, -1); }

Outputs Transform(Call& call) {
  const int64_t given = call.IsAttribute("axis", 2, 20) ? call.Int("axis", 1)
                                                        : call.ReadInt(2, -2);
  fft::Options options = {.axis = call.Axis(given, call[0].rank())};
  if (call.Has(1)) options.n = call.ReadInt(1);
  const Expr x = Joined(call, call[0]);
  if (!call.Flag("onesided")) {
    return Parts(call.Flag("inverse") ? fft::Ifft(x, options)
                                      : fft::Fft(x, options));
  }
  return call.Flag("inverse") ? ExpandDims(fft::Irfft(x, options), -1)
                              : Parts(fft::Rfft(x, options));
}

Outputs TransformFrames(Call& call) {
  // Exporters leave out the last axis of a real signal.
  const Expr x = call[0].rank() == 2 ? call[0] : Joined(call, call[0]);
  const int64_t window = call.Has(2) ? call.Dim(call[2], 0) : call.Dim(x, -1);
  const int64_t length = call.ReadInt(3, window);
  if (call.Has(2) && length != window) {
    return Invalid("a window of ", window, " does not suit frames of ", length);
  }
  return Parts(
      MatrixTranspose(fft::Stft(x, length,
                                {.hop = call.ReadInt(1),
                                 .window = call.Optional(2),
                                 .center = false,
                                 .onesided = call.Flag("onesided", true)})));
}

// Triangles whose corners are whole bins, evenly spaced in mels.
Outputs MelWeights(Call& call) {
  const int64_t bands = call.Steps(call.ReadInt(0));
  const int64_t length = call.Steps(call.ReadInt(1));
  const double rate = call.ReadFloat(2);
  const auto mels = [&](int input) {
    return std::log1p(call.ReadFloat(input) / 700);
  };
  const double low = mels(3);
  const double step = (mels(4) - low) / static_cast<double>(bands + 2);
  if (bands < 0 || length < 0 || !(rate > 0) || !(low >= 0) || !(step >= 0) ||
      !std::isfinite(step)) {
    return Invalid("its sizes and frequencies are not positive and in order");
  }
  const Expr corners = call.Table<float>(bands + 2, [&](float* bins) {
    for (int64_t i = 0; i < bands + 2; ++i) {
      const double hertz =
          700 * std::expm1(low + static_cast<double>(i) * step);
      const double bin =
          std::floor(static_cast<double>(length + 1) * hertz / rate);
      bins[i] = static_cast<float>(std::min(bin, 1e30));
    }
  });
  const auto corner = [&](int which) {
    return Slice(corners, {Range(which, which + bands)});
  };
  const Expr bin =
      ExpandDims(Arange(length / 2 + 1, DType::kF32, call.device()), 1);
  const Expr foot = Where(bin < corner(1), corner(0), corner(2));
  return AsType(Where(bin == corner(1), 1,
                      Where(foot == corner(1), 0,
                            Maximum((bin - foot) / (corner(1) - foot), 0))),
                call.Type("output_datatype", DType::kF32));
}

constexpr Operator kOperators[] = {
    {"DFT", 17, 1, 3, "axis inverse onesided", RoundedOnce<Transform>,
     kSteeredBy<1, 2>},
    {"MelWeightMatrix", 17, 5, 5, "output_datatype", MelWeights,
     kSteeredBy<0, 1, 2, 3, 4>},
    {"STFT", 17, 2, 4, "onesided", RoundedOnce<TransformFrames>,
     kSteeredBy<1, 3>},
};

}  // namespace

Family SignalOperators() { return kOperators; }

}  // namespace strida::onnx::internal
