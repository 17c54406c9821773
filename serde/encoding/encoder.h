#ifndef STRIDA_SERDE_ENCODING_ENCODER_H_
#define STRIDA_SERDE_ENCODING_ENCODER_H_

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "strida/serde/encoding/output_buffer.h"
#include "strida/tensor/core/dtype.h"

namespace strida::serde {

// What serde has a number for: every Element but the complex ones. As in Rust's
// `half` crate, f16 and bf16 travel as the u16 of their bits.
template <typename T>
concept Primitive = Element<T> && (kDTypeOf<T> <= DType::kF64);
constexpr bool IsPrimitive(DType dtype) { return dtype <= DType::kF64; }

// Writes values of serde's data model in one encoding, as Rust's Serializer
// does. An error stays in the OutputBuffer, so no call needs a check. For one
// thread.
//
//   encoder.BeginStruct(2);
//   encoder.Field("step");
//   encoder.Number(step);
//   encoder.Field("weights");
//   weights.EncodeTo(encoder);
//   encoder.EndStruct();
class Encoder {
 public:
  Encoder(const Encoder&) = delete;
  Encoder& operator=(const Encoder&) = delete;
  virtual ~Encoder() = default;

  // Whether fields and variants can be told by name. False for bincode.
  virtual bool self_describing() const = 0;
  bool ok() const { return output_.ok(); }
  // Does nothing if `status` is OK.
  void Fail(const absl::Status& status) { output_.Fail(status); }

  template <Primitive T>
  void Number(T value) {
    PutNumber(kDTypeOf<T>, reinterpret_cast<const std::byte*>(&value));
  }
  // `text` must be UTF-8.
  virtual void String(std::string_view text) = 0;
  // A byte string, as serde_bytes writes. A plain Vec<u8> is Elements().
  virtual void Bytes(absl::Span<const std::byte> bytes) = 0;
  // A whole sequence of numbers of a primitive `dtype`, at any alignment.
  virtual void Elements(DType dtype, absl::Span<const std::byte> bytes) = 0;
  // The same for a contiguous container.
  template <typename Container, Primitive T = typename Container::value_type>
  void Elements(const Container& values) {
    Elements(kDTypeOf<T>, {reinterpret_cast<const std::byte*>(values.data()),
                           values.size() * sizeof(T)});
  }

  // An Option is None(), or Some() and then its value.
  virtual void None() = 0;
  virtual void Some() = 0;
  // A struct with no fields, such as PhantomData.
  virtual void UnitStruct() = 0;

  // Item(), Key() or Field() comes before each of the `size` values.
  virtual void BeginSequence(size_t size) = 0;
  virtual void Item() {}
  virtual void EndSequence() {}
  virtual void BeginMap(size_t size) = 0;
  virtual void Key(std::string_view key) { String(key); }
  virtual void EndMap() {}
  virtual void BeginStruct(size_t size) { BeginMap(size); }
  virtual void Field(std::string_view name) { Key(name); }
  virtual void EndStruct() { EndMap(); }

  // An enum's variant without a payload, and around one.
  virtual void Variant(uint32_t /*index*/, std::string_view name) {
    String(name);
  }
  virtual void BeginVariant(uint32_t /*index*/, std::string_view name) {
    BeginMap(1);
    Key(name);
  }
  virtual void EndVariant() { EndMap(); }

 protected:
  explicit Encoder(OutputBuffer& output) : output_(output) {}
  virtual void PutNumber(DType dtype, const std::byte* value) = 0;

  OutputBuffer& output_;
};

}  // namespace strida::serde

#endif  // STRIDA_SERDE_ENCODING_ENCODER_H_
