#include "strida/tensor/core/os/terminal.h"

#include <io.h>

#include <cstdio>

#include "strida/tensor/core/os/api_windows.h"

namespace strida::os {

int TerminalWidth(std::FILE* stream) {
  const int descriptor = _fileno(stream);
  if (descriptor < 0) return 0;
  const auto console = reinterpret_cast<HANDLE>(_get_osfhandle(descriptor));
  DWORD mode = 0;
  CONSOLE_SCREEN_BUFFER_INFO screen;
  if (!GetConsoleMode(console, &mode) ||
      !SetConsoleMode(console, mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING) ||
      !SetConsoleOutputCP(CP_UTF8) ||
      !GetConsoleScreenBufferInfo(console, &screen)) {
    return 0;
  }
  return screen.srWindow.Right - screen.srWindow.Left + 1;
}

}  // namespace strida::os
