#ifndef STRIDA_TOOLS_CLI_STATISTICS_H_
#define STRIDA_TOOLS_CLI_STATISTICS_H_

#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "strida/tensor/tensor.h"

namespace strida::cli {

// What `show` says of a tensor's values: of their magnitudes, if complex.
struct Statistics {
  int64_t num_nan = 0;
  int64_t num_infinite = 0;
  int64_t num_finite = 0;
  // The rest is about the finite values, if there are any.
  double min = 0;
  double max = 0;
  double mean = 0;
  int64_t min_position = 0;  // In row-major order.
  int64_t max_position = 0;
  // Counts in bins of `bin_width` from `min` on. Integers get whole widths.
  std::vector<int64_t> bins;
  double bin_width = 0;
};

absl::StatusOr<Statistics> Summarize(const TensorView<>& tensor, int max_bins);

// A matrix shrunk by averaging rectangles of its elements.
struct Thumbnail {
  int64_t rows = 0;
  int64_t columns = 0;
  std::vector<double> cells;  // Row-major.
};

// `matrix`, which has elements, in at most `max_rows` by `max_columns` cells.
absl::StatusOr<Thumbnail> Shrink(const TensorView<>& matrix, int64_t max_rows,
                                 int64_t max_columns);

}  // namespace strida::cli

#endif  // STRIDA_TOOLS_CLI_STATISTICS_H_
