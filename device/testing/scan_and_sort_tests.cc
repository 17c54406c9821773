// The Scan and Sort kernels.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "strida/device/testing/arrangement.h"
#include "strida/device/testing/array.h"
#include "strida/device/testing/harness.h"
#include "strida/device/testing/special_values.h"
#include "strida/device/testing/tests.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/ops.h"

namespace strida::conformance {
namespace {

using enum Arrangement;
using enum DType;

void CheckScan(Harness& h, bool multiplies, DType dtype, const Shape& shape,
               int64_t axis, Arrangement arrangement = kContiguous) {
  const double limit = IsInteger(dtype) ? 0x1p30 : 4;
  const Operand x = h.Upload(
      multiplies ? h.Factors(dtype, shape, static_cast<double>(shape[axis]))
                 : h.Whole(dtype, shape, -limit, limit),
      arrangement);
  Array expected = x.host;
  for (const std::vector<int64_t>& lane : Lanes(shape, {axis})) {
    for (size_t i = 1; i < lane.size(); ++i) {
      const double before = expected.values[lane[i - 1]];
      double& value = expected.values[lane[i]];
      value = multiplies ? before * value : before + value;
    }
  }
  const auto scan = multiplies ? CumulativeProd : CumulativeSum;
  h.ExpectAssigned(
      absl::StrCat(Label(multiplies ? "CumulativeProd" : "CumulativeSum",
                         x.host, arrangement),
                   " along ", axis),
      scan(x.tensor, axis, {.dtype = dtype}), expected, ForOutput(arrangement));
}

void ScanDTypes(Harness& h) {
  for (const DType dtype : h.Supported(kWide)) {
    for (const bool multiplies : {false, true}) {
      CheckScan(h, multiplies, dtype, {3, 2500}, 1);
      CheckScan(h, multiplies, dtype, {70, 67}, 0);
    }
  }
}

void ScanLayoutsAndSizes(Harness& h) {
  for (const Arrangement arrangement : kInputArrangements) {
    CheckScan(h, false, kF32, {5, 300}, 1, arrangement);
    CheckScan(h, false, kF32, {3, 40, 7}, 1, arrangement);
  }
  for (const int64_t size :
       {1, 2, 7, 16, 33, 255, 256, 257, 1025, 4097, 70'001}) {
    CheckScan(h, false, kF32, {2, size}, 1);
    CheckScan(h, false, kF32, {size, 2}, 1);
  }
  CheckScan(h, false, kF32, 1'100'003, 0);
  CheckScan(h, false, kF32, {20'001, 3}, 0);
}

void CheckSort(Harness& h, const Array& data, int64_t axis, bool descending,
               Arrangement arrangement = kContiguous) {
  const Operand x = h.Upload(data, arrangement);
  const auto is_less = [](double a, double b) {
    return a < b || (std::isnan(b) && !std::isnan(a));
  };
  Array values = x.host;
  Array indices = Array::Zeros(kI64, data.shape);
  for (const std::vector<int64_t>& lane : Lanes(data.shape, {axis})) {
    std::vector<size_t> order(lane.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, [&](size_t i, size_t j) {
      if (descending) std::swap(i, j);
      return is_less(x.host.values[lane[i]], x.host.values[lane[j]]);
    });
    for (size_t i = 0; i < lane.size(); ++i) {
      values.values[lane[i]] = x.host.values[lane[order[i]]];
      indices.values[lane[i]] = static_cast<double>(order[i]);
    }
  }
  const std::string label =
      absl::StrCat(Label("Sort", data, arrangement), " along ", axis,
                   descending ? " descending" : "");
  h.ExpectAssigned(label, Sort(x.tensor, axis, descending), values,
                   ForOutput(arrangement));
  h.ExpectAssigned("Arg" + label, ArgSort(x.tensor, axis, descending), indices,
                   ForOutput(arrangement));
}

// With many ties, and the dtype's extremes, which padding must not displace.
Array SortData(Harness& h, DType dtype, const Shape& shape) {
  Array data = h.Whole(dtype, shape, -300, 300);
  std::vector<double> specials;
  for (const uint64_t bits : SpecialValues(h, dtype)) {
    const double value = Decode(bits, dtype).real();
    if (IsFloat(dtype) || Encode(value, dtype) == bits) {
      specials.push_back(value);
    }
  }
  for (double& value : data.values) {
    const uint64_t choice = h.RandomBits() % (4 * specials.size());
    if (choice < specials.size()) value = specials[choice];
  }
  return data;
}

void SortDTypes(Harness& h) {
  for (const DType dtype : h.Supported(kWide)) {
    for (const bool descending : {false, true}) {
      CheckSort(h, SortData(h, dtype, {3, 2500}), 1, descending);
    }
  }
  for (const DType dtype : h.Supported({kBool, kI8, kF16})) {
    CheckSort(h, SortData(h, dtype, {3, 100}), 1, false);
  }
}

void SortLayoutsAndSizes(Harness& h) {
  for (const Arrangement arrangement : kInputArrangements) {
    CheckSort(h, SortData(h, kF32, {3, 40, 7}), 1, false, arrangement);
  }
  for (const int64_t size :
       {1, 2, 3, 16, 17, 64, 129, 256, 513, 1024, 2049, 40'001}) {
    CheckSort(h, SortData(h, kF32, {2, size}), 1, size % 2 == 0);
  }
  CheckSort(h, SortData(h, kF32, {70'001, 2}), 1, false);
}

}  // namespace

std::vector<Test> ScanAndSortTests() {
  return {
      {"ScanDTypes", ScanDTypes},
      {"ScanLayoutsAndSizes", ScanLayoutsAndSizes},
      {"SortDTypes", SortDTypes},
      {"SortLayoutsAndSizes", SortLayoutsAndSizes},
  };
}

}  // namespace strida::conformance
