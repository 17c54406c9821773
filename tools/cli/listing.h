#ifndef STRIDA_TOOLS_CLI_LISTING_H_
#define STRIDA_TOOLS_CLI_LISTING_H_

// What `inspect` prints, for people and for programs.

#include <string>

#include "strida/onnx/model.h"
#include "strida/serde/contents.h"
#include "strida/tools/cli/input_file.h"

namespace strida::cli {

std::string ListAsText(const InputFile& file);
std::string ListAsJson(const InputFile& file);

// Empty, with a note, if it is malformed: the weights are still worth listing.
onnx::Signature SignatureOf(const onnx::Model& model);

// "f32", "string", or the file's own name for an opaque type.
std::string ElementName(const Entry& entry);

}  // namespace strida::cli

#endif  // STRIDA_TOOLS_CLI_LISTING_H_
