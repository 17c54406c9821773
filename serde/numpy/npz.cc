#include "strida/serde/numpy/npz.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "absl/base/no_destructor.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "strida/serde/bytes/text.h"
#include "strida/serde/numpy/npy_array.h"
#include "strida/serde/numpy/npy_header.h"
#include "strida/serde/zip/zip_reader.h"
#include "strida/serde/zip/zip_writer.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/memory.h"

namespace strida {
namespace {

using internal::NpyArray;
using internal::ZipContent;
using internal::ZipMember;
using internal::ZipStream;

constexpr std::string_view kSuffix = ".npy";

struct Item {
  ZipMember member;
  NpyArray array;
};

class NpzReader final : public TensorReader {
 public:
  explicit NpzReader(std::vector<Item> items) : items_(std::move(items)) {}

  absl::StatusOr<Tensor<>> Load(size_t index,
                                const Device& device) const override {
    const ZipMember& member = items_[index].member;
    const NpyArray& array = items_[index].array;
    if (!array.layout().c_contig()) {
      STRIDA_ASSIGN_OR_RETURN(const Input npy, ZipContent(member));
      return array.Load(npy, device);
    }
    return FillBytes(
        array.entry.shape, array.entry.dtype, device,
        [&](absl::Span<std::byte> out) {
          ZipStream stream(member);
          STRIDA_RETURN_IF_ERROR(stream.ReadString(array.data_offset).status());
          STRIDA_RETURN_IF_ERROR(stream.Read(out));
          array.Decode(out);
          return stream.Finish();
        });
  }

  absl::StatusOr<TensorView<>> Map(size_t index,
                                   const Device& device) const override {
    const auto& [member, array] = items_[index];
    if (member.is_deflated) return TensorReader::Map(index, device);
    STRIDA_ASSIGN_OR_RETURN(const Input npy, ZipContent(member));
    return array.Map(npy, device);
  }

  absl::StatusOr<std::vector<std::string>> LoadStrings(
      size_t index) const override {
    const auto& [member, array] = items_[index];
    STRIDA_ASSIGN_OR_RETURN(const Input npy, ZipContent(member));
    return array.LoadStrings(npy);
  }

 private:
  std::vector<Item> items_;
};

Match Sniff(const Input& input) {
  const auto name = internal::FirstZipName(input);
  if (!name) return Match::kNo;
  return name->empty() || name->ends_with(kSuffix) ? Match::kYes
                                                   : Match::kMaybe;
}

// Nothing if the member is not an array. As in NumPy its content decides,
// since some writers leave the suffix off.
absl::StatusOr<std::optional<NpyArray>> ReadHeader(const ZipMember& member,
                                                   const ReadOptions& options) {
  ZipStream stream(member);
  STRIDA_ASSIGN_OR_RETURN(
      const std::string prefix,
      stream.ReadString(std::min(member.size, internal::kNpyPrefixSize)));
  // macOS adds a file of attributes for each one that it archives.
  const bool is_named_so =
      member.name.ends_with(kSuffix) && !member.name.starts_with("__MACOSX/");
  if (!is_named_so && !prefix.starts_with(internal::kNpyMagic)) {
    return std::nullopt;
  }
  STRIDA_ASSIGN_OR_RETURN(const uint64_t size, internal::NpyHeaderSize(prefix));
  STRIDA_ASSIGN_OR_RETURN(const std::string rest,
                          stream.ReadString(size - prefix.size()));
  return NpyArray::Parse(prefix + rest, member.size, options.element);
}

absl::StatusOr<OpenedFile> Open(const Input& input,
                                const ReadOptions& options) {
  STRIDA_ASSIGN_OR_RETURN(
      std::vector<ZipMember> members,
      internal::ListZip(input, options.max_decompressed_bytes));
  FileContents contents;
  std::vector<Item> items;
  for (ZipMember& member : members) {
    std::string name = member.name;
    if (name.ends_with(kSuffix)) name.resize(name.size() - kSuffix.size());
    const auto parsed = ReadHeader(member, options);
    if (!parsed.ok()) {
      return internal::Annotate(absl::StrCat("tensor ", internal::Quoted(name)),
                                parsed.status());
    }
    if (const std::optional<NpyArray>& array = *parsed) {
      contents.entries.emplace_back(array->entry).name = std::move(name);
      items.push_back({std::move(member), *array});
    } else {
      contents.skipped.push_back(
          {member.name, absl::StrCat("file of ", member.size, " bytes"),
           internal::ZipFingerprint(member)});
    }
  }
  if (items.empty() && !members.empty()) {
    return internal::Invalid("the zip archive holds no NumPy arrays");
  }
  return OpenedFile{std::move(contents),
                    std::make_unique<NpzReader>(std::move(items))};
}

// NumPy takes the key "a.npy" for the member of the array "a".
absl::Status CheckNames(const FileContents& contents) {
  absl::flat_hash_set<std::string_view> stems;
  for (const Entry& entry : contents.entries) {
    const std::string_view name = entry.name;
    if (name.ends_with(kSuffix))
      stems.insert(name.substr(0, name.size() - kSuffix.size()));
  }
  for (const Entry& entry : contents.entries) {
    if (!stems.contains(entry.name)) continue;
    return internal::Invalid(
        "NumPy cannot tell ", internal::Quoted(entry.name), " from ",
        internal::Quoted(absl::StrCat(entry.name, kSuffix)),
        " in an .npz: rename one");
  }
  return absl::OkStatus();
}

absl::Status Write(const FileContents& contents, const TensorSource& source,
                   const WriteOptions& options, Output& output) {
  STRIDA_RETURN_IF_ERROR(internal::CheckNpyTypes("npz", contents));
  STRIDA_RETURN_IF_ERROR(CheckNames(contents));
  internal::ZipWriter zip(output);
  for (size_t i = 0; i < contents.entries.size(); ++i) {
    STRIDA_RETURN_IF_ERROR(internal::WithNpyArray(
        contents, source, i,
        [&](std::string_view header, std::string_view data) {
          return zip.Add(absl::StrCat(contents.entries[i].name, kSuffix),
                         {header, data}, options.compress);
        }));
  }
  return zip.Finish();
}

}  // namespace

const Format& NpzFormat() {
  static const absl::NoDestructor<Format> kFormat(Format{
      .name = "npz",
      .extensions = {".npz"},
      .sniff = Sniff,
      .open = Open,
      .write = Write,
      .holds = {.strings = true},
  });
  return *kFormat;
}

}  // namespace strida
