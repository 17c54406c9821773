// What a file in a codebase that uses Abseil pays already.

#include <vector>

#include "absl/status/statusor.h"

int main() { return 0; }
