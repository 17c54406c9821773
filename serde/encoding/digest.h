#ifndef STRIDA_SERDE_ENCODING_DIGEST_H_
#define STRIDA_SERDE_ENCODING_DIGEST_H_

#include <cstdint>
#include <string>
#include <string_view>

namespace strida::internal {

// Opening a file digests no larger attachment than this, to stay quick.
inline constexpr uint64_t kMaxDigestedBytes = uint64_t{16} << 20;

// SHA-256 in hexadecimal, for the fingerprints of FileContents.
std::string Digest(std::string_view bytes);

}  // namespace strida::internal

#endif  // STRIDA_SERDE_ENCODING_DIGEST_H_
