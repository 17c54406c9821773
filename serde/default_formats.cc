#include "absl/base/no_destructor.h"
#include "strida/serde/numpy/npy.h"
#include "strida/serde/numpy/npz.h"
#include "strida/serde/safetensors/safetensors.h"
#include "strida/serde/tensor_file.h"

namespace strida {

const FormatList& DefaultFormats() {
  // Of two formats with one extension, the earlier is written.
  static const absl::NoDestructor<FormatList> kFormats([] {
    FormatList formats = {
        &SafetensorsFormat(),
        &SafetensorsIndexFormat(),
        &NpyFormat(),
        &NpzFormat(),
    };
    return formats;
  }());
  return *kFormats;
}

}  // namespace strida
