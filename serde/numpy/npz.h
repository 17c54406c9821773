#ifndef STRIDA_SERDE_NUMPY_NPZ_H_
#define STRIDA_SERDE_NUMPY_NPZ_H_

#include "strida/serde/format.h"

namespace strida {

// "npz": a zip archive of NumPy arrays, stored or deflated, of any size. Load
// checks each array's CRC; Map of a stored array does not.
const Format& NpzFormat();

}  // namespace strida

#endif  // STRIDA_SERDE_NUMPY_NPZ_H_
