#ifndef STRIDA_TOOLS_CHECKS_FUZZ_MUTATE_MESSAGE_H_
#define STRIDA_TOOLS_CHECKS_FUZZ_MUTATE_MESSAGE_H_

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/types/span.h"

namespace strida::fuzz {

// A ModelProto with one or two fields changed, added or removed; empty if
// `model` does not parse. New strings are the model's own, or among `words`.
std::string MutateModel(std::string_view model, uint32_t seed,
                        absl::Span<const std::string_view> words = {});

}  // namespace strida::fuzz

#endif  // STRIDA_TOOLS_CHECKS_FUZZ_MUTATE_MESSAGE_H_
