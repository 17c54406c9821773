#ifndef STRIDA_TOOLS_CLI_PROGRESS_H_
#define STRIDA_TOOLS_CLI_PROGRESS_H_

#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "strida/serde/contents.h"

namespace strida::cli {

// A progress bar on stderr. It appears only on a terminal, once the work has
// taken half a second, and is erased when this is destroyed. A thread of its
// own draws it, so that its clock runs during a long step too.
class Progress {
 public:
  // The work is to go through the data of `entries`.
  explicit Progress(const std::vector<Entry>& entries);
  ~Progress();

  // Says that the last step is done, and that one of `bytes` is starting.
  void Step(std::string_view name, int64_t bytes);

 private:
  void DrawUntilFinished(int width);
  std::string Line(int width, int64_t seconds) const;

  int64_t total_bytes_ = 0;
  std::mutex mutex_;  // Guards the next four.
  int64_t done_bytes_ = 0;
  int64_t step_bytes_ = 0;
  std::string step_name_;
  bool finished_ = false;
  std::condition_variable on_finished_;
  std::thread drawer_;
};

}  // namespace strida::cli

#endif  // STRIDA_TOOLS_CLI_PROGRESS_H_
