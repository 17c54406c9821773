#ifndef STRIDA_SERDE_WRITER_H_
#define STRIDA_SERDE_WRITER_H_

#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "strida/serde/contents.h"
#include "strida/serde/format.h"
#include "strida/serde/output.h"
#include "strida/tensor/sparse/sparse_tensor.h"
#include "strida/tensor/tensor.h"

namespace strida {

// The entry that describes a tensor.
Entry EntryFor(std::string name, const TensorView<>& tensor);
Entry EntryFor(std::string name, const SparseTensor& tensor);

// Writes and commits `output` as one of `options.formats`, so that a program
// links only the formats that it names; WriteTensorFile in tensor_file.h knows
// them all. `source` is asked for one tensor at a time. An unnamed tensor takes
// the output's stem where it needs a name.
absl::Status WriteTensors(Output output, FileContents contents,
                          const TensorSource& source,
                          const WriteOptions& options);

namespace internal {

// The error for a `format` that has no type for the elements of `entry`.
absl::Status CannotHold(std::string_view format, const Entry& entry);

}  // namespace internal
}  // namespace strida

#endif  // STRIDA_SERDE_WRITER_H_
