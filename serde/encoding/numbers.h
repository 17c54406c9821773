#ifndef STRIDA_SERDE_ENCODING_NUMBERS_H_
#define STRIDA_SERDE_ENCODING_NUMBERS_H_

// What the encodings share: the loops over a sequence of numbers, into which
// each inlines its own code for one number.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <type_traits>

#include "absl/functional/function_ref.h"
#include "absl/strings/str_cat.h"
#include "absl/types/span.h"
#include "strida/serde/bytes/text.h"
#include "strida/serde/encoding/decoder.h"
#include "strida/serde/encoding/encoder.h"
#include "strida/serde/encoding/output_buffer.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/dtype.h"

namespace strida::internal {

template <typename T>
T LoadNumber(const void* from) {
  std::conditional_t<std::is_same_v<T, bool>, uint8_t, T> value;
  std::memcpy(&value, from, sizeof(T));
  return static_cast<T>(value);
}

template <typename T>
char* StoreNumber(char* to, T value) {
  std::memcpy(to, &value, sizeof(T));
  return to + sizeof(T);
}

inline uint64_t ReverseBytes(uint64_t bits) { return __builtin_bswap64(bits); }

inline std::string_view CharsOf(absl::Span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}
inline absl::Span<const std::byte> BytesOf(std::string_view chars) {
  return {reinterpret_cast<const std::byte*>(chars.data()), chars.size()};
}

// Calls `visit` with a zero of the type that `dtype` travels as, or else
// returns false.
template <typename Visitor>
bool VisitWireType(DType dtype, Visitor visit) {
  const auto as = [&](auto zero) {
    visit(zero);
    return true;
  };
  switch (dtype) {
    case DType::kBool:
      return as(false);
    case DType::kI8:
      return as(int8_t{});
    case DType::kI16:
      return as(int16_t{});
    case DType::kI32:
      return as(int32_t{});
    case DType::kI64:
      return as(int64_t{});
    case DType::kU8:
      return as(uint8_t{});
    case DType::kU16:
    case DType::kF16:
    case DType::kBF16:
      return as(uint16_t{});
    case DType::kU32:
      return as(uint32_t{});
    case DType::kU64:
      return as(uint64_t{});
    case DType::kF32:
      return as(float{});
    case DType::kF64:
      return as(double{});
    default:
      return false;
  }
}

inline std::string NotPrimitive(DType dtype) {
  return absl::StrCat("serde has no number of type ", dtype);
}

// What a number of `dtype` must look like, for a message.
inline std::string DescribeNumber(DType dtype) {
  if (dtype == DType::kF16 || dtype == DType::kBF16) {
    return absl::StrCat("the bits of ", dtype, " (0 to 65535)");
  }
  if (dtype == DType::kBool) return "a bool";
  return absl::StrCat(IsFloat(dtype) ? "a finite number" : "an integer",
                      " that fits ", dtype);
}

// Whether `text` is short ASCII that JSON need not escape, as names are. This
// is much quicker than the general checks, which would dominate small messages.
inline bool IsPlain(std::string_view text) {
  return text.size() <= 32 &&
         std::all_of(text.begin(), text.end(), [](uint8_t c) {
           return c >= '#' && c <= '~' && c != '\\';
         });
}

// The base of the encoders.
class NumberEncoder : public serde::Encoder {
 protected:
  using Encoder::Encoder;

  template <typename Visitor>
  void Dispatch(DType dtype, Visitor visit) {
    if (!VisitWireType(dtype, visit)) Fail(Invalid(NotPrimitive(dtype)));
  }

  bool CheckUtf8(std::string_view text) {
    if (IsPlain(text) || IsUtf8(text)) return true;
    Fail(Invalid(Quoted(text), " is not UTF-8"));
    return false;
  }

