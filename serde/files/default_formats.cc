#include "absl/base/no_destructor.h"
#include "strida/serde/burn/burn.h"
#include "strida/serde/gguf/gguf.h"
#include "strida/serde/numpy/npy.h"
#include "strida/serde/numpy/npz.h"
#include "strida/serde/pytorch/pytorch.h"
#include "strida/serde/repr/formats.h"
#include "strida/serde/safetensors/safetensors.h"
#include "strida/serde/tensor_file.h"

namespace strida {

const FormatList& DefaultFormats() {
  // Of two formats with one extension, the earlier is written.
  static const absl::NoDestructor<FormatList> kFormats([] {
    FormatList formats = {
        &SafetensorsFormat(), &SafetensorsIndexFormat(), &NpyFormat(),
        &NpzFormat(),         &PyTorchFormat(),          &TorchScriptFormat(),
        &BurnpackFormat(),    &BurnMpkFormat(),          &BurnJsonFormat(),
        &BurnGzipFormat(),    &BurnBinFormat(),          &GgufFormat(),
    };
    const FormatList& representations = RepresentationFormats();
    formats.insert(formats.end(), representations.begin(),
                   representations.end());
    return formats;
  }());
  return *kFormats;
}

}  // namespace strida
