#ifndef STRIDA_TENSOR_CORE_OS_TERMINAL_H_
#define STRIDA_TENSOR_CORE_OS_TERMINAL_H_

#include <cstdio>

namespace strida::os {

// The columns of the terminal that `stream` writes to, or 0 if it is not a
// terminal that can move its cursor. A Windows console is set to take UTF-8 and
// escape sequences.
int TerminalWidth(std::FILE* stream);

}  // namespace strida::os

#endif  // STRIDA_TENSOR_CORE_OS_TERMINAL_H_
