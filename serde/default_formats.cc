#include "absl/base/no_destructor.h"
#include "strida/serde/tensor_file.h"

namespace strida {

const FormatList& DefaultFormats() {
  // Of two formats with one extension, the earlier is written.
  static const absl::NoDestructor<FormatList> kFormats([] {
    FormatList formats = {};
    return formats;
  }());
  return *kFormats;
}

}  // namespace strida
