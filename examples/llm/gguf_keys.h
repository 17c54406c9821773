#ifndef STRIDA_EXAMPLES_LLM_GGUF_KEYS_H_
#define STRIDA_EXAMPLES_LLM_GGUF_KEYS_H_

#include <optional>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "strida/serde/gguf/gguf.h"

namespace strida::llm {

// Reads a GGUF file's metadata, and keeps the first error.
class GgufKeys {
 public:
  explicit GgufKeys(const TensorFile& file) : file_(file) {}

  const absl::Status& status() const { return status_; }
  bool Has(std::string_view key) const {
    return file_.typed_metadata().Find(key) != nullptr;
  }

  // A missing key gives `otherwise`, and an error gives T().
  template <typename T>
  T Get(std::string_view key, std::optional<T> otherwise = {}) {
    if (otherwise && !Has(key)) return *std::move(otherwise);
    absl::StatusOr<T> value = file_.typed_metadata().Get<T>(key);
    if (value.ok()) return *std::move(value);
    Fail(value.status().message());
    return T();
  }

  // Unless it `holds`: "a.b is 5, but " and `complaint`.
  void Require(bool holds, std::string_view key, std::string_view complaint) {
    if (holds) return;
    const MetadataValue* value = file_.typed_metadata().Find(key);
    Fail(absl::StrCat(key, " is ",
                      value == nullptr  ? "missing"
                      : value->is_array ? value->TypeString()
                                        : value->ToText().substr(0, 80),
                      ", but ", complaint));
  }

  void Fail(std::string_view message) {
    status_.Update(
        absl::InvalidArgumentError(absl::StrCat(file_.path(), ": ", message)));
  }

 private:
  const TensorFile& file_;
  absl::Status status_;
};

}  // namespace strida::llm

#endif  // STRIDA_EXAMPLES_LLM_GGUF_KEYS_H_
