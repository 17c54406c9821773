#include "strida/tools/cli/charts.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <limits>
#include <string>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "strida/tools/cli/statistics.h"
#include "strida/tools/cli/text.h"

namespace strida::cli {
namespace {

// Viridis, as nearly as the 256 colours of a terminal allow.
constexpr int kColors[] = {53, 54, 60, 61,  25,  31,  30,  36,
                           35, 71, 77, 113, 149, 184, 220, 226};
constexpr int kColorOfNonFinite = 196;
constexpr std::string_view kShades = ".:-=+*#%@";
constexpr std::string_view kReset = "\x1b[0m";

// Maps the finite cells' range onto levels.
class Scale {
 public:
  explicit Scale(const Thumbnail& thumbnail) {
    for (const double cell : thumbnail.cells) {
      if (std::isfinite(cell)) {
        low_ = std::min(low_, cell);
        high_ = std::max(high_, cell);
      } else {
        has_non_finite_ = true;
      }
    }
  }

  char Shade(double cell) const {
    return std::isfinite(cell) ? kShades[Level(cell, kShades.size())] : '!';
  }
  int Color(double cell) const {
    return std::isfinite(cell) ? kColors[Level(cell, std::size(kColors))]
                               : kColorOfNonFinite;
  }

  std::string Legend(bool in_color) const {
    const auto swatch = [](int color) {
      return absl::StrCat("\x1b[48;5;", color, "m ", kReset);
    };
    std::string ramp(in_color ? "" : kShades);
    if (in_color) {
      for (const int color : kColors) ramp += swatch(color);
    }
    std::string legend;
    if (low_ <= high_) {
      legend = absl::StrFormat("  %.4g %s %.4g", low_, ramp, high_);
    }
    if (has_non_finite_) {
      absl::StrAppend(&legend, "  ", in_color ? swatch(kColorOfNonFinite) : "!",
                      " NaN or infinite");
    }
    return legend + "\n";
  }

 private:
  size_t Level(double cell, size_t levels) const {
    const double range = high_ / 2 - low_ / 2;
    const double fraction = range > 0 ? (cell / 2 - low_ / 2) / range : 0.5;
    return std::min(static_cast<size_t>(fraction * levels), levels - 1);
  }

  double low_ = std::numeric_limits<double>::infinity();
  double high_ = -std::numeric_limits<double>::infinity();
  bool has_non_finite_ = false;
};

}  // namespace

std::string DrawHistogram(const Statistics& statistics, bool of_integers,
                          int width) {
  const int64_t tallest = *std::ranges::max_element(statistics.bins);
  const int64_t longest_bar = std::clamp(width - 42, 8, 48);
  const auto number = [&](double value) {
    return of_integers && std::abs(value) < 1e15
               ? absl::StrFormat("%.0f", value)
               : absl::StrFormat("%.4g", value);
  };
  Table table("rrrrl");
  double low = statistics.min;
  for (const int64_t count : statistics.bins) {
    const double next = low + statistics.bin_width;
    const double high = std::min(of_integers ? next - 1 : next, statistics.max);
    const bool is_range = statistics.bin_width != 1 || !of_integers;
    // Rounding up keeps a lone outlier visible.
    const int64_t bar = (count * longest_bar + tallest - 1) / tallest;
    table.Add({number(low), is_range ? "to" : "", is_range ? number(high) : "",
               absl::StrCat(count), Repeat("█", bar)});
    low = next;
  }
  return table.ToString("  ");
}

std::string DrawHeatMap(const Thumbnail& thumbnail, int width, bool in_color) {
  const Scale scale(thumbnail);
  const auto cell = [&](int64_t row, int64_t column) {
    return thumbnail.cells[row * thumbnail.columns + column];
  };
  // A small matrix gets a line for each row, and square cells.
  const bool is_small =
      thumbnail.rows <= 16 && 2 * thumbnail.columns + 2 <= width;
  const int64_t rows_per_line = in_color && !is_small ? 2 : 1;
  std::string out;
  for (int64_t row = 0; row < thumbnail.rows; row += rows_per_line) {
    out += "  ";
    const int64_t lower = row + rows_per_line - 1;
    for (int64_t column = 0; column < thumbnail.columns; ++column) {
      if (!in_color) {
        out.append(is_small ? 2 : 1, scale.Shade(cell(row, column)));
        continue;
      }
      absl::StrAppend(&out, "\x1b[38;5;", scale.Color(cell(row, column)));
      if (lower < thumbnail.rows) {
        absl::StrAppend(&out, ";48;5;", scale.Color(cell(lower, column)));
      }
      out += is_small ? "m▀▀" : "m▀";
    }
    absl::StrAppend(&out, in_color ? kReset : "", "\n");
  }
  return out + scale.Legend(in_color);
}

}  // namespace strida::cli
