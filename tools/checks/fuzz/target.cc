#include "strida/tools/checks/fuzz/target.h"

#include "absl/types/span.h"

namespace strida::fuzz {

absl::Span<const Target> Targets() {
  static const Target kTargets[] = {
      NumpyTarget(), SafetensorsTarget(), PyTorchTarget(), BurnTarget(),
      GgufTarget(),  ReprTarget(),        OnnxTarget(),    RuntimeTarget()};
  return kTargets;
}

}  // namespace strida::fuzz
