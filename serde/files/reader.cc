#include "strida/serde/reader.h"

#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "strida/serde/bytes/text.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/status_macros.h"

namespace strida {
namespace {

using internal::Annotate;
using internal::Invalid;
using internal::Quoted;

absl::Status InFile(std::string_view path, const absl::Status& status) {
  return path.empty() ? status : Annotate(internal::Printable(path), status);
}

absl::Status WrongKind(const Entry& entry) {
  constexpr std::string_view kAdvice[] = {
      "use Load", "use LoadSparse", "use LoadStrings",
      "strida cannot load that type", "use Load"};
  return Invalid("it is ", internal::Printable(entry.TypeString()), ": ",
                 entry.opaque_advice.empty()
                     ? kAdvice[static_cast<int>(entry.kind)]
                     : entry.opaque_advice);
}

// A predicate on entries.
auto IsKind(EntryKind kind) {
  return [kind](const Entry& entry) { return entry.kind == kind; };
}

bool LoadsAsDense(const Entry& entry) {
  return entry.kind == EntryKind::kDense || entry.kind == EntryKind::kQuantized;
}

bool HasBlocks(const Entry& entry) { return !entry.block_type.empty(); }

}  // namespace

struct TensorFile::State {
  // Calls `read` with the index of the entry `name`, if it `suits`.
  template <typename Suits, typename Read>
  auto With(std::string_view name, Suits suits, Read read) const
      -> decltype(read(size_t{})) {
    const auto found = indices.find(name);
    if (found == indices.end()) return InFile(path, NotFound(name));
    const Entry& entry = opened.contents.entries[found->second];
    auto result = suits(entry) ? read(found->second) : WrongKind(entry);
    if (result.ok()) return result;
    if (entry.name.empty()) return InFile(path, result.status());
    return InFile(
        path, Annotate(absl::StrCat("tensor ", Quoted(name)), result.status()));
  }

  absl::Status NotFound(std::string_view name) const {
    const std::vector<Entry>& entries = opened.contents.entries;
    std::string message = absl::StrCat("no tensor is named ", Quoted(name));
    // A checkpoint's names often have a prefix that the caller did not expect.
    for (const Entry& entry : entries) {
      if (entry.name.ends_with(absl::StrCat(".", name))) {
        return absl::NotFoundError(
            absl::StrCat(message, "; did you mean ", Quoted(entry.name), "?"));
      }
    }
    for (size_t i = 0; i < entries.size() && i < 5; ++i) {
      absl::StrAppend(&message, i == 0 ? "; the file has " : ", ",
                      Quoted(entries[i].name));
    }
    if (entries.size() > 5) {
      absl::StrAppend(&message, " and ", entries.size() - 5, " more");
    }
    return absl::NotFoundError(message);
  }

  std::string path;
  std::string stem;
  const Format* format = nullptr;
  OpenedFile opened;
  absl::flat_hash_map<std::string_view, size_t> indices;
};

TensorFile::TensorFile(std::shared_ptr<const State> state)
    : state_(std::move(state)) {}

absl::StatusOr<TensorFile> TensorFile::Open(const Input& input,
                                            const ReadOptions& options) {
  const absl::StatusOr<const Format*> format = FormatForReading(input, options);
  if (!format.ok()) return InFile(input.path(), format.status());
  absl::StatusOr<OpenedFile> opened = (*format)->open(input, options);
  if (!opened.ok()) return InFile(input.path(), opened.status());
  return FromOpened(input.path(), **format, *std::move(opened));
}

absl::StatusOr<TensorFile> TensorFile::FromOpened(std::string_view path,
                                                  const Format& format,
                                                  OpenedFile opened) {
  auto state = std::make_shared<State>();
  state->path = path;
  state->stem = FileStem(path);
  state->format = &format;
  state->opened = std::move(opened);
  const std::vector<Entry>& entries = state->opened.contents.entries;
  state->indices.reserve(entries.size());
  for (size_t i = 0; i < entries.size(); ++i) {
    const Entry& entry = entries[i];
    if (!state->indices.emplace(entry.name, i).second) {
      return InFile(path,
                    Invalid("two tensors are named ", Quoted(entry.name)));
    }
    // A sparse tensor's dense size need not fit in memory.
    if (entry.kind == EntryKind::kSparse) continue;
    if (const absl::Status valid = entry.shape.Validate(SizeOf(entry.dtype));
        !valid.ok()) {
      return InFile(
          path, Annotate(absl::StrCat("tensor ", Quoted(entry.name)), valid));
    }
  }
  if (entries.size() == 1 && entries[0].name.empty()) {
    state->indices.emplace(state->stem, 0);
  }
  return TensorFile(std::move(state));
}

const std::string& TensorFile::path() const { return state_->path; }
const std::vector<std::string>& TensorFile::sibling_paths() const {
  return state_->opened.sibling_paths;
}
const Format& TensorFile::format() const { return *state_->format; }
const FileContents& TensorFile::contents() const {
  return state_->opened.contents;
}

const Entry* TensorFile::Find(std::string_view name) const {
  const auto found = state_->indices.find(name);
  return found == state_->indices.end() ? nullptr : &entries()[found->second];
}

absl::StatusOr<Tensor<>> TensorFile::Load(std::string_view name,
                                          const Device& device) const {
  return state_->With(name, LoadsAsDense, [&](size_t index) {
    return state_->opened.reader->Load(index, device);
  });
}

absl::StatusOr<TensorView<>> TensorFile::Map(std::string_view name,
                                             const Device& device) const {
  return state_->With(name, LoadsAsDense, [&](size_t index) {
    return state_->opened.reader->Map(index, device);
  });
}

absl::StatusOr<SparseTensor> TensorFile::LoadSparse(
    std::string_view name, const Device& device) const {
  return state_->With(name, IsKind(EntryKind::kSparse), [&](size_t index) {
    return state_->opened.reader->LoadSparse(index, device);
  });
}

absl::StatusOr<std::vector<std::string>> TensorFile::LoadStrings(
    std::string_view name) const {
  return state_->With(name, IsKind(EntryKind::kString), [&](size_t index) {
    return state_->opened.reader->LoadStrings(index);
  });
}

absl::StatusOr<Input> TensorFile::MapBlocks(std::string_view name) const {
  return state_->With(name, HasBlocks, [&](size_t index) {
    return state_->opened.reader->MapBlocks(index);
  });
}

TensorSource TensorFile::AsSource(const Device& device) const {
  return {
      .dense = [file = *this,
                device](size_t index) -> absl::StatusOr<TensorView<>> {
        STRIDA_ASSIGN_OR_RETURN(const Tensor<> tensor,
                                file.Load(file.entries()[index].name, device));
        return tensor.View();
      },
      .sparse =
          [file = *this, device](size_t index) {
            return file.LoadSparse(file.entries()[index].name, device);
          },
      .strings =
          [file = *this](size_t index) {
            return file.LoadStrings(file.entries()[index].name);
          },
      .blocks =
          [file = *this](size_t index) {
            return file.MapBlocks(file.entries()[index].name);
          },
  };
}

}  // namespace strida
