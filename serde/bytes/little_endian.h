#ifndef STRIDA_SERDE_BYTES_LITTLE_ENDIAN_H_
#define STRIDA_SERDE_BYTES_LITTLE_ENDIAN_H_

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace strida::internal {

// The unsigned integer that is all of `bytes`, at most 8 of them.
inline uint64_t ReadLittleEndian(std::string_view bytes) {
  uint64_t value = 0;
  for (size_t i = 0; i < bytes.size(); ++i) {
    value |= uint64_t{static_cast<uint8_t>(bytes[i])} << (8 * i);
  }
  return value;
}

// The low `size` bytes of `value`.
inline std::string LittleEndian(uint64_t value, size_t size) {
  std::string bytes(size, '\0');
  for (size_t i = 0; i < size; ++i)
    bytes[i] = static_cast<char>(value >> (8 * i));
  return bytes;
}

}  // namespace strida::internal

#endif  // STRIDA_SERDE_BYTES_LITTLE_ENDIAN_H_
