#include "strida/serde/gguf/gguf.h"

#include "absl/base/no_destructor.h"
#include "strida/serde/gguf/header.h"
#include "strida/serde/gguf/reader.h"
#include "strida/serde/gguf/writer.h"
#include "strida/tensor/core/status_macros.h"

namespace strida {
namespace {

Match Sniff(const Input& input) {
  return input.bytes().starts_with(internal::kGgufMagic) ? Match::kYes
                                                         : Match::kNo;
}

}  // namespace

const Format& GgufFormat() {
  static const absl::NoDestructor<Format> kFormat(Format{
      .name = "gguf",
      .extensions = {".gguf"},
      .sniff = Sniff,
      .open = internal::OpenGgufFiles,
      .write = internal::WriteGguf,
      .holds = {.metadata = true, .blocks = true, .typed_metadata = true},
  });
  return *kFormat;
}

absl::StatusOr<TensorFile> OpenGguf(std::string_view path) {
  STRIDA_ASSIGN_OR_RETURN(const Input input, Input::FromFile(path));
  // Without a name, a Git LFS pointer or a web page gets its own message.
  const bool by_name = !path.ends_with(".gguf");
  return TensorFile::Open(input, {.format = by_name ? GgufFormat().name : "",
                                  .formats = {&GgufFormat()}});
}

}  // namespace strida
