// The optional Attention kernel, or what stands in for it.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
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
                    Arrangement arrangement = kContiguous,
                    std::optional<DType> cache_dtype = {}) {
  const auto upload = [&](DType of, int64_t rows, int64_t columns) {
    return h.Upload(h.Uniform(of, {geometry.batch, rows, columns}, -1, 1),
                    arrangement);
  };
  const DType cached = cache_dtype.value_or(dtype);
  const Operand query = upload(dtype, geometry.queries, geometry.key_size);
  const Operand key = upload(cached, geometry.keys, geometry.key_size);
  const Operand value = upload(cached, geometry.keys, geometry.value_size);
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
                   cached, value.host.shape, geometry.causal ? " causal" : "",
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

// Each of a batch has its own length and offset, and NaN past that length.
void CheckKeyRange(Harness& h, int64_t queries, int64_t keys, bool causal,
                   bool gives_offset, DType cached = kF32) {
  constexpr int64_t kBatch = 4, kHeads = 3, kSize = 16;
  const Array lengths{kI32, kBatch, {0, 1, 0.5 * keys + 1, keys + 5.0}};
  const Array offsets{kI32, kBatch, {3, 0, -2, 0.25 * keys}};
  const Array query = h.Uniform(kF32, {kBatch, kHeads * queries, kSize}, -1, 1);
  Array key = h.Uniform(cached, {kBatch, keys, kSize}, -1, 1);
  Array value = h.Uniform(cached, {kBatch, keys, kSize}, -1, 1);
  Array weights = Product(query, SwapLastAxes(key));
  for (const std::vector<int64_t>& lane : Lanes(weights.shape, {2})) {
    const int64_t row = lane[0] / keys;
    const int64_t batch = row / (kHeads * queries);
    const double length = std::min<double>(lengths.values[batch], keys);
    const double offset =
        gives_offset ? offsets.values[batch] : length - queries;
    double sum = 0;
    for (int64_t j = 0; j < keys; ++j) {
      const bool seen = j < length && (!causal || j <= row % queries + offset);
      double& weight = weights.values[lane[j]];
      sum += weight = seen ? std::exp(kScale * weight) : 0;
    }
    for (const int64_t i : lane) weights.values[i] /= sum == 0 ? 1 : sum;
  }
  Array expected = Product(weights, value);
  expected.bounds.assign(expected.size(), 32 * Epsilon(kF32));
  for (int64_t i = 0; i < key.size(); ++i) {
    if (i / kSize % keys < lengths.values[i / kSize / keys]) continue;
    key.values[i] = value.values[i] = NAN;
  }
  const auto upload = [&](const Array& array, const Shape& shape) {
    return Reshape(h.Upload(array).tensor, shape);
  };
  // By way of a gather, so that a device also follows its errors through them.
  const Expr all = Arange(kBatch, kI32, h.device());
  AttentionOptions options{
      .scale = kScale,
      .causal = causal,
      .key_length = Take(upload(lengths, {kBatch, 1}), all, 0)};
  if (gives_offset) options.causal_offset = upload(offsets, {kBatch, 1});
  h.Expect(
      absl::StrCat(queries, " queries of ", keys, " ", cached, " keys",
                   causal ? ", causal" : "", gives_offset ? ", offset" : ""),
      Reshape(ScaledDotProductAttention(
                  upload(query, {kBatch, kHeads, queries, kSize}),
                  upload(key, {kBatch, 1, keys, kSize}),
                  upload(value, {kBatch, 1, keys, kSize}), options),
              expected.shape),
      expected);
}

void AttentionKeyRanges(Harness& h) {
  for (const auto& [queries, keys] : {std::pair(1, 600), {5, 8}, {40, 280}}) {
    CheckKeyRange(h, queries, keys, /*causal=*/false, /*gives_offset=*/false);
    CheckKeyRange(h, queries, keys, /*causal=*/true, /*gives_offset=*/false);
    CheckKeyRange(h, queries, keys, /*causal=*/true, /*gives_offset=*/true);
  }
}

// An f32 query, with keys and values that are kept in 16 bits.
void MixedAttention(Harness& h) {
  for (const DType cached : h.Supported({kF16, kBF16})) {
    for (const Geometry& geometry : std::vector<Geometry>{
             {2, 1, 300, 64, 64},
             {3, 5, 7, 3, 9},
             {1, 37, 150, 40, 17, /*causal=*/true, /*masked=*/true},
         }) {
      CheckAttention(h, kF32, geometry, kContiguous, cached);
    }
    CheckKeyRange(h, cached == kF16 ? 1 : 20, 70, /*causal=*/true,
                  /*gives_offset=*/false, cached);
  }
  for (const Arrangement arrangement : {kOffset, kTransposed, kPadded}) {
    for (const int64_t queries : {1, 19}) {
      CheckAttention(h, kF32, {2, queries, 37, 16, 16}, arrangement, kF16);
    }
  }
}

// What a selection hides may be anything, and hiding every key gives NaN.
void AttentionAsSpelledOut(Harness& h) {
  constexpr int64_t kKeys = 9;
  constexpr Geometry kGeometry = {1, 3, kKeys, 4, 4, false, /*masked=*/true};
  const Array query = h.Uniform(kF32, {1, 3, 4}, -1, 1);
  Array key = h.Uniform(kF32, {1, kKeys, 4}, -1, 1);
  const Array value = h.Uniform(kF32, {1, kKeys, 4}, -1, 1);
  Array mask{kF32, {3, kKeys}};
  for (int64_t i = 0; i < 3 * kKeys; ++i) {
    mask.values.push_back(i < kKeys || i % kKeys == 0 ? -INFINITY : 0);
  }
  Array weights = Product(query, SwapLastAxes(key));
  Weigh(kGeometry, mask, weights);
  Array expected = Product(weights, value);
  expected.bounds.assign(expected.size(), 32 * Epsilon(kF32));
  std::fill_n(expected.values.begin(), 4, NAN);
  key.values[0] = NAN;
  const Expr scores =
      MatMul(h.Upload(query).tensor, MatrixTranspose(h.Upload(key).tensor));
  h.Expect("spelled attention",
           MatMul(Softmax(Where(h.Upload(mask).tensor == 0, scores * kScale,
                                -INFINITY)),
                  h.Upload(value).tensor),
           expected);
}

}  // namespace

std::vector<Test> AttentionTests() {
  return {
      {"AttentionSizesAndMasks", AttentionSizesAndMasks},
      {"AttentionDTypesAndLayouts", AttentionDTypesAndLayouts},
      {"AttentionKeyRanges", AttentionKeyRanges},
      {"MixedAttention", MixedAttention},
      {"AttentionAsSpelledOut", AttentionAsSpelledOut},
  };
}

}  // namespace strida::conformance
