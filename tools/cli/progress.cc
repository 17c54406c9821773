#include "strida/tools/cli/progress.h"

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <iostream>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_format.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "strida/serde/contents.h"
#include "strida/tensor/core/os/terminal.h"
#include "strida/tools/cli/text.h"

namespace strida::cli {

Progress::Progress(const std::vector<Entry>& entries)
    : width_(os::TerminalWidth(stderr)),
      next_draw_(absl::Now() + absl::Milliseconds(500)) {
  for (const Entry& entry : entries) {
    total_bytes_ = SaturatingAdd(total_bytes_, entry.num_bytes());
  }
}

void Progress::Step(std::string_view name, int64_t bytes) {
  const int64_t done = started_bytes_;
  started_bytes_ = SaturatingAdd(done, bytes);
  // A step this large takes long enough to deserve a bar before it starts.
  constexpr int64_t kSlowStep = 500'000'000;
  if (width_ == 0 || (bytes < kSlowStep && absl::Now() < next_draw_)) return;
  next_draw_ = absl::Now() + absl::Milliseconds(100);

  const double fraction =
      std::min(static_cast<double>(done) / total_bytes_, 1.0);
  const int length = std::clamp(width_ / 3, 4, 30);
  const int filled = static_cast<int>(fraction * length);
  const std::string line = absl::StrFormat(
      "%s%s %3d%%  %s of %s  %s", Repeat("█", filled),
      Repeat("░", length - filled), static_cast<int>(fraction * 100),
      HumanBytes(done), HumanBytes(total_bytes_), Printable(name));
  // With wrapping off, the terminal itself cuts a line that is too long.
  std::cerr << "\r\x1b[K\x1b[?7l" + line + "\x1b[?7h";
  is_drawn_ = true;
}

Progress::~Progress() {
  if (is_drawn_) std::cerr << "\r\x1b[K";
}

}  // namespace strida::cli
