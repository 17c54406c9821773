#ifndef STRIDA_TOOLS_CLI_VERSION_H_
#define STRIDA_TOOLS_CLI_VERSION_H_

namespace strida::cli {

// strida_test holds this to MODULE.bazel, which a WORKSPACE build ignores.
inline constexpr char kVersion[] = "strida 0.1.0";

}  // namespace strida::cli

#endif  // STRIDA_TOOLS_CLI_VERSION_H_
