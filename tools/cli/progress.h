#ifndef STRIDA_TOOLS_CLI_PROGRESS_H_
#define STRIDA_TOOLS_CLI_PROGRESS_H_

#include <cstdint>
#include <string_view>
#include <vector>

#include "absl/time/time.h"
#include "strida/serde/contents.h"

namespace strida::cli {

// A progress bar on stderr. It appears only on a terminal, once the work has
// taken half a second, and is erased when this is destroyed.
class Progress {
 public:
  // The work is to go through the data of `entries`.
  explicit Progress(const std::vector<Entry>& entries);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  // Says that the last step is done, and that one of `bytes` is starting.
  void Step(std::string_view name, int64_t bytes);

 private:
  int64_t total_bytes_ = 1;
  const int width_;  // 0 if stderr is not a terminal.
  int64_t started_bytes_ = 0;
  absl::Time next_draw_;
  bool is_drawn_ = false;
};

}  // namespace strida::cli

#endif  // STRIDA_TOOLS_CLI_PROGRESS_H_
