#include "strida/serde/format.h"

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "strida/serde/bytes/text.h"
#include "strida/serde/files/missing_option.h"
#include "strida/serde/io/paths.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/status_macros.h"

namespace strida {
namespace {

using internal::Invalid;

constexpr std::string_view kOnnxAdvice =
    "ONNX is not among the formats: depend on @strida//onnx and add its "
    "formats to the options' `formats`";

std::string Names(const FormatList& formats) {
  return absl::StrJoin(formats, ", ", [](std::string* out, const Format* f) {
    *out += f->name;
  });
}

absl::StatusOr<const Format*> ByName(const FormatList& formats,
                                     std::string_view name) {
  for (const Format* format : formats) {
    if (absl::EqualsIgnoreCase(format->name, name)) return format;
  }
  if (absl::EqualsIgnoreCase(name, "onnx")) return Invalid(kOnnxAdvice);
  return Invalid("unknown format ", internal::Quoted(name),
                 "; the formats are ", Names(formats));
}

// The first format with the longest extension that ends `path`, or null.
const Format* ByExtension(const FormatList& formats, std::string_view path) {
  const Format* best = nullptr;
  size_t longest = 0;
  for (const Format* format : formats) {
    for (const std::string& extension : format->extensions) {
      if (extension.size() > longest &&
          absl::EndsWithIgnoreCase(path, extension)) {
        best = format;
        longest = extension.size();
      }
    }
  }
  return best;
}

bool IsOnnxPath(std::string_view path) {
  return absl::EndsWithIgnoreCase(path, ".onnx") ||
         absl::EndsWithIgnoreCase(path, ".pb");
}

// What people get when a download goes wrong.
absl::Status CheckIsData(std::string_view bytes) {
  if (bytes.empty()) return Invalid("the file is empty");
  if (bytes.starts_with("version https://git-lfs")) {
    return Invalid("this is a Git LFS pointer; `git lfs pull` gets the data");
  }
  if (absl::StartsWithIgnoreCase(bytes, "<!doctype html")) {
    return Invalid("this is a web page, not a tensor file");
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<const Format*> FormatForReading(const Input& input,
                                               const ReadOptions& options) {
  if (!options.format.empty()) return ByName(options.formats, options.format);
  STRIDA_RETURN_IF_ERROR(CheckIsData(input.bytes()));
  FormatList sure;
  FormatList possible;
  for (const Format* format : options.formats) {
    const Match match = format->sniff ? format->sniff(input) : Match::kNo;
    if (match == Match::kYes) sure.push_back(format);
    if (match == Match::kMaybe) possible.push_back(format);
  }
  const std::string_view path = input.path();
  const FormatList& matches = sure.empty() ? possible : sure;
  if (const Format* format = ByExtension(matches, path)) return format;
  if (!sure.empty()) return sure.front();
  // A damaged file gets the best message from the format of its extension.
  if (const Format* format = ByExtension(options.formats, path)) {
    if (possible.size() != 1 || !format->sniff) return format;
  } else if (IsOnnxPath(path)) {
    return Invalid(kOnnxAdvice);
  }
  if (possible.size() == 1) return possible.front();
  return Invalid(internal::kUnknownInputFormat, "; name one of ",
                 Names(possible.empty() ? options.formats : possible));
}

absl::StatusOr<const Format*> FormatForWriting(std::string_view path,
                                               const WriteOptions& options) {
  FormatList writable = options.formats;
  std::erase_if(writable, [](const Format* format) { return !format->write; });
  const Format* format = ByExtension(writable, path);
  if (format == nullptr) format = ByExtension(options.formats, path);
  if (!options.format.empty()) {
    STRIDA_ASSIGN_OR_RETURN(format, ByName(options.formats, options.format));
  }
  if (format == nullptr) {
    if (IsOnnxPath(path)) return Invalid(kOnnxAdvice);
    return Invalid(internal::kUnknownOutputFormat, "; name one of ",
                   Names(writable));
  }
  if (!format->write) {
    return Invalid("the ", format->name, " ", internal::kReadOnlyFormat);
  }
  return format;
}

std::string FileStem(std::string_view path) {
  std::string_view name = internal::BaseName(path);
  if (absl::EndsWithIgnoreCase(name, ".gz")) name.remove_suffix(3);
  name = name.substr(0, name.rfind('.'));
  return std::string(name.empty() ? "tensor" : name);
}

}  // namespace strida
