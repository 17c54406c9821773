#include "strida/examples/llm/json.h"

#include <cstddef>
#include <type_traits>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "strida/serde/input.h"
#include "strida/tensor/core/status_macros.h"

namespace strida::llm {

namespace dom = simdjson::dom;
using simdjson::SUCCESS;

struct Json::File {
  std::string path;
  dom::parser parser;  // Holds the values.
};

Json::Json(std::shared_ptr<const File> file, std::string place,
           std::optional<dom::element> value)
    : file_(std::move(file)), place_(std::move(place)), value_(value) {}

absl::StatusOr<Json> Json::Read(const std::string& path) {
  STRIDA_ASSIGN_OR_RETURN(const Input input, Input::FromFile(path));
  auto file = std::make_shared<File>();
  file->path = path;
  const simdjson::padded_string text(input.bytes());
  dom::object root;
  if (const simdjson::error_code error = file->parser.parse(text).get(root)) {
    return absl::InvalidArgumentError(absl::StrCat(
        path,
        " is not a JSON object in UTF-8: ", simdjson::error_message(error)));
  }
  return Json(file, "", file->parser.doc.root());
}

Json Json::Field(std::string_view key,
                 std::optional<dom::element> value) const {
  return {file_, absl::StrCat(place_, place_.empty() ? "" : ".", key), value};
}

Json Json::operator[](std::string_view key) const {
  std::optional<dom::element> found;
  if (dom::object object; value_ && value_->get(object) == SUCCESS) {
    // The last of a repeated key counts, as in Python.
    for (const auto [name, value] : object) {
      if (name == key) found = value;
    }
  }
  return Field(key, found);
}

template <typename T>
absl::StatusOr<T> Json::Get(std::optional<T> otherwise) const {
  if (!value_ && otherwise) return *otherwise;
  std::conditional_t<std::is_same_v<T, int32_t>, int64_t, T> value{};
  const bool typed = value_ && value_->get(value) == SUCCESS;
  if (typed && value == static_cast<T>(value)) return static_cast<T>(value);
  return Error(std::is_same_v<T, bool>      ? "must be true or false"
               : std::is_same_v<T, int32_t> ? "must be a 32-bit integer"
               : std::is_same_v<T, double>  ? "must be a number"
                                            : "must be a string");
}
template absl::StatusOr<bool> Json::Get(std::optional<bool>) const;
template absl::StatusOr<int32_t> Json::Get(std::optional<int32_t>) const;
template absl::StatusOr<double> Json::Get(std::optional<double>) const;
template absl::StatusOr<std::string_view> Json::Get(
    std::optional<std::string_view>) const;

std::vector<Json> Json::Items() const {
  if (!value_ || value_->is_null()) return {};
  dom::array array;
  if (value_->get(array) != SUCCESS) return {*this};
  std::vector<Json> items;
  for (const dom::element item : array) {
    items.push_back(
        {file_, absl::StrCat(place_, "[", items.size(), "]"), item});
  }
  return items;
}

absl::StatusOr<std::vector<std::pair<std::string_view, Json>>> Json::Fields()
    const {
  dom::object object;
  if (!value_ || value_->get(object) != SUCCESS) {
    return Error("must be an object");
  }
  std::vector<std::pair<std::string_view, Json>> fields;
  for (const auto [key, value] : object) {
    fields.emplace_back(key, Field(key, value));
  }
  return fields;
}

std::string Json::Text() const {
  return value_ ? simdjson::minify(*value_) : "null";
}

absl::Status Json::Require(
    std::initializer_list<std::string_view> supported) const {
  for (const std::string_view json : supported) {
    if (Is(json)) return absl::OkStatus();
  }
  return Error(
      absl::StrCat("only ", absl::StrJoin(supported, " or "), " is supported"));
}

absl::Status Json::Error(std::string_view complaint) const {
  constexpr size_t kLongest = 160;
  std::string text = value_ ? Text() : "missing";
  if (text.size() > kLongest) {
    text = text.substr(0, text.find_last_of("\",: ", kLongest) + 1) + "...";
  }
  return absl::InvalidArgumentError(
      absl::StrCat(file_->path, ": ", absl::Utf8SafeCHexEscape(place_), " is ",
                   text, ", but ", complaint));
}

}  // namespace strida::llm
