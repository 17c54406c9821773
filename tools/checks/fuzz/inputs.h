#ifndef STRIDA_TOOLS_CHECKS_FUZZ_INPUTS_H_
#define STRIDA_TOOLS_CHECKS_FUZZ_INPUTS_H_

// Where the targets get their seeds, and how they present bytes to strida.

#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "strida/serde/input.h"

namespace strida::fuzz {

// These end the program if a file cannot be read.
std::string ReadFile(const std::string& path);
// The files in `folder` with one of `extensions`, in the order of their names.
std::vector<std::string> ReadFiles(
    std::string_view folder,
    std::initializer_list<std::string_view> extensions);

// With the byte after the end poisoned, for AddressSanitizer.
Input InMemory(std::string_view bytes, std::string_view name);

// A file in a temporary folder, beside the shards and the external data that
// the seeds refer to.
Input OnDisk(std::string_view bytes, std::string_view name);

}  // namespace strida::fuzz

#endif  // STRIDA_TOOLS_CHECKS_FUZZ_INPUTS_H_
