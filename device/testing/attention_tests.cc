// The optional Attention kernel, or what stands in for it.

#include <cmath>
#include <cstdint>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "strida/device/testing/arrangement.h"
#include "strida/device/testing/array.h"
#include "strida/device/testing/harness.h"
#include "strida/device/testing/tests.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/layout.h"
#include "strida/tensor/ops.h"

namespace strida::conformance {
namespace {

using enum Arrangement;
using enum DType;

constexpr double kScale = 0.3;

struct Geometry {
  int64_t batch, queries, keys, key_size, value_size;
  bool causal = false;
  bool masked = false;
};

Array SwapLastAxes(const Array& x) {
  Layout layout = Layout::Contiguous(x.shape);
  std::swap(layout.strides[1], layout.strides[2]);
  layout.shape = {x.shape[0], x.shape[2], x.shape[1]};
  Array result{x.dtype, layout.shape};
  for (const int64_t i : Offsets(layout)) result.values.push_back(x.values[i]);
  return result;
}

// Turns scores into weights. A row that sees no key becomes zeros.
void Weigh(const Geometry& geometry, const Array& mask, Array& scores) {
  for (const std::vector<int64_t>& lane : Lanes(scores.shape, {2})) {
    double sum = 0;
    for (const int64_t i : lane) {
      const bool hidden =
          geometry.causal &&
          i % geometry.keys > i / geometry.keys % geometry.queries;
      const double added = geometry.masked ? mask.values[i % mask.size()] : 0;
      scores.values[i] =
          hidden ? 0 : std::exp(kScale * scores.values[i] + added);
      sum += scores.values[i];
    }
    for (const int64_t i : lane) scores.values[i] /= sum == 0 ? 1 : sum;
  }
}

// Hides half of the keys, all from query 0, and all but the last from query 1.
Array Mask(Harness& h, DType dtype, const Geometry& geometry) {
  Array mask = h.Uniform(dtype, {geometry.queries, geometry.keys}, -2, 2);
  for (int64_t i = 0; i < mask.size(); ++i) {
    if (i < 2 * geometry.keys - 1 || h.RandomBits() % 2 == 0) {
      mask.values[i] = i == 2 * geometry.keys - 1 ? 0 : -INFINITY;
    }
  }
  return mask;
}

void CheckAttention(Harness& h, DType dtype, const Geometry& geometry,
                    Arrangement arrangement = kContiguous) {
  const auto upload = [&](int64_t rows, int64_t columns) {
    return h.Upload(h.Uniform(dtype, {geometry.batch, rows, columns}, -1, 1),
                    arrangement);
  };
  const Operand query = upload(geometry.queries, geometry.key_size);
  const Operand key = upload(geometry.keys, geometry.key_size);
  const Operand value = upload(geometry.keys, geometry.value_size);
  const Operand mask = h.Upload(Mask(h, dtype, geometry), arrangement);

  Array weights = Product(query.host, SwapLastAxes(key.host));
  Weigh(geometry, mask.host, weights);
  Array expected = Product(weights, value.host);
  for (const double element : expected.values) {
    // The values are at most 1, and the weights add up to 1.
    expected.bounds.push_back(32 * Epsilon(dtype == kF64 ? kF64 : kF32) +
                              Ulp(element, dtype) / 2);
  }
  AttentionOptions options{.scale = kScale, .causal = geometry.causal};
  if (geometry.masked) options.mask = mask.tensor;
  h.ExpectAssigned(
      absl::StrCat(Label("attention", query.host, arrangement), " over ",
                   value.host.shape, geometry.causal ? " causal" : "",
                   geometry.masked ? " masked" : ""),
      ScaledDotProductAttention(query.tensor, key.tensor, value.tensor,
                                options),
      expected, ForOutput(arrangement));
}

void AttentionSizesAndMasks(Harness& h) {
  for (const Geometry& geometry : std::vector<Geometry>{
           {1, 1, 1, 1, 1},
           {3, 5, 7, 3, 9},
           {2, 1, 1100, 64, 64},
           {2, 70, 131, 64, 64},
           {1, 33, 40, 130, 17},
           {1, 9, 20, 8, 300},
           {2, 300, 300, 16, 16, /*causal=*/true},
           {2, 20, 70, 16, 16, /*causal=*/true},
           {2, 70, 20, 16, 16, /*causal=*/true},
           {2, 35, 600, 16, 16, /*causal=*/false, /*masked=*/true},
           {2, 70, 70, 16, 16, /*causal=*/true, /*masked=*/true},
       }) {
    CheckAttention(h, kF32, geometry);
  }
}

void AttentionDTypesAndLayouts(Harness& h) {
  constexpr Geometry kGeometry = {3,
                                  19,
                                  37,
                                  16,
                                  16,
                                  /*causal=*/false,
                                  /*masked=*/true};
  for (const DType dtype : h.Supported({kF16, kBF16, kF64})) {
    CheckAttention(h, dtype, kGeometry);
  }
  for (const Arrangement arrangement : kInputArrangements) {
    CheckAttention(h, kF32, kGeometry, arrangement);
  }
}

}  // namespace

std::vector<Test> AttentionTests() {
  return {
      {"AttentionSizesAndMasks", AttentionSizesAndMasks},
      {"AttentionDTypesAndLayouts", AttentionDTypesAndLayouts},
  };
}

}  // namespace strida::conformance
