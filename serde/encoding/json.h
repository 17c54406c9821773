#ifndef STRIDA_SERDE_ENCODING_JSON_H_
#define STRIDA_SERDE_ENCODING_JSON_H_

#include <string_view>

#include "absl/functional/function_ref.h"
#include "strida/serde/encoding/decoder.h"

namespace strida::internal {

// Reads both the compact and the pretty form.
void WithJsonDecoder(std::string_view input,
                     absl::FunctionRef<void(serde::Decoder&)> use);

}  // namespace strida::internal

#endif  // STRIDA_SERDE_ENCODING_JSON_H_
