// The Gather and Scatter kernels.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "strida/device/testing/arrangement.h"
#include "strida/device/testing/array.h"
#include "strida/device/testing/harness.h"
#include "strida/device/testing/tests.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/layout.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/ops.h"

namespace strida::conformance {
namespace {

using enum Arrangement;
using enum DType;

constexpr ScatterMode kCombiningModes[] = {
    ScatterMode::kAdd, ScatterMode::kMultiply, ScatterMode::kMinimum,
    ScatterMode::kMaximum};

Operand Indices(Harness& h, DType dtype, const Shape& shape, int64_t extent,
                Arrangement arrangement = kContiguous) {
  const auto limit = static_cast<double>(extent);
  return h.Upload(h.Whole(dtype, shape, -limit, limit - 1), arrangement);
}

int64_t FromStart(double index, int64_t extent) {
  return static_cast<int64_t>(index) + (index < 0 ? extent : 0);
}

// For each of `indices`, the position that it picks along `axis` of `shape`.
std::vector<int64_t> Picked(const Shape& shape, const Array& indices,
                            int64_t axis) {
  Dims strides = Layout::Contiguous(shape).strides;
  const int64_t step = std::exchange(strides[axis], 0);
  std::vector<int64_t> positions = Offsets({indices.shape, strides});
  for (size_t i = 0; i < positions.size(); ++i) {
    positions[i] += FromStart(indices.values[i], shape[axis]) * step;
  }
  return positions;
}

struct Geometry {
  Shape data;
  Shape indices;  // Broadcasts with `data` on the other axes.
  int64_t axis;

