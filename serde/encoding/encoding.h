#ifndef STRIDA_SERDE_ENCODING_ENCODING_H_
#define STRIDA_SERDE_ENCODING_ENCODING_H_

// The encodings of Rust's serde, byte for byte, for any type with the methods
//
//   void EncodeTo(Encoder&, options...) const;
//   void DecodeFrom(Decoder&, options...);
//
// such as the representations in serde/repr. Every function here may be called
// from many threads at once.

#include <cstddef>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "strida/serde/encoding/decoder.h"
#include "strida/serde/encoding/encoder.h"
#include "strida/serde/encoding/output_buffer.h"
#include "strida/tensor/core/status_macros.h"

namespace strida::serde {

// A way to make an Encoder and a Decoder, each for the length of a call.
struct Encoding {
  std::string_view name;
  void (*with_encoder)(OutputBuffer& output,
                       absl::FunctionRef<void(Encoder&)> use);
  void (*with_decoder)(std::string_view input,
                       absl::FunctionRef<void(Decoder&)> use);
};

// Each is named after the Rust call whose bytes it equals.
extern const Encoding kJson;          // serde_json::to_vec
extern const Encoding kPrettyJson;    // serde_json::to_vec_pretty
extern const Encoding kBincode1;      // bincode 1's bincode::serialize
extern const Encoding kBincode2;      // bincode 2's config::standard()
extern const Encoding kMsgpack;       // rmp_serde::to_vec
extern const Encoding kMsgpackNamed;  // rmp_serde::to_vec_named
extern const Encoding kCbor;          // ciborium::into_writer

inline constexpr const Encoding* kEncodings[] = {
    &kJson,    &kPrettyJson,   &kBincode1, &kBincode2,
    &kMsgpack, &kMsgpackNamed, &kCbor};

// Streams what `write` encodes to `writer`, in pieces.
absl::Status EncodeWith(const Encoding& encoding, OutputBuffer::Writer writer,
                        absl::FunctionRef<void(Encoder&)> write);

// Lets `read` decode the start of `input`, and returns the bytes that it used.
absl::StatusOr<size_t> DecodeWith(const Encoding& encoding,
                                  std::string_view input,
                                  absl::FunctionRef<void(Decoder&)> read);

// Appends `value` to `message`, which an error leaves as it was.
template <typename T, typename... Options>
absl::Status EncodeAppend(std::string& message, const T& value,
                          const Encoding& encoding, const Options&... options) {
  const size_t size = message.size();
  OutputBuffer output(&message);
  encoding.with_encoder(
      output, [&](Encoder& encoder) { value.EncodeTo(encoder, options...); });
  absl::Status status = output.Finish();
  if (!status.ok()) message.resize(size);
  return status;
}

template <typename T, typename... Options>
absl::StatusOr<std::string> Encode(const T& value, const Encoding& encoding,
                                   const Options&... options) {
  std::string message;
  STRIDA_RETURN_IF_ERROR(EncodeAppend(message, value, encoding, options...));
  return message;
}

template <typename T>
struct Decoded {
  T value;
  size_t size = 0;  // The bytes that it took.
};

// The value at the start of a longer message.
template <typename T, typename... Options>
absl::StatusOr<Decoded<T>> DecodePrefix(std::string_view message,
                                        const Encoding& encoding,
                                        const Options&... options) {
  Decoded<T> decoded{};
  STRIDA_ASSIGN_OR_RETURN(decoded.size,
                          DecodeWith(encoding, message, [&](Decoder& decoder) {
                            decoded.value.DecodeFrom(decoder, options...);
                          }));
  return decoded;
}

// The value that is all of `message`.
template <typename T, typename... Options>
absl::StatusOr<T> Decode(std::string_view message, const Encoding& encoding,
                         const Options&... options) {
  T value{};
  STRIDA_RETURN_IF_ERROR(DecodeWith(encoding, message, [&](Decoder& decoder) {
                           value.DecodeFrom(decoder, options...);
                           decoder.ExpectEnd();
                         }).status());
  return value;
}

}  // namespace strida::serde

#endif  // STRIDA_SERDE_ENCODING_ENCODING_H_
