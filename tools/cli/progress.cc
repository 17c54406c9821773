#include "strida/tools/cli/progress.h"

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <iostream>
#include <mutex>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "absl/strings/str_format.h"
#include "strida/serde/contents.h"
#include "strida/tensor/core/os/terminal.h"
#include "strida/tools/cli/text.h"

namespace strida::cli {

Progress::Progress(const std::vector<Entry>& entries) {
  const int width = os::TerminalWidth(stderr);
  if (width == 0) return;
  for (const Entry& entry : entries) {
    total_bytes_ = SaturatingAdd(total_bytes_, entry.num_bytes());
  }
  drawer_ = std::thread([this, width] { DrawUntilFinished(width); });
}

Progress::~Progress() {
  if (!drawer_.joinable()) return;
  {
    const std::lock_guard lock(mutex_);
    finished_ = true;
  }
  on_finished_.notify_one();
  drawer_.join();
}

void Progress::Step(std::string_view name, int64_t bytes) {
  const std::lock_guard lock(mutex_);
  done_bytes_ = SaturatingAdd(done_bytes_, step_bytes_);
  step_bytes_ = bytes;
  step_name_ = name;
}

void Progress::DrawUntilFinished(int width) {
  using namespace std::chrono_literals;
  const auto start = std::chrono::steady_clock::now();
  const auto is_finished = [this] { return finished_; };
  std::unique_lock lock(mutex_);
  if (on_finished_.wait_for(lock, 500ms, is_finished)) return;
  do {
    const int64_t seconds = (std::chrono::steady_clock::now() - start) / 1s;
    // With wrapping off, the terminal itself cuts a line that is too long.
    std::cerr << "\r\x1b[K\x1b[?7l" + Line(width, seconds) + "\x1b[?7h";
  } while (!on_finished_.wait_for(lock, 100ms, is_finished));
  std::cerr << "\r\x1b[K";
}

std::string Progress::Line(int width, int64_t seconds) const {
  const double fraction =
      done_bytes_ < total_bytes_
          ? static_cast<double>(done_bytes_) / static_cast<double>(total_bytes_)
          : 1;
  const int length = std::clamp(width / 4, 4, 30);
  const int filled = static_cast<int>(fraction * length);
  return absl::StrFormat("%s%s %3d%%  %s of %s  %d:%02d  %s",
                         Repeat("█", filled), Repeat("░", length - filled),
                         static_cast<int>(fraction * 100),
                         HumanBytes(done_bytes_), HumanBytes(total_bytes_),
                         seconds / 60, seconds % 60, Printable(step_name_));
}

}  // namespace strida::cli
