#ifndef STRIDA_TOOLS_GPU_KIT_REPORT_H_
#define STRIDA_TOOLS_GPU_KIT_REPORT_H_

#include <ostream>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "strida/tensor/backend/device.h"
#include "strida/tools/gpu_kit/workload.h"

namespace strida::gpu_kit {

// Whether it is a Vulkan device that the CPU plays.
bool IsSoftware(const Device& device);

// Writes each line at once, so that a driver's crash loses none.
class Report {
 public:
  // Starts with the version, and what the device says of itself.
  Report(std::ostream& out, Device device);

  void Fact(std::string_view name, std::string_view value);
  void Heading(std::string_view title);
  // With `judges`, says whether each aim is met.
  void Add(const Row& row, bool judges = false);
  // For a workload that could not run.
  void AddError(std::string_view name, const absl::Status& error);
  // Ends with what has changed about the device, and the totals.
  void Finish();

  int wrong() const { return wrong_; }
  // The first that was added.
  const absl::Status& error() const { return error_; }

 private:
  void Line(std::string_view text);

  std::ostream& out_;
  Device device_;
  std::vector<std::pair<std::string, std::string>> first_facts_;
  int right_ = 0, wrong_ = 0, errors_ = 0;
  absl::Status error_;
};

}  // namespace strida::gpu_kit

#endif  // STRIDA_TOOLS_GPU_KIT_REPORT_H_
