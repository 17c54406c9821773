#ifndef STRIDA_SERDE_ENCODING_DECODER_H_
#define STRIDA_SERDE_ENCODING_DECODER_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/types/span.h"
#include "strida/serde/encoding/encoder.h"
#include "strida/tensor/core/dtype.h"

namespace strida::serde {

// How deep sequences and maps may nest.
inline constexpr int kMaxNesting = 128;

// Reads values of serde's data model from memory, as Rust's Deserializer does.
// It keeps the first error; later calls read nothing and give zeros, so that
// one check at the end is enough. For one thread.
//
//   decoder.Struct({"step", "weights"}, [&](size_t field) {
//     if (field == 0) step = decoder.Number<uint64_t>();
//     if (field == 1) weights.DecodeFrom(decoder);
//   });
class Decoder {
 public:
  enum class Kind : uint8_t {
    kUnknown,  // The input is bad, or is not self-describing.
    kNull,
    kBool,
    kUnsigned,
    kNegative,
    kFloat,
    kString,
    kBytes,
    kSequence,
    kMap,
  };
  // Receives the next whole elements of a sequence, at any alignment. `total`
  // is the bytes of all of them if the encoding says so, and otherwise 0; the
  // input is known to be long enough to justify it. Where the input holds the
  // elements as they are in memory, the only piece points into it.
  using Sink =
      absl::FunctionRef<void(absl::Span<const std::byte> piece, size_t total)>;

  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;
  virtual ~Decoder() = default;

  bool ok() const { return status_.ok(); }
  const absl::Status& status() const { return status_; }
  // Records an InvalidArgument error at the current place.
  void Fail(std::string_view message);
  // Puts `context` before the error's message, if there is an error.
  void Annotate(std::string_view context);
  // The input that has not been read.
  std::string_view rest() const { return {next_, remaining()}; }
  // Fails unless the input is used up.
  void ExpectEnd();

  // Whether Peek() and Skip() work. False for bincode.
  virtual bool self_describing() const = 0;
  virtual Kind Peek() = 0;
  void Skip();

  template <Primitive T>
  T Number() {
    T value{};
    GetNumber(kDTypeOf<T>, reinterpret_cast<std::byte*>(&value));
    return value;
  }
  // UTF-8, valid until the next call.
  virtual std::string_view String() = 0;
  // A whole sequence of numbers of a primitive `dtype`; for u8, also a byte
  // string.
  virtual void Elements(DType dtype, Sink sink) = 0;
  // The same, replacing the contents of a contiguous container.
  template <typename Container, Primitive T = typename Container::value_type>
  void Elements(Container& values);
  // Reads an Option's tag: true if a value follows.
  virtual bool Some() = 0;

  // The callbacks must each read one value. A key lasts for its whole call.
  void Sequence(absl::FunctionRef<void()> item);
  void Map(absl::FunctionRef<void(std::string_view key)> value);
  // Calls `field` once with each index into `names`, of which there are at most
  // 64, in the input's order. As in Rust, a sequence may stand for the struct,
  // unknown fields are skipped, and a missing or repeated one is an error.
  void Struct(absl::Span<const std::string_view> names,
              absl::FunctionRef<void(size_t index)> field);
  // Calls `variant` with an index into `names`, and reads a payload there if
  // there is one. Bincode does not record that, and always says true.
  void Enum(absl::Span<const std::string_view> names,
            absl::FunctionRef<void(size_t index, bool has_payload)> variant);

 protected:
  // An open sequence or map.
  struct Cursor {
    bool is_map = false;
    bool counted = false;  // Whether `size` is known, or a marker ends it.
    uint64_t size = 0;
    uint64_t index = 0;  // The items so far.
  };

  explicit Decoder(std::string_view input)
      : begin_(input.data()), next_(begin_), end_(begin_ + input.size()) {}

  virtual void GetNumber(DType dtype, std::byte* value) = 0;
  // Skips a value that is neither a sequence nor a map.
  virtual void SkipLeaf() = 0;
  virtual void Open(Cursor& cursor) = 0;
  // For a cursor that is not counted: moves to the next item, or past the end.
  virtual bool HasNext(const Cursor& /*cursor*/) { return false; }
  virtual std::string_view Key() { return String(); }
  virtual void SkipSpace() {}
  // The current place, for a message.
  virtual std::string Where() const { return ByteOffset(); }

  size_t remaining() const { return static_cast<size_t>(end_ - next_); }
  // The next `size` bytes, or an error.
  std::string_view Take(uint64_t size) {
    if (size > remaining()) {
      FailTruncated();
      return {};
    }
    next_ += size;
    return {next_ - size, static_cast<size_t>(size)};
  }
  // Fails with "expected `what`", and says what is there instead.
  void Expected(std::string_view what);
  void FailTruncated();

  const char* const begin_;
  const char* next_;
  const char* const end_;

 private:
  std::string ByteOffset() const;
  void Each(bool is_map, absl::FunctionRef<void()> item);
  void Field(std::string_view name, size_t index,
             absl::FunctionRef<void(size_t)> field);

  absl::Status status_;
  int depth_ = 0;
};

template <typename Container, Primitive T>
void Decoder::Elements(Container& values) {
  values.clear();
  Elements(kDTypeOf<T>, [&](absl::Span<const std::byte> piece, size_t total) {
    if (values.empty()) values.reserve(total / sizeof(T));
    if constexpr (sizeof(T) == 1) {
      const auto* first = reinterpret_cast<const T*>(piece.data());
      values.insert(values.end(), first, first + piece.size());
    } else {
      // resize() zeroes, which is free only while the step stays in the cache.
      while (!piece.empty()) {
        const size_t step = std::min<size_t>(piece.size(), 8192);
        const size_t size = values.size();
        values.resize(size + step / sizeof(T));
        std::memcpy(values.data() + size, piece.data(), step);
        piece.remove_prefix(step);
      }
    }
  });
}

}  // namespace strida::serde

#endif  // STRIDA_SERDE_ENCODING_DECODER_H_
