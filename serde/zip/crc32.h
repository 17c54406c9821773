#ifndef STRIDA_SERDE_ZIP_CRC32_H_
#define STRIDA_SERDE_ZIP_CRC32_H_

#include <cstdint>
#include <string_view>

namespace strida::internal {

// Continues zip's CRC-32 from `crc`, which starts as 0.
uint32_t Crc32(uint32_t crc, std::string_view bytes);

}  // namespace strida::internal

#endif  // STRIDA_SERDE_ZIP_CRC32_H_
