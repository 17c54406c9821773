#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "absl/base/no_destructor.h"
#include "strida/serde/burn/burn.h"
#include "strida/serde/burn/record.h"
#include "strida/serde/bytes/text.h"
#include "strida/serde/repr/stored.h"
#include "strida/serde/zip/deflate.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/status_macros.h"

namespace strida {
namespace {

using internal::Invalid;
using internal::OpenNamedRecord;

bool IsGzip(const Input& input) {
  return input.bytes().starts_with("\x1f\x8b");
}

// Tells by the first bytes, since any other gzip file may be huge.
absl::Status CheckHoldsRecord(const Input& gzip) {
  std::string start(1024, '\0');
  internal::Inflater inflater(gzip, internal::Inflater::Framing::kGzip);
  STRIDA_ASSIGN_OR_RETURN(
      const size_t size,
      inflater.Read(
          {reinterpret_cast<std::byte*>(start.data()), start.size()}));
  start.resize(size);
  if (internal::IsBinRecord(start)) return absl::OkStatus();
  for (const serde::Encoding* encoding :
       {&serde::kJson, &serde::kMsgpackNamed}) {
    const std::string key = internal::PeekKeys(*encoding, start).outer;
    if (key == "metadata" || key == "item" || key == "_b")
      return absl::OkStatus();
  }
  return Invalid(
      "the gzip file does not hold a burn record; if it holds another tensor "
      "file, decompress it first");
}

absl::StatusOr<Input> Decompress(const Input& input,
                                 const ReadOptions& options) {
  if (!IsGzip(input)) return input;
  STRIDA_RETURN_IF_ERROR(CheckHoldsRecord(input));
  STRIDA_ASSIGN_OR_RETURN(
      std::string bytes,
      internal::Gunzip(input, options.max_decompressed_bytes));
  return Input::FromString(std::move(bytes), input.path());
}

Match SniffRecord(const serde::Encoding& encoding, const Input& input) {
  const auto [outer, inner] = internal::PeekKeys(encoding, input.bytes());
  // The other two come first once a tool has sorted the keys.
  if ((outer == "metadata" && inner == "float") || outer == "_b") {
    return Match::kYes;
  }
  return outer == "item" ? Match::kMaybe : Match::kNo;
}

absl::Status RefuseBin() {
  return Invalid(
      "a burn .bin record has neither names nor structure, so it can be read "
      "only by those who know its module: save it from burn as .mpk or .bpk, "
      "or give the parameters' order to strida::OpenBurnBin");
}

absl::StatusOr<OpenedFile> OpenGzip(const Input& input,
                                    const ReadOptions& options) {
  STRIDA_ASSIGN_OR_RETURN(const Input record, Decompress(input, options));
  if (internal::IsBinRecord(record.bytes())) return RefuseBin();
  const bool is_json =
      !internal::PeekKeys(serde::kJson, record.bytes()).outer.empty();
  return OpenNamedRecord(record, is_json ? serde::kJson : serde::kMsgpackNamed,
                         options);
}

Format NamedRecordFormat(std::string name, std::string extension,
                         const serde::Encoding& encoding) {
  return {
      .name = std::move(name),
      .extensions = {std::move(extension)},
      .sniff = [&](const Input& input) { return SniffRecord(encoding, input); },
      .open =
          [&](const Input& input, const ReadOptions& options) {
            return OpenNamedRecord(input, encoding, options);
          }};
}

}  // namespace

const Format& BurnMpkFormat() {
  static const absl::NoDestructor<Format> kFormat([] {
    Format format = NamedRecordFormat("burn-mpk", ".mpk", serde::kMsgpackNamed);
    format.write = internal::WriteMpkRecord;
    format.holds.id = true;
    return format;
  }());
  return *kFormat;
}

const Format& BurnJsonFormat() {
  static const absl::NoDestructor<Format> kFormat(
      NamedRecordFormat("burn-json", ".json", serde::kJson));
  return *kFormat;
}

const Format& BurnGzipFormat() {
  static const absl::NoDestructor<Format> kFormat(
      Format{.name = "burn-gz",
             .extensions = {".mpk.gz", ".json.gz", ".bin.gz"},
             .sniff =
                 [](const Input& input) {
                   return IsGzip(input) ? Match::kMaybe : Match::kNo;
                 },
             .open = OpenGzip});
  return *kFormat;
}

const Format& BurnBinFormat() {
  // The extension is left to PyTorch.
  static const absl::NoDestructor<Format> kFormat(Format{
      .name = "burn-bin",
      .sniff =
          [](const Input& input) {
            return internal::IsBinRecord(input.bytes()) ? Match::kYes
                                                        : Match::kNo;
          },
      .open = [](const Input&, const ReadOptions&) { return RefuseBin(); }});
  return *kFormat;
}

absl::StatusOr<TensorFile> OpenBurnBin(const Input& input,
                                       absl::Span<const std::string> names,
                                       const ReadOptions& options) {
  const absl::StatusOr<Input> record = Decompress(input, options);
  absl::StatusOr<OpenedFile> opened =
      record.ok() ? internal::OpenBinRecord(*record, names, options)
                  : record.status();
  if (opened.ok()) {
    return TensorFile::FromOpened(input.path(), BurnBinFormat(),
                                  *std::move(opened));
  }
  if (input.path().empty()) return opened.status();
  return internal::Annotate(internal::Printable(input.path()), opened.status());
}

}  // namespace strida
