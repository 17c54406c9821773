#ifndef STRIDA_SERDE_BURN_PARAM_ID_H_
#define STRIDA_SERDE_BURN_PARAM_ID_H_

// burn's parameter ids. From 0.15 one is a u64, which records spell as the 13
// base32 digits of its little-endian bytes. 0.14 wrote 10 digits, and earlier
// releases a UUID. burn panics on anything else.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace strida::internal {

std::string FormatParamId(uint64_t id);
// Nothing for a UUID.
std::optional<uint64_t> ParseParamId(std::string_view text);
bool IsParamId(std::string_view text);

// An id for a tensor that has none, the same on every run.
uint64_t ParamIdForName(std::string_view name);

}  // namespace strida::internal

#endif  // STRIDA_SERDE_BURN_PARAM_ID_H_
