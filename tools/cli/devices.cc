#include <iostream>
#include <memory>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "strida/device/cpu/cpu_device.h"
#include "strida/device/registry.h"
#include "strida/tensor/backend/device.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tools/cli/command.h"
#include "strida/tools/cli/text.h"
#include "strida/tools/gpu_kit/report.h"
#include "strida/tools/gpu_kit/short_form.h"

namespace strida::cli {
namespace {

class Devices : public Command {
 public:
  Usage Describe() override {
    return {"devices",
            "List the devices that can be opened, or test one",
            {{"DEVICE", &name_, "", "The one to test; by default the best GPU"},
             {"--test", &tests_, "", "Check and time its main kernels"}},
            R"(The first column is the name that OpenDevice takes.

--test prints a description of the device, and each kernel's time and its
difference from the CPU's result. It exits with 1 if a result is wrong.

Examples:
  strida devices
  strida devices --test
  strida devices --test vulkan:1)"};
  }

  absl::StatusOr<ExitCode> Run() override {
    if (tests_) return Test();
    if (!name_.empty()) {
      return absl::InvalidArgumentError("a DEVICE is only for --test");
    }
    Table table("ll");
    for (const DeviceInfo& device : ListDevices()) {
      table.Add({device.name, device.description});
    }
    std::cout << table.ToString();
    return kSuccess;
  }

 private:
  absl::StatusOr<ExitCode> Test() const {
    const absl::StatusOr<Device> asked =
        OpenDevice(name_.empty() ? "vulkan" : name_);
    // A GPU that is listed and does not open is a fault to report.
    if (!asked.ok() && (!name_.empty() || ListDevices().size() > 1)) {
      return asked.status();
    }
    const Device device = asked.value_or(CpuDevice());
    gpu_kit::Report report(std::cout, device);
    if (!asked.ok()) report.Fact("no GPU", asked.status().message());
    STRIDA_ASSIGN_OR_RETURN(const bool is_right,
                            gpu_kit::RunShortForm(device, report));
    return is_right ? kSuccess : kDifferent;
  }

  std::string name_;
  bool tests_ = false;
};

}  // namespace

std::unique_ptr<Command> DevicesCommand() {
  return std::make_unique<Devices>();
}

}  // namespace strida::cli
