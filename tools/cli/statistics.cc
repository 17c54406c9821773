#include "strida/tools/cli/statistics.h"

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/tensor.h"
#include "strida/tools/cli/blocks.h"

namespace strida::cli {
namespace {

// Calls `visit(position, value)` for each element in row-major order.
template <typename Visit>
absl::Status ForEachValue(const TensorView<>& tensor, Visit visit) {
  STRIDA_ASSIGN_OR_RETURN(const TensorCow<> flat,
                          tensor.Reshape(tensor.num_elements()));
  for (int64_t position = 0; position < flat.num_elements();) {
    if (IsComplex(flat.dtype())) {
      STRIDA_ASSIGN_OR_RETURN(const auto block,
                              ReadBlock<std::complex<double>>(flat, position));
      for (const auto& value : block) visit(position++, std::abs(value));
    } else {
      STRIDA_ASSIGN_OR_RETURN(const auto block,
                              ReadBlock<double>(flat, position));
      for (const double value : block) visit(position++, value);
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Statistics> Summarize(const TensorView<>& tensor, int max_bins) {
  Statistics result;
  STRIDA_RETURN_IF_ERROR(
      ForEachValue(tensor, [&](int64_t position, double value) {
        if (!std::isfinite(value)) {
          ++(std::isnan(value) ? result.num_nan : result.num_infinite);
          return;
        }
        const bool is_first = result.num_finite++ == 0;
        if (is_first || value < result.min) {
          result.min = value;
          result.min_position = position;
        }
        if (is_first || value > result.max) {
          result.max = value;
          result.max_position = position;
        }
      }));
  if (result.num_finite == 0) return result;

  // Dividing first keeps the widest range of doubles from overflowing.
  double& width = result.bin_width;
  width = result.max / max_bins - result.min / max_bins;
  if (KindOf(tensor.dtype()) < DTypeKind::kFloat) {
    const double span = result.max - result.min + 1;
    width = std::ceil(span / max_bins);
    max_bins = static_cast<int>(std::ceil(span / width));
  }
  result.bins.resize(width > 0 ? max_bins : 1);
  const double last = static_cast<double>(result.bins.size() - 1);
  const double count = static_cast<double>(result.num_finite);
  const double scale =
      std::max(-result.min, result.max) > 1e280 ? 0x1p-64 : 1.0;
  double sum = 0;
  STRIDA_RETURN_IF_ERROR(ForEachValue(tensor, [&](int64_t, double value) {
    if (!std::isfinite(value)) return;
    sum += value * scale;
    const double bin =
        width > 0 ? (value * scale - result.min * scale) / (width * scale) : 0;
    ++result.bins[static_cast<size_t>(std::min(bin, last))];
  }));
  result.mean = sum / count / scale;
  return result;
}

absl::StatusOr<Thumbnail> Shrink(const TensorView<>& matrix, int64_t max_rows,
                                 int64_t max_columns) {
  const int64_t rows = matrix.shape()[0];
  const int64_t columns = matrix.shape()[1];
  Thumbnail result{std::min(rows, max_rows), std::min(columns, max_columns)};
  result.cells.resize(result.rows * result.columns);
  std::vector<int64_t> counts(result.cells.size());
  STRIDA_RETURN_IF_ERROR(
      ForEachValue(matrix, [&](int64_t position, double value) {
        const int64_t cell =
            position / columns * result.rows / rows * result.columns +
            position % columns * result.columns / columns;
        result.cells[cell] += value;
        ++counts[cell];
      }));
  for (size_t i = 0; i < counts.size(); ++i) result.cells[i] /= counts[i];
  return result;
}

}  // namespace strida::cli
