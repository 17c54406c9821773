#ifndef STRIDA_SERDE_PYTORCH_PYTORCH_H_
#define STRIDA_SERDE_PYTORCH_PYTORCH_H_

#include "strida/serde/format.h"

namespace strida {

// "pytorch": what torch.save writes, in any of its three forms, and the
// weights of a TorchScript archive such as tch's .ot. No code in a file is ever
// run. It writes a flat dictionary that torch.load(weights_only=True) opens.
const Format& PyTorchFormat();

// "torchscript": the same reader under the extension .ot, which is not written.
const Format& TorchScriptFormat();

}  // namespace strida

#endif  // STRIDA_SERDE_PYTORCH_PYTORCH_H_
