#include <iostream>
#include <memory>

#include "absl/status/statusor.h"
#include "strida/device/registry.h"
#include "strida/tensor/backend/device.h"
#include "strida/tools/cli/command.h"
#include "strida/tools/cli/text.h"

namespace strida::cli {
namespace {

class Devices : public Command {
 public:
  Usage Describe() override {
    return {"devices",
            "List the devices that can be opened",
            {},
            R"(The first column is the name that OpenDevice takes.

Example:
  strida devices)"};
  }

  absl::StatusOr<ExitCode> Run() override {
    Table table("ll");
    for (const DeviceInfo& device : ListDevices()) {
      table.Add({device.name, device.description});
    }
    std::cout << table.ToString();
    return kSuccess;
  }
};

}  // namespace

std::unique_ptr<Command> DevicesCommand() {
  return std::make_unique<Devices>();
}

}  // namespace strida::cli