  // Writes each T in `bytes` with `char* put(char*, T)`, which advances by at
  // most `max_size` and may scribble on kScribble bytes beyond that.
  static constexpr size_t kScribble = 48;
  template <typename T, typename Put>
  void PutEach(absl::Span<const std::byte> bytes, size_t max_size, Put put) {
    const size_t batch =
        (serde::OutputBuffer::kBufferSize - kScribble) / max_size;
    size_t count = bytes.size() / sizeof(T);
    output_.Expect(count * max_size);
    for (const std::byte* from = bytes.data(); count > 0 && output_.ok();) {
      const size_t size = std::min(count, batch);
      char* to = output_.Room(size * max_size + kScribble);
      for (size_t i = 0; i < size; ++i, from += sizeof(T)) {
        to = put(to, LoadNumber<T>(from));
      }
      output_.Commit(to);
      count -= size;
    }
  }
};

// The base of the decoders.
class NumberDecoder : public serde::Decoder {
 public:
  // Where the encoding describes itself, None is null and Some has no tag.
  bool Some() override {
    if (Peek() != Kind::kNull) return ok();
    SkipLeaf();
    return false;
  }

 protected:
  using Decoder::Decoder;

  static constexpr size_t kBatchBytes = 4096;
  // The most that a binary encoding spends on a number or a length.
  static constexpr int kMaxSize = 9;

  template <typename Visitor>
  void Dispatch(DType dtype, Visitor visit) {
    if (!VisitWireType(dtype, visit)) Fail(NotPrimitive(dtype));
  }

  // Reads a T with `const char* get(const char*, T&)`, which may look at
  // kMaxSize bytes, and returns null if they are no T. Then so does this.
  template <typename T, typename Get>
  bool GetOne(T& value, Get get) {
    const char* const from = remaining() >= kMaxSize ? next_ : PaddedTail();
    const char* const after = get(from, value);
    if (after == nullptr) return false;
    Take(static_cast<size_t>(after - from));
    return true;
  }

  // The same for `count` of them, in batches.
  template <typename T, typename Get>
  void GetEach(DType dtype, uint64_t count, Sink sink, Get get) {
    if (count > remaining()) return FailTruncated();
    const size_t total = count * sizeof(T);
    T batch[kBatchBytes / sizeof(T)];
    while (count > 0) {
      const size_t size = std::min<uint64_t>(count, std::size(batch));
      const char* from = next_;
      size_t i = 0;
      for (const char* const end = end_; i < size && end - from >= kMaxSize;
           ++i) {
        const char* after = get(from, batch[i]);
        if (after == nullptr) break;
        from = after;
      }
      next_ = from;
      for (; i < size; ++i) {
        if (!GetOne(batch[i], get)) return Expected(DescribeNumber(dtype));
      }
      if (!ok()) return;
      sink({reinterpret_cast<const std::byte*>(batch), size * sizeof(T)},
           total);
      count -= size;
    }
  }

  std::string_view TakeUtf8(uint64_t size) {
    const std::string_view text = Take(size);
    if (IsPlain(text) || IsUtf8(text)) return text;
    Fail("a string is not UTF-8");
    return {};
  }

  // Passes on `count` elements that the input holds as they are in memory.
  void GetVerbatim(uint64_t count, size_t element_size, Sink sink) {
    if (count > remaining() / element_size) return FailTruncated();
    const std::string_view bytes = Take(count * element_size);
    if (!bytes.empty()) sink(BytesOf(bytes), bytes.size());
  }

 private:
  // The last few bytes of the input, with zeros after them.
  const char* PaddedTail() {
    if (!has_tail_) {
      const auto size = std::min<ptrdiff_t>(end_ - begin_, kMaxSize);
      std::copy(end_ - size, end_, tail_ + kMaxSize - size);
      has_tail_ = true;
    }
    return tail_ + kMaxSize - remaining();
  }

  char tail_[2 * kMaxSize] = {};
  bool has_tail_ = false;
};

// The members of an Encoding.
template <typename EncoderType, auto... kArguments>
void WithEncoder(serde::OutputBuffer& output,
                 absl::FunctionRef<void(serde::Encoder&)> use) {
  EncoderType encoder(output, kArguments...);
  use(encoder);
}
template <typename DecoderType>
void WithDecoder(std::string_view input,
                 absl::FunctionRef<void(serde::Decoder&)> use) {
  DecoderType decoder(input);
  use(decoder);
}

}  // namespace strida::internal

#endif  // STRIDA_SERDE_ENCODING_NUMBERS_H_
