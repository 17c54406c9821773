#ifndef STRIDA_EXAMPLES_LLM_JSON_H_
#define STRIDA_EXAMPLES_LLM_JSON_H_

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "simdjson.h"

namespace strida::llm {

// A value in a JSON file, or a missing one, which passes for null. Errors name
// the file, the value's place in it, and the value.
class Json {
 public:
  // The file must hold an object.
  static absl::StatusOr<Json> Read(const std::string& path);

  bool is_null() const { return !value_ || value_->is_null(); }
  Json operator[](std::string_view key) const;

  // T is bool, int32_t, double or std::string_view. A missing value gives
  // `otherwise`, but one that the file sets to null is an error.
  template <typename T>
  absl::StatusOr<T> Get(std::optional<T> otherwise = {}) const;
  // The items of an array. Null has none, and any other value is its only item.
  std::vector<Json> Items() const;
  absl::StatusOr<std::vector<std::pair<std::string_view, Json>>> Fields() const;

  // Whether this is `json`, which is written without spaces.
  bool Is(std::string_view json) const { return Text() == json; }
  // An error unless this Is one of `supported`.
  absl::Status Require(std::initializer_list<std::string_view> supported) const;
  // "config.json: a.b is 5, but " and `complaint`.
  absl::Status Error(std::string_view complaint) const;

 private:
  struct File;

  Json(std::shared_ptr<const File> file, std::string place,
       std::optional<simdjson::dom::element> value);
  Json Field(std::string_view key,
             std::optional<simdjson::dom::element> value) const;
  std::string Text() const;

  std::shared_ptr<const File> file_;
  std::string place_;
  std::optional<simdjson::dom::element> value_;
};

}  // namespace strida::llm

#endif  // STRIDA_EXAMPLES_LLM_JSON_H_
