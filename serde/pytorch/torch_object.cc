#include "strida/serde/pytorch/torch_object.h"

#include <algorithm>
#include <vector>

#include "strida/serde/bytes/little_endian.h"
#include "strida/serde/bytes/text.h"
#include "strida/serde/pytorch/torch_types.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/status_macros.h"

namespace strida::internal {
namespace {

using Kind = PickleNode::Kind;

constexpr size_t kMaxKeySize = 256;

// The tar form's ids are just keys.
bool IsKey(const PickleNode& node) {
  return node.kind == Kind::kPersistent && node.first->kind == Kind::kString &&
         node.first->text.size() <= kMaxKeySize;
}

}  // namespace

TorchStorageType ParseStorageType(const PickleNode& storage_class) {
  if (storage_class.kind != Kind::kGlobal) return {};
  const std::string_view name = storage_class.first->text;
  if (name.empty()) return {};
  if (const TorchType* type = FindTorchType(&TorchType::storage, name)) {
    return {type->dtype, SizeOf(type->dtype), name};
  }
  if (name.ends_with("UntypedStorage")) return {DType::kU8, 1, name};
  const bool is_packed = name == "QUInt4x2Storage" || name == "QUInt2x4Storage";
  return {std::nullopt, is_packed ? 1 : 0, name};
}

absl::StatusOr<TorchStorageId> ParseStorageId(const PickleNode& node) {
  if (node.kind != Kind::kPersistent) return Invalid("it has no storage");
  // ("storage", class, key, device, size[, view])
  const std::vector<const PickleNode*>& fields = node.first->items;
  if (fields.size() < 5 || fields[0]->text != "storage" ||
      fields[1]->kind != Kind::kGlobal || fields[2]->kind != Kind::kString ||
      fields[3]->kind != Kind::kString ||
      fields[2]->text.size() > kMaxKeySize ||
      fields[3]->text.size() > kMaxKeySize) {
    return Invalid("its storage's id is malformed");
  }
  TorchStorageId id = {.type = ParseStorageType(*fields[1]),
                       .key = fields[2]->text,
                       .device = fields[3]->text};
  // A view is (key, offset, size).
  if (fields.size() > 5 && fields[5]->items.size() == 3) {
    id.offset = fields[5]->items[1]->integer;
  }
  return id;
}

std::shared_ptr<TorchStorage> TorchObject::FindStorage(
    const PickleNode& node) const {
  if (node.kind != Kind::kPersistent) return nullptr;
  auto found = storages.end();
  if (IsKey(node)) {
    found = storages.find(node.first->text);
  } else if (const auto id = ParseStorageId(node); id.ok()) {
    found = storages.find(id->key);
  }
  return found == storages.end() ? nullptr : found->second;
}

const TorchObject::OuterTensor* TorchObject::FindOuterTensor(
    const PickleNode& node) const {
  if (!IsKey(node)) return nullptr;
  const auto found = outer_tensors.find(node.first->text);
  return found == outer_tensors.end() ? nullptr : &found->second;
}

absl::StatusOr<std::unique_ptr<Pickle>> TorchStream::NextPickle() {
  auto pickle = ParsePickle(input_.bytes().substr(position_, kMaxPickleSize));
  if (pickle.ok()) position_ += (*pickle)->size;
  return pickle;
}

absl::StatusOr<int64_t> TorchStream::NextInteger() {
  STRIDA_ASSIGN_OR_RETURN(const Input field, input_.Slice(position_, 8));
  position_ += 8;
  return static_cast<int64_t>(ReadLittleEndian(field.bytes()));
}

absl::StatusOr<std::shared_ptr<TorchStorage>> TorchStream::NextStorage(
    std::string_view key, const TorchStorageType& type) {
  if (type.element_size == 0) {
    return Invalid("storage ", Quoted(key), " has no known type");
  }
  STRIDA_ASSIGN_OR_RETURN(const uint64_t count, NextInteger());
  const absl::StatusOr<Input> data = input_.Slice(
      position_, std::min<uint64_t>(count, input_.size()) * type.element_size);
  if (!data.ok()) {
    return Invalid("truncated: storage ", Quoted(key), " has ", count,
                   " elements, which pass the end of the file");
  }
  position_ += data->size();
  return std::make_shared<TorchStorage>(*data);
}

}  // namespace strida::internal
