// Embeds an ONNX model: loads it, runs it, and prints the first ten answers.
#include <iostream>

#include "strida/strida.h"

using namespace strida;  // NOLINT(google-build-using-namespace)

Expr Classify(const char* model, const char* images, const Device& device) {
  STRIDA_ASSIGN_OR_RETURN(auto session, onnx::Session::Load(model, device));
  STRIDA_ASSIGN_OR_RETURN(auto pixels, LoadTensor(images, device));
  STRIDA_ASSIGN_OR_RETURN(auto outputs, session.Run({{"pixels", pixels}}));
  return Slice(ArgMax(outputs["probabilities"].tensor(), -1), {Range(0, 10)});
}

int main() {
  const auto digits = Eval(Classify("examples/digits/model.onnx",
                                    "examples/digits/pixels.npy", CpuDevice()));
  (digits.ok() ? std::cout : std::cerr) << digits << "\n";
  return digits.ok() ? 0 : 1;
}
