#include "strida/tensor/core/os/terminal.h"

#include <sys/ioctl.h>

#include <cstdio>
#include <cstdlib>
#include <string_view>

namespace strida::os {

int TerminalWidth(std::FILE* stream) {
  const char* kind = std::getenv("TERM");
  winsize size{};
  if ((kind != nullptr && std::string_view(kind) == "dumb") ||
      ioctl(fileno(stream), TIOCGWINSZ, &size) != 0) {
    return 0;
  }
  return size.ws_col > 0 ? size.ws_col : 80;
}

}  // namespace strida::os
