#ifndef STRIDA_SERDE_BURN_RECORD_H_
#define STRIDA_SERDE_BURN_RECORD_H_

// The parts of a burn record: {metadata, item, _b}.

#include <cstddef>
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

// For MessagePack and JSON.
absl::StatusOr<OpenedFile> OpenNamedRecord(const Input& input,
                                           const serde::Encoding& encoding);

bool IsBinRecord(std::string_view bytes);
absl::StatusOr<OpenedFile> OpenBinRecord(const Input& input,
                                         absl::Span<const std::string> names,
                                         const ReadOptions& options);

absl::Status WriteMpkRecord(const FileContents& contents,
                            const TensorSource& source,
                            const WriteOptions& options, Output& output);

}  // namespace strida::internal

#endif  // STRIDA_SERDE_BURN_RECORD_H_