  Shape Full() const {
    Dims dims = data.dims();
    dims[axis] = indices[axis];
    return dims;
  }
};

Array Data(Harness& h, DType dtype, const Shape& shape) {
  const double limit = std::ldexp(1, std::min(BitWidth(dtype), 50) - 2);
  return h.Whole(dtype, shape, -limit, limit);
}

void CheckGather(Harness& h, DType dtype, DType index_dtype,
                 const Geometry& geometry, Arrangement arrangement) {
  const int64_t axis = geometry.axis;
  const Operand x = h.Upload(Data(h, dtype, geometry.data), arrangement);
  const Operand indices = Indices(h, index_dtype, geometry.indices,
                                  geometry.data[axis], arrangement);
  Array expected{dtype, geometry.Full()};
  for (const int64_t position :
       Picked(geometry.data, Broadcast(indices.host, geometry.Full()), axis)) {
    expected.values.push_back(x.host.values[position]);
  }
  h.ExpectAssigned(absl::StrCat(Label("TakeAlongAxis", x.host, arrangement),
                                " at ", index_dtype, geometry.indices),
                   TakeAlongAxis(x.tensor, indices.tensor, axis), expected,
                   ForOutput(arrangement));
}

double Combined(ScatterMode mode, double old, double update) {
  if (mode == ScatterMode::kReplace) return update;
  if (mode == ScatterMode::kAdd) return old + update;
  if (mode == ScatterMode::kMultiply) return old * update;
  if (std::isnan(old) || std::isnan(update)) return NAN;
  return mode == ScatterMode::kMinimum ? std::min(old, update)
                                       : std::max(old, update);
}

void CheckScatter(Harness& h, ScatterMode mode, DType dtype, DType index_dtype,
                  const Geometry& geometry, Arrangement arrangement) {
  const int64_t axis = geometry.axis;
  const int64_t extent = geometry.data[axis];
  const auto collisions = static_cast<double>(geometry.indices[axis]);
  Array values = mode == ScatterMode::kMultiply
                     ? h.Factors(dtype, geometry.Full(), collisions)
                     : h.Whole(dtype, geometry.Full(), -99, 99);
  if (IsFloat(dtype)) values.values[values.size() / 2] = NAN;
  const Operand x = h.Upload(h.Whole(dtype, geometry.data, -9, 9), arrangement);
  const Operand updates = h.Upload(
      values, mode == ScatterMode::kMultiply ? kContiguous : arrangement);
  const Operand indices =
      Indices(h, index_dtype, geometry.indices, extent, arrangement);
  const std::vector<int64_t> positions =
      Picked(geometry.data, Broadcast(indices.host, geometry.Full()), axis);
  Array expected = x.host;
  for (size_t i = 0; i < positions.size(); ++i) {
    double& element = expected.values[positions[i]];
    element = Combined(mode, element, updates.host.values[i]);
  }
  h.ExpectAssigned(
      absl::StrCat(Label("PutAlongAxis", x.host, arrangement), " at ",
                   index_dtype, geometry.indices, " in mode ", mode),
      PutAlongAxis(x.tensor, indices.tensor, updates.tensor, axis, mode),
      expected, ForOutput(arrangement));
}

// Whole rows, single elements, and many indices into few places.
std::vector<Geometry> Geometries() {
  return {{{50, 67}, {131, 1}, 0}, {{9, 300}, {9, 70}, 1}, {7, 5000, 0}};
}

void GatherDTypes(Harness& h) {
  for (const DType index_dtype : h.Supported({kI32, kI64})) {
    for (const DType dtype : h.Supported({kU8, kF16, kF32, kI64})) {
      for (const Geometry& geometry : Geometries()) {
        CheckGather(h, dtype, index_dtype, geometry, kContiguous);
      }
    }
  }
}

void GatherLayoutsAndSizes(Harness& h) {
  for (const Arrangement arrangement : kInputArrangements) {
    CheckGather(h, kF32, kI32, {{50, 67}, {131, 1}, 0}, arrangement);
    CheckGather(h, kU8, kI32, {{4, 9, 5}, {4, 11, 5}, 1}, arrangement);
  }
  CheckGather(h, kF32, kI32, {1, 1, 0}, kContiguous);
  CheckGather(h, kF32, kI32, {100'003, 200'001, 0}, kContiguous);
  CheckGather(h, kF32, kI32, {{5, 40'001}, {7, 1}, 0}, kContiguous);
}

void ScatterKeepsTheLastUpdate(Harness& h) {
  constexpr ScatterMode kMode = ScatterMode::kReplace;
  for (const DType dtype : h.Supported({kU8, kF16, kF32, kI64})) {
    for (const Geometry& geometry : Geometries()) {
      CheckScatter(h, kMode, dtype, kI32, geometry, kContiguous);
    }
  }
  for (const Arrangement arrangement : kInputArrangements) {
    CheckScatter(h, kMode, kF32, kI32, {{4, 9, 5}, {4, 21, 5}, 1}, arrangement);
  }
  CheckScatter(h, kMode, kF32, h.Supports(kI64) ? kI64 : kI32,
               {30'001, 150'001, 0}, kContiguous);
}

void ScatterCombines(Harness& h) {
  for (const ScatterMode mode : kCombiningModes) {
    for (const DType dtype : h.Supported(kWide)) {
      CheckScatter(h, mode, dtype, kI32, {{20, 33}, {131, 1}, 0}, kContiguous);
    }
    CheckScatter(h, mode, kF32, kI32, {7, 5000, 0}, kContiguous);
  }
  for (const Arrangement arrangement : kInputArrangements) {
    CheckScatter(h, ScatterMode::kAdd, kF32, kI32, {{9, 30}, {9, 70}, 1},
                 arrangement);
  }
  CheckScatter(h, ScatterMode::kAdd, kF32, h.Supports(kI64) ? kI64 : kI32,
               {30'001, 150'001, 0}, kContiguous);
}

void ScatterAddRepeatsExactly(Harness& h) {
  const Expr sums = ScatterAdd(
      Zeros(5, kF32, h.device()), {Indices(h, kI32, 100'000, 5).tensor},
      h.Upload(h.Uniform(kF32, 100'000, -1, 1)).tensor);
  const absl::StatusOr<Tensor<>> first = Eval(sums);
  for (int run = 0; run < 3; ++run) {
    h.Expect("the difference between runs", sums - first,
             Array::Zeros(kF32, 5));
  }
}

void SeveralIndexedAxes(Harness& h) {
  const Operand x = h.Upload(h.Whole(kF32, {6, 7, 5}, -99, 99), kPadded);
  const Operand rows = Indices(h, kI32, {11, 1}, 6);
  const Operand columns = Indices(h, h.Supports(kI64) ? kI64 : kI32, 13, 7);
  const Operand updates = h.Upload(h.Whole(kF32, {11, 13, 5}, -99, 99));
  Array gathered = updates.host;
  Array replaced = x.host;
  Array added = x.host;
  for (int64_t i = 0; i < gathered.size(); ++i) {
    const int64_t position = FromStart(rows.host.values[i / 65], 6) * 35 +
                             FromStart(columns.host.values[i / 5 % 13], 7) * 5 +
                             i % 5;
    gathered.values[i] = x.host.values[position];
    replaced.values[position] = updates.host.values[i];
    added.values[position] += updates.host.values[i];
  }
  const Expr at[] = {rows.tensor, columns.tensor};
  h.Expect({{"Gather", Gather(x.tensor, at), gathered},
            {"Scatter", Scatter(x.tensor, at, updates.tensor), replaced},
            {"ScatterAdd", ScatterAdd(x.tensor, at, updates.tensor), added}});
}

void AnIndexOutOfRangeIsAnError(Harness& h) {
  const Operand x = h.Upload(h.Whole(kF32, 10, -9, 9));
  for (const auto& [dtype, index] :
       {std::pair(kI32, 10.0), std::pair(kI32, -11.0), std::pair(kI32, -0x1p31),
        std::pair(kI64, 0x1p32), std::pair(kI64, -0x1p32),
        std::pair(kI64, 0x1p62), std::pair(kI64, -0x1p63),
        std::pair(kU32, 0x1p32 - 1)}) {
    if (!h.Supports(dtype) || (dtype == kU32 && !h.Supports(kI64))) continue;
    Array indices = h.Whole(dtype, 700, 0, 9);
    indices.values[601] = index;
    const Expr at = h.Upload(indices).tensor;
    for (const Expr& expr : {Take(x.tensor, at), Scatter(x.tensor, {at}, 1),
                             ScatterAdd(x.tensor, {at}, 1)}) {
      h.ExpectError(absl::StrCat(dtype, " index ", index), h.Run(expr),
                    absl::StatusCode::kOutOfRange);
    }
  }
  h.Expect("the device afterwards", x.tensor * 1, x.host);
}

}  // namespace

std::vector<Test> IndexingTests() {
  return {
      {"GatherDTypes", GatherDTypes},
      {"GatherLayoutsAndSizes", GatherLayoutsAndSizes},
      {"ScatterKeepsTheLastUpdate", ScatterKeepsTheLastUpdate},
      {"ScatterCombines", ScatterCombines},
      {"ScatterAddRepeatsExactly", ScatterAddRepeatsExactly},
      {"SeveralIndexedAxes", SeveralIndexedAxes},
      {"AnIndexOutOfRangeIsAnError", AnIndexOutOfRangeIsAnError},
  };
}

}  // namespace strida::conformance
