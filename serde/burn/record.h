#ifndef STRIDA_SERDE_BURN_RECORD_H_
#define STRIDA_SERDE_BURN_RECORD_H_

// The parts of a burn record: {metadata, item, _b}.

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strida/serde/contents.h"
#include "strida/serde/encoding/decoder.h"
#include "strida/serde/encoding/encoding.h"
#include "strida/serde/format.h"
#include "strida/serde/input.h"
#include "strida/serde/output.h"
#include "strida/tensor/core/dtype.h"

namespace strida::internal {

inline constexpr std::string_view kRecordMetadataFields[] = {
    "float", "int", "format", "version", "settings"};

// The longest name of a tensor, which bounds what listing allocates.
inline constexpr size_t kMaxRecordName = 1024;

void DecodeRecordMetadata(serde::Decoder& decoder, Metadata& metadata);
// The element type that `metadata` gives for "float" or "int".
absl::StatusOr<DType> RecordElement(const Metadata& metadata,
                                    std::string_view field);

// Before 0.14 a record's tensor does not say whether it is of the float or the
// integer type, and 16-bit floats are written as integers. Makes `entry`, whose
// values fit both, opaque until the caller chooses.
void LeaveUndecided(const Metadata& metadata, Entry& entry);
// That choice: `element`, if it is one of the two types.
std::optional<DType> ChosenElement(const Metadata& metadata,
                                   std::optional<DType> element);

// For MessagePack and JSON.
absl::StatusOr<OpenedFile> OpenNamedRecord(const Input& input,
                                           const serde::Encoding& encoding,
                                           const ReadOptions& options);

bool IsBinRecord(std::string_view bytes);
absl::StatusOr<OpenedFile> OpenBinRecord(const Input& input,
                                         absl::Span<const std::string> names,
                                         const ReadOptions& options);

absl::Status WriteMpkRecord(const FileContents& contents,
                            const TensorSource& source,
                            const WriteOptions& options, Output& output);

}  // namespace strida::internal

#endif  // STRIDA_SERDE_BURN_RECORD_H_
