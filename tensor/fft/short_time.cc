#include "strida/tensor/fft/short_time.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/index.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/core/view_map.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/fft/coverage.h"
#include "strida/tensor/fft/fft.h"
#include "strida/tensor/graph/build.h"
#include "strida/tensor/graph/primitives.h"
#include "strida/tensor/ops/arithmetic.h"
#include "strida/tensor/ops/internal/operands.h"
#include "strida/tensor/ops/internal/promotion.h"
#include "strida/tensor/ops/internal/views.h"
#include "strida/tensor/ops/manipulation.h"
#include "strida/tensor/ops/reduction.h"

namespace strida::fft {
namespace {

namespace ops = strida::internal;
using ops::Invalid;

// Keeps the arithmetic on sizes far from overflow.
constexpr int64_t kMaxSize = INT32_MAX;

// What both directions make of their arguments.
struct Framing {
  // `x` in the precision that the transform computes in.
  Expr Promoted(const Expr& x) const {
    return ops::Cast(x,
                     IsComplex(x.dtype()) ? complex : ops::PartDType(complex));
  }

  int64_t hop;
  DType complex;
  int64_t weights;             // How many the window was given with.
  std::optional<Expr> window;  // Of a whole frame.
};

absl::StatusOr<Framing> FramingOf(const Expr& x, int64_t n_fft,
                                  std::optional<int64_t> hop,
                                  const std::optional<Expr>& window) {
  STRIDA_ASSIGN_OR_RETURN(const DType given, ops::ArithmeticDType({x, window}));
  Framing framing = {hop.value_or(n_fft / 4),
                     ops::Promote(ops::ToFloat(given), DType::kC64), n_fft};
  if (n_fft < 1 || n_fft > kMaxSize || framing.hop < 1 ||
      framing.hop > kMaxSize) {
    return Invalid("n_fft and the hop must be from 1 to 2^31 - 1, not ", n_fft,
                   " and ", framing.hop);
  }
  if (!window) return framing;
  framing.weights = window->shape().num_elements();
  if (window->rank() != 1 || framing.weights < 1 || framing.weights > n_fft) {
    return Invalid("the window must be a vector of 1 to ", n_fft,
                   " weights, not ", ops::Describe(*window));
  }
  const int64_t spare = n_fft - framing.weights;
  framing.window = ops::Bordered(framing.Promoted(*window), 0, spare / 2,
                                 spare - spare / 2, 0);
  return framing;
}

// `x` with `extents` in place of its last `count` axes.
Expr ReshapeLast(const Expr& x, int count, const Dims& extents) {
  if (!x.ok()) return x;
  return graph::Reshape(
      x, ops::Chain(
             {ops::Extents(x, ops::AxisRange(0, x.rank() - count)), extents}));
}

// Adds `frames`, [..., count, size], each `hop` later than the one before. Cut
// into pieces of `hop`, piece j of frame i goes to piece i + j of the result.
Expr OverlapAdd(const Expr& frames, int64_t hop) {
  if (!frames.ok()) return frames;
  const int axis = frames.rank() - 2;
  const int64_t size = frames.shape()[axis + 1];
  int64_t many = frames.shape()[axis], few = (size + hop - 1) / hop;
  Expr pieces = ReshapeLast(
      ops::Bordered(frames, axis + 1, 0, few * hop - size, 0), 1, {few, hop});
  // Sums run along the shorter of i and j, which bounds the padding.
  if (few > many) {
    pieces = SwapAxes(pieces, axis, axis + 1);
    std::swap(few, many);
  }
  STRIDA_RETURN_IF_ERROR(pieces.status());
  pieces = ops::Bordered(pieces, axis, few - 1, few - 1, 0);
  STRIDA_RETURN_IF_ERROR(pieces.status());
  ops::ViewMap skew = {ops::WithExtent(pieces.shape(), axis, many + few - 1),
                       Dims(pieces.rank()),
                       {{axis + 1, axis, -1}}};
  skew.start[axis] = few - 1;
  for (int i = 0; i < pieces.rank(); ++i) skew.terms.push_back({i, i, 1});
  return ReshapeLast(Sum(graph::View(pieces, skew), axis + 1), 2,
                     {(many + few - 1) * hop});
}

Expr OverCoverage(const Expr& sums, const Expr& squares) {
  if (!IsComplex(squares.dtype())) return sums / internal::Covering(squares);
  const Expr size = internal::Covering(Abs(squares));
  return sums * (Conj(squares) / size / size);
}

}  // namespace

Expr Stft(const Expr& x, int64_t n_fft, const StftOptions& options) {
  return ops::Operation("Stft", {x, options.window}, [&]() -> Expr {
    STRIDA_RETURN_IF_ERROR(ops::CheckRankAtLeast(x, 1));
    STRIDA_ASSIGN_OR_RETURN(const Framing framing,
                            FramingOf(x, n_fft, options.hop, options.window));
    Expr signal = framing.Promoted(x);
    if (options.center) {
      std::vector<PadWidth> widths(x.rank(), {0, 0});
      widths.back() = {n_fft / 2, n_fft / 2};
      signal = Pad(signal, widths, {.mode = options.pad_mode});
    }
    STRIDA_RETURN_IF_ERROR(signal.status());
    if (signal.shape().dims().back() < n_fft) {
      return Invalid(ops::Describe(x), " is too short for a frame of ", n_fft);
    }
    Expr frames = graph::View(
        signal, ops::WindowMap(signal.shape(), {n_fft}, {framing.hop}, {1}));
    if (framing.window) frames = frames * *framing.window;
    const bool is_real = !IsComplex(frames.dtype());
    if (options.onesided.value_or(false) && !is_real) {
      return Invalid("a complex signal or window has no one-sided spectrum");
    }
    const Options how = {.norm = options.normalized ? Norm::kOrtho
                                                    : Norm::kBackward};
    return MatrixTranspose(options.onesided.value_or(is_real)
                               ? Rfft(frames, how)
                               : Fft(frames, how));
  });
}

Expr Istft(const Expr& spectra, int64_t n_fft, const IstftOptions& options) {
  return ops::Operation("Istft", {spectra, options.window}, [&]() -> Expr {
    STRIDA_RETURN_IF_ERROR(ops::CheckRankAtLeast(spectra, 2));
    STRIDA_ASSIGN_OR_RETURN(
        const Framing framing,
        FramingOf(spectra, n_fft, options.hop, options.window));
    const int last = spectra.rank() - 2;  // Of the result.
    const int64_t bins = spectra.shape()[last];
    const int64_t count = spectra.shape()[last + 1];
    if (bins != n_fft && (options.return_complex || bins != n_fft / 2 + 1)) {
      return Invalid(
          ops::Describe(spectra), " does not have the frequencies of ",
          options.return_complex ? "complex" : "real", " frames of ", n_fft);
    }
    if (count < 1 || count > kMaxSize) {
      return Invalid(ops::Describe(spectra), " must have 1 to 2^31 - 1 frames");
    }
    if (framing.hop > framing.weights) {
      return Invalid("a hop of ", framing.hop,
                     " leaves gaps between windows of ", framing.weights);
    }
    if (options.length.value_or(0) < 0) {
      return Invalid("the length is negative");
    }
    const Expr window = framing.window.value_or(graph::FilledLike(
        1, ops::PartDType(framing.complex), n_fft, {spectra}));
    if (IsComplex(window.dtype()) && !options.return_complex) {
      return Invalid("a complex window needs return_complex");
    }

    const Options how = {
        .n = n_fft,
        .norm = options.normalized ? Norm::kOrtho : Norm::kBackward};
    const Expr rows = MatrixTranspose(framing.Promoted(spectra));
    Expr frames = options.return_complex ? Ifft(rows, how) : Irfft(rows, how);
    if (framing.window) frames = frames * window;
    const Expr squares = graph::Broadcast(window * window, {count, n_fft});

    const int64_t start = options.center ? n_fft / 2 : 0;
    const int64_t available = n_fft + framing.hop * (count - 1) - start;
    const int64_t length = options.length.value_or(available - start);
    const int64_t kept = std::min(length, available);
    const auto added = [&](const Expr& x) {
      return Slice(OverlapAdd(x, framing.hop),
                   {kEllipsis, Range(start, start + kept)});
    };
    const Expr signal = OverCoverage(added(frames), added(squares));
    STRIDA_RETURN_IF_ERROR(signal.status());
    return ops::Bordered(signal, last, 0, length - kept, 0);
  });
}

}  // namespace strida::fft
