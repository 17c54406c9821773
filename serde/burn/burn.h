#ifndef STRIDA_SERDE_BURN_BURN_H_
#define STRIDA_SERDE_BURN_BURN_H_

// burn's files. A tensor's name is its path in the module, joined with dots.

#include <string>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strida/serde/format.h"
#include "strida/serde/input.h"
#include "strida/serde/reader.h"

namespace strida {

// "burnpack": .bpk, from burn 0.19. Written for the latest release unless
// `burn_version` says otherwise.
const Format& BurnpackFormat();

// The records of burn 0.7 to 0.21. Only "burn-mpk" is written: for 0.21 unless
// `burn_version` says otherwise.
const Format& BurnMpkFormat();   // "burn-mpk": .mpk
const Format& BurnJsonFormat();  // "burn-json": .json
const Format& BurnGzipFormat();  // "burn-gz": .mpk.gz and .json.gz
// "burn-bin": .bin, which it recognizes only to say why it cannot be opened.
const Format& BurnBinFormat();

// Opens a .bin or .bin.gz record of a module, which has neither names nor
// structure. `names` are those of all its parameters and running states, in the
// order that the module declares them. `options.burn_version` overrides the
// release that the record names.
absl::StatusOr<TensorFile> OpenBurnBin(const Input& input,
                                       absl::Span<const std::string> names,
                                       const ReadOptions& options = {});

}  // namespace strida

#endif  // STRIDA_SERDE_BURN_BURN_H_
