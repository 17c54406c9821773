#include "strida/tensor/fft/host/method.h"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <limits>

#include "strida/tensor/core/shape.h"
#include "strida/tensor/fft/lengths.h"

namespace strida::fft::internal {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

// For each Element.
constexpr double kCopyCost = 8, kProductCost = 3;
// For each panel.
constexpr double kCallCost = 100;

// The longest panel whose order fits its table.
constexpr int64_t kMaxPanelLength = int64_t{1} << 30;

double ButterfliesCost(int64_t length) {
  double cost = 0;
  for (const int64_t radix : Radices(length)) {
    const auto size = static_cast<double>(radix);
    cost += radix % 2 == 0 ? 2 + size / 8 : (radix <= 7 ? 1 : 3) + size / 2;
  }
  return cost * static_cast<double>(length);
}

int64_t ConvolutionLength(int64_t length) {
  int64_t best = 0;
  double best_cost = kInfinity;
  for (const int64_t candidate : ConvolutionLengths(length)) {
    const double cost =
        ButterfliesCost(candidate) + kCopyCost * static_cast<double>(candidate);
    if (cost >= best_cost) continue;
    best = candidate;
    best_cost = cost;
  }
  return best;
}

Split BestFactors(int64_t length, int64_t lanes) {
  Split best = {.cost = kInfinity};
  for (int64_t rows = 2; rows * rows <= length; ++rows) {
    if (length % rows != 0) continue;
    const int64_t columns = length / rows;
    const double cost =
        static_cast<double>(CeilDivide(columns, lanes)) *
            (PanelCost(rows) + 2 * kProductCost * static_cast<double>(rows)) +
        static_cast<double>(CeilDivide(rows, lanes)) * PanelCost(columns);
    if (cost < kInfinity && cost <= best.cost) best = {rows, columns, cost};
  }
  return best;
}

}  // namespace

Dims Radices(int64_t length) {
  Dims radices;
  int twos = std::countr_zero<uint64_t>(length);
  length >>= twos;
  while (twos > 0) {
    int bits = twos == 4 ? 2 : std::min(twos, 3);
    if (radices.empty() && twos >= 4 && twos != 5 && twos % 3 != 0) bits = 4;
    radices.push_back(int64_t{1} << bits);
    twos -= bits;
  }
  for (const int64_t odd : SmallFactors(length)) radices.push_back(odd);
  return radices;
}

int64_t PanelLength(int64_t length) {
  return IsSmooth(length) ? length : ConvolutionLength(length);
}

double PanelCost(int64_t length) {
  const int64_t padded = PanelLength(length);
  if (padded > kMaxPanelLength) return kInfinity;
  const int64_t size = padded == length ? length : 2 * padded;
  double cost = kCopyCost * static_cast<double>(length) +
                ButterfliesCost(padded) * (padded == length ? 1 : 2);
  if (padded != length) cost += kProductCost * static_cast<double>(size);
  // Panels that outgrow the first two caches, and then the last.
  if (size > 256) cost += 4 * static_cast<double>(size);
  if (size > 4096) cost += 16 * static_cast<double>(size);
  if (size > 65536) cost += 64 * static_cast<double>(size);
  return kCallCost + cost;
}

Split BestSplit(int64_t length, int64_t lanes) {
  const Split direct = BestFactors(length, lanes);
  if (IsSmooth(length)) return direct;
  Split chirped = BestFactors(ConvolutionLength(length), lanes);
  chirped.cost *= 2.1;
  return chirped.cost < direct.cost ? chirped : direct;
}

}  // namespace strida::fft::internal
