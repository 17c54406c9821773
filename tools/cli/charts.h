#ifndef STRIDA_TOOLS_CLI_CHARTS_H_
#define STRIDA_TOOLS_CLI_CHARTS_H_

#include <string>

#include "strida/tools/cli/statistics.h"

namespace strida::cli {

// One line for each bin: its range, its count and a bar, within `width`.
std::string DrawHistogram(const Statistics& statistics, bool of_integers,
                          int width);

// The cells and a legend, within `width`: in colour with two rows to a line, or
// else in ASCII shades with one.
std::string DrawHeatMap(const Thumbnail& thumbnail, int width, bool in_color);

}  // namespace strida::cli

#endif  // STRIDA_TOOLS_CLI_CHARTS_H_
