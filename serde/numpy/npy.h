#ifndef STRIDA_SERDE_NUMPY_NPY_H_
#define STRIDA_SERDE_NUMPY_NPY_H_

#include "strida/serde/format.h"

namespace strida {

// "npy": one unnamed NumPy array. Versions 1 to 3 are read, in either byte
// order and either memory order. What is written equals numpy.save's bytes for
// a row-major array.
const Format& NpyFormat();

}  // namespace strida

#endif  // STRIDA_SERDE_NUMPY_NPY_H_
