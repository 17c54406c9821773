#include "strida/serde/encoding/encoding.h"

#include <bit>
#include <cstddef>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "strida/serde/encoding/decoder.h"
#include "strida/serde/encoding/encoder.h"
#include "strida/serde/encoding/output_buffer.h"

namespace strida::serde {

static_assert(std::endian::native == std::endian::little);

absl::Status EncodeWith(const Encoding& encoding, OutputBuffer::Writer writer,
                        absl::FunctionRef<void(Encoder&)> write) {
  OutputBuffer output(&writer);
  encoding.with_encoder(output, write);
  return output.Finish();
}

absl::StatusOr<size_t> DecodeWith(const Encoding& encoding,
                                  std::string_view input,
                                  absl::FunctionRef<void(Decoder&)> read) {
  absl::Status status;
  size_t size = 0;
  encoding.with_decoder(input, [&](Decoder& decoder) {
    read(decoder);
    status = decoder.status();
    size = input.size() - decoder.rest().size();
  });
  if (!status.ok()) return status;
  return size;
}

}  // namespace strida::serde
