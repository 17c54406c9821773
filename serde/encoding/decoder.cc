#include "strida/serde/encoding/decoder.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/types/span.h"
#include "strida/serde/bytes/text.h"
#include "strida/tensor/core/annotate.h"

namespace strida::serde {
namespace {

using Names = absl::Span<const std::string_view>;

size_t IndexOf(Names names, std::string_view name) {
  return static_cast<size_t>(std::find(names.begin(), names.end(), name) -
                             names.begin());
}

}  // namespace

void Decoder::Fail(std::string_view message) {
  if (ok()) status_ = internal::Invalid(message, " (at ", Where(), ")");
  next_ = end_;
}

void Decoder::Annotate(std::string_view context) {
  if (!ok()) status_ = internal::Annotate(context, status_);
}

void Decoder::FailTruncated() {
  next_ = end_;
  Fail("the input ends too early");
}

void Decoder::Expected(std::string_view what) {
  static constexpr std::string_view kFound[] = {
      "something else",     "null",    "a bool",   "an integer",
      "a negative integer", "a float", "a string", "a byte string",
      "a sequence",         "a map"};
  if (next_ == end_) return FailTruncated();
  if (!self_describing()) return Fail(absl::StrCat("expected ", what));
  Fail(absl::StrCat("expected ", what, ", found ",
                    kFound[static_cast<int>(Peek())]));
}

std::string Decoder::ByteOffset() const {
  return absl::StrCat("byte ", next_ - begin_);
}

void Decoder::ExpectEnd() {
  SkipSpace();
  if (next_ == end_) return;
  Fail(absl::StrCat(remaining(), " bytes follow the end of the value"));
}

void Decoder::Each(bool is_map, absl::FunctionRef<void()> item) {
  if (depth_ == kMaxNesting) {
    return Fail(absl::StrCat("values nest more than ", kMaxNesting, " deep"));
  }
  Cursor cursor{.is_map = is_map};
  Open(cursor);
  ++depth_;
  while (ok() &&
         (cursor.counted ? cursor.index < cursor.size : HasNext(cursor))) {
    item();
    ++cursor.index;
  }
  --depth_;
}

void Decoder::Sequence(absl::FunctionRef<void()> item) { Each(false, item); }

void Decoder::Map(absl::FunctionRef<void(std::string_view)> value) {
  std::string key;  // A copy, since the value's strings may reuse its memory.
  Each(true, [&] {
    key = Key();
    if (ok()) value(key);
  });
}

void Decoder::Skip() {
  const Kind kind = Peek();
  if (kind == Kind::kSequence) return Sequence([&] { Skip(); });
  if (kind == Kind::kMap) return Map([&](std::string_view) { Skip(); });
  SkipLeaf();
}

void Decoder::Field(std::string_view name, size_t index,
                    absl::FunctionRef<void(size_t)> field) {
  if (!ok()) return;
  field(index);
  if (!ok()) Annotate(name);
}

void Decoder::Struct(Names names, absl::FunctionRef<void(size_t)> field) {
  if (!self_describing()) {
    for (size_t i = 0; i < names.size(); ++i) Field(names[i], i, field);
    return;
  }
  if (names.size() > 64) return Fail("a struct has more than 64 fields");
  uint64_t seen = 0;
  const auto read = [&](size_t i) {
    if ((seen >> i & 1) != 0) {
      return Fail(absl::StrCat("the field '", names[i], "' is repeated"));
    }
    seen |= uint64_t{1} << i;
    Field(names[i], i, field);
  };
  if (Peek() == Kind::kSequence) {
    size_t count = 0;
    Sequence([&] {
      if (count < names.size()) return read(count++);
      Fail(absl::StrCat("expected only the fields ",
                        absl::StrJoin(names, ", ")));
    });
  } else {
    Map([&](std::string_view key) {
      const size_t i = IndexOf(names, key);
      return i < names.size() ? read(i) : Skip();
    });
  }
  for (size_t i = 0; i < names.size() && ok(); ++i) {
    if ((seen >> i & 1) == 0) {
      Fail(absl::StrCat("the field '", names[i], "' is missing"));
    }
  }
}

void Decoder::Enum(Names names, absl::FunctionRef<void(size_t, bool)> variant) {
  if (!self_describing()) {
    const auto index = Number<uint32_t>();
    if (index >= names.size()) Fail(absl::StrCat("unknown variant ", index));
    if (ok()) variant(index, true);
    return;
  }
  const auto select = [&](std::string_view name, bool has_payload) {
    const size_t index = IndexOf(names, name);
    if (index == names.size()) {
      Fail(absl::StrCat(internal::Quoted(name), " is not one of ",
                        absl::StrJoin(names, ", ")));
    }
    if (ok()) variant(index, has_payload);
  };
  if (Peek() != Kind::kMap) return select(String(), false);
  int count = 0;
  Map([&](std::string_view name) {
    if (++count > 1) return Fail("an enum names two variants");
    select(name, true);
  });
  if (count == 0) Fail("an enum names no variant");
}

}  // namespace strida::serde
