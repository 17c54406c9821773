#include "strida/serde/zip/deflate.h"

#include <algorithm>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/status_macros.h"
#include "zlib.h"

namespace strida::internal {
namespace {

constexpr size_t kBufferSize = size_t{256} << 10;
// zlib counts in 32 bits.
constexpr size_t kMaxStep = size_t{1} << 30;

Bytef* Bytes(const void* data) {
  return static_cast<Bytef*>(const_cast<void*>(data));
}

}  // namespace

Inflater::Inflater(Input compressed, Framing framing)
    : compressed_(std::move(compressed)),
      stream_(std::make_unique<z_stream>()),
      code_(inflateInit2(stream_.get(), framing == Framing::kRaw
                                            ? -MAX_WBITS
                                            : MAX_WBITS + 16)) {}

Inflater::~Inflater() { inflateEnd(stream_.get()); }

absl::Status Inflater::Refill() {
  // Starts small, for callers that want only a header.
  buffer_.resize(std::min<uint64_t>(
      {compressed_.size() - position_, position_ + 1024, kBufferSize}));
  STRIDA_RETURN_IF_ERROR(compressed_.Read(
      position_,
      {reinterpret_cast<std::byte*>(buffer_.data()), buffer_.size()}));
  position_ += buffer_.size();
  stream_->next_in = Bytes(buffer_.data());
  stream_->avail_in = static_cast<uInt>(buffer_.size());
  return absl::OkStatus();
}

absl::StatusOr<size_t> Inflater::Read(absl::Span<std::byte> out) {
  size_t done = 0;
  while (code_ == Z_OK && done < out.size()) {
    if (stream_->avail_in == 0) STRIDA_RETURN_IF_ERROR(Refill());
    const size_t step = std::min(out.size() - done, kMaxStep);
    stream_->next_out = Bytes(out.data() + done);
    stream_->avail_out = static_cast<uInt>(step);
    code_ = inflate(stream_.get(), Z_NO_FLUSH);
    done += step - stream_->avail_out;
  }
  if (code_ == Z_OK || code_ == Z_STREAM_END) return done;
  if (code_ == Z_BUF_ERROR) return Invalid("the compressed data is truncated");
  return Invalid("cannot decompress: ",
                 stream_->msg != nullptr ? stream_->msg : zError(code_));
}

absl::StatusOr<std::string> Gunzip(const Input& compressed, int64_t max_bytes) {
  Inflater inflater(compressed, Inflater::Framing::kGzip);
  std::string content;
  for (size_t count = kBufferSize; count == kBufferSize;) {
    const size_t start = content.size();
    content.resize(start + kBufferSize);
    STRIDA_ASSIGN_OR_RETURN(
        count, inflater.Read({reinterpret_cast<std::byte*>(&content[start]),
                              kBufferSize}));
    content.resize(start + count);
    if (std::cmp_greater(content.size(), max_bytes)) {
      return Invalid("decompresses to more than max_decompressed_bytes, ",
                     max_bytes);
    }
  }
  return content;
}

absl::Status Deflate(absl::Span<const std::string_view> pieces,
                     Output& output) {
  z_stream stream = {};
  if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, -MAX_WBITS,
                   /*memLevel=*/8, Z_DEFAULT_STRATEGY) != Z_OK) {
    return absl::ResourceExhaustedError("no memory to compress with");
  }
  const absl::Cleanup end = [&] { deflateEnd(&stream); };
  const auto push = [&](std::string_view bytes, int flush) {
    char buffer[16 << 10];
    stream.next_in = Bytes(bytes.data());
    stream.avail_in = static_cast<uInt>(bytes.size());
    do {
      stream.next_out = Bytes(buffer);
      stream.avail_out = sizeof(buffer);
      deflate(&stream, flush);
      STRIDA_RETURN_IF_ERROR(output.Write(
          std::string_view(buffer, sizeof(buffer) - stream.avail_out)));
    } while (stream.avail_out == 0);
    return absl::OkStatus();
  };
  for (const std::string_view piece : pieces) {
    for (size_t start = 0; start < piece.size(); start += kMaxStep) {
      STRIDA_RETURN_IF_ERROR(push(piece.substr(start, kMaxStep), Z_NO_FLUSH));
    }
  }
  return push("", Z_FINISH);
}

}  // namespace strida::internal
