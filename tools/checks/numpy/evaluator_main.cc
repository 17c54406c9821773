// Usage: evaluator DEVICE
// Answers check.py's requests, one on each line, until its input ends.

#include <ios>
#include <iostream>
#include <istream>

#include "absl/status/status.h"
#include "strida/device/registry.h"
#include "strida/tensor/backend/device.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tools/checks/numpy/value.h"
#include "strida/tools/checks/numpy/wire.h"

namespace strida::numpy_check {
namespace {

absl::Status Serve(const char* device_name) {
  STRIDA_ASSIGN_OR_RETURN(const Device device, OpenDevice(device_name));
  std::cout << device.info().description << '\n' << std::flush;
  while (!(std::cin >> std::ws).eof()) {
    STRIDA_ASSIGN_OR_RETURN(const Value value, ReadRequest(std::cin, device));
    std::cout << EncodeReply(value) << '\n' << std::flush;
  }
  return absl::OkStatus();
}

}  // namespace
}  // namespace strida::numpy_check

int main(int argc, char** argv) {
  std::ios::sync_with_stdio(false);
  const absl::Status status =
      argc == 2 ? strida::numpy_check::Serve(argv[1])
                : absl::InvalidArgumentError("usage: evaluator DEVICE");
  if (!status.ok()) std::cerr << "evaluator: " << status.message() << '\n';
  return status.ok() ? 0 : 1;
}
