#ifndef STRIDA_SERDE_REPR_BURN_DTYPE_H_
#define STRIDA_SERDE_REPR_BURN_DTYPE_H_

#include <compare>
#include <cstdint>
#include <optional>
#include <string_view>

#include "absl/status/statusor.h"
#include "strida/serde/encoding/decoder.h"
#include "strida/serde/encoding/encoder.h"
#include "strida/tensor/core/dtype.h"

namespace strida {

// A release of burn: BurnVersion{0, 20}.
struct BurnVersion {
  int major = 0;
  int minor = 0;

  // Takes "0.20", "0.20.1" and "0.22.0-pre.1".
  static absl::StatusOr<BurnVersion> Parse(std::string_view text);

  friend auto operator<=>(const BurnVersion&, const BurnVersion&) = default;
};

// burn's element types.
enum class BurnDType : uint8_t {
  kF64,
  kF32,
  kFlex32,  // From 0.17. Stored as f32.
  kF16,
  kBF16,
  kI64,
  kI32,
  kI16,
  kI8,
  kU64,
  kU32,
  kU16,  // From 0.16.
  kU8,
  kBool,
  kBoolU8,   // From 0.21, as some backends keep bools.
  kBoolU32,  // The same, in four bytes.
  kQFloat,   // Quantized: files list it, but nothing loads it.
};

// "F32", "Bool(U8)".
std::string_view BurnDTypeName(BurnDType dtype);
// What a tensor of `dtype` is loaded as; nothing for kQFloat.
std::optional<DType> ToDType(BurnDType dtype);
std::optional<BurnDType> ToBurnDType(DType dtype);

namespace internal {

// The releases where formats changed.
inline constexpr BurnVersion kFirstWithTensorData = {0, 14};
inline constexpr BurnVersion kFirstWithBoolStore = {0, 21};

// The option `burn_version`, which may be empty.
absl::StatusOr<std::optional<BurnVersion>> OptionalBurnVersion(
    std::string_view text);

// Whether `version`, or else the latest release, has `dtype`.
bool BurnHas(BurnDType dtype, std::optional<BurnVersion> version);

// Bincode needs the version. Otherwise every release's spelling is read, and
// the latest is written unless a version is given.
void EncodeBurnDType(serde::Encoder& encoder, BurnDType dtype,
                     std::optional<BurnVersion> version);
BurnDType DecodeBurnDType(serde::Decoder& decoder,
                          std::optional<BurnVersion> version);

}  // namespace internal
}  // namespace strida

#endif  // STRIDA_SERDE_REPR_BURN_DTYPE_H_
