#ifndef APP_IDX_FORMAT_H_
#define APP_IDX_FORMAT_H_

#include "strida/serde/format.h"

namespace app {

// The IDX files of the MNIST data set, with unsigned bytes for elements.
const strida::Format& IdxFormat();

}  // namespace app

#endif  // APP_IDX_FORMAT_H_
