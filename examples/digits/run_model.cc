// Embeds an ONNX model: loads it once, runs it, and prints the first answers.

#include <iostream>

#include "absl/status/status.h"
#include "strida/strida.h"

absl::Status Classify() {
  using namespace strida;  // NOLINT(google-build-using-namespace)
  STRIDA_ASSIGN_OR_RETURN(Device device, OpenDevice("cpu"));
  STRIDA_ASSIGN_OR_RETURN(
      auto session, onnx::Session::Load("examples/digits/model.onnx", device));
  STRIDA_ASSIGN_OR_RETURN(auto pixels,
                          LoadTensor("examples/digits/pixels.npy", device));
  STRIDA_ASSIGN_OR_RETURN(auto outputs, session.Run({{"pixels", pixels}}));
  STRIDA_ASSIGN_OR_RETURN(auto digits,
                          Eval(ArgMax(outputs["probabilities"].tensor(), -1)));
  std::cout << *digits.Slice({Range(0, 10)}) << "\n";
  return absl::OkStatus();
}

int main() {
  const absl::Status status = Classify();
  if (!status.ok()) std::cerr << status.message() << "\n";
  return status.ok() ? 0 : 1;
}
