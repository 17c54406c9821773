#ifndef STRIDA_SERDE_REPR_FORMATS_H_
#define STRIDA_SERDE_REPR_FORMATS_H_

#include "strida/serde/format.h"

namespace strida {

// The files that hold one representation in one encoding, and so one unnamed
// tensor: "tensor-repr:json", "data-serialize:bincode2", "tensor-data:cbor".
// They have no extension; those that name their fields are told by content.
// DataSerialize needs the option `element`, and TensorData in bincode needs
// `burn_version`.
const FormatList& RepresentationFormats();

}  // namespace strida

#endif  // STRIDA_SERDE_REPR_FORMATS_H_
