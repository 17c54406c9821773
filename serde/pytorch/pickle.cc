#include "strida/serde/pytorch/pickle.h"

#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "strida/serde/bytes/little_endian.h"
#include "strida/tensor/core/annotate.h"

namespace strida::internal {
namespace {

using Kind = PickleNode::Kind;
using Op = PickleOp;

// Nothing if `utf8` has a character past U+00FF.
std::optional<std::string> ToLatin1(std::string_view utf8) {
  std::string bytes(utf8.size(), '\0');
  size_t size = 0;
  for (size_t i = 0; i < utf8.size(); ++i) {
    auto byte = static_cast<uint8_t>(utf8[i]);
    if (byte >= 0x80) {
      if ((byte & 0xFE) != 0xC2 || ++i == utf8.size()) return std::nullopt;
      byte = static_cast<uint8_t>(byte << 6 | (utf8[i] & 0x3F));
    }
    bytes[size++] = static_cast<char>(byte);
  }
  bytes.resize(size);
  return bytes;
}

// Python's unpickling machine. After an error its helpers give harmless values,
// and the loop ends with that opcode.
class Machine {
 public:
  Machine(std::string_view bytes, Pickle& pickle)
      : bytes_(bytes), pickle_(pickle), none_(Make(Kind::kNone)) {}

  absl::Status Run(size_t max_values) {
    while (pickle_.root == nullptr) {
      const size_t start = pickle_.size;
      Step(static_cast<Op>(Unsigned(1)));
      if (pickle_.nodes.size() + stack_.size() + marks_.size() > max_values ||
          memo_.size() > max_values) {
        Fail(absl::StrCat("has over ", max_values, " values"));
      }
      if (!error_.empty()) {
        return Invalid("the pickle ", error_, ", at its byte ", start);
      }
    }
    return absl::OkStatus();
  }

 private:
  void Fail(std::string_view error) {
    if (error_.empty()) error_ = error;
  }

  std::string_view Take(uint64_t size) {
    if (size > bytes_.size() - pickle_.size) {
      Fail("is truncated");
      return "";
    }
    return bytes_.substr(std::exchange(pickle_.size, pickle_.size + size),
                         size);
  }
  uint64_t Unsigned(size_t size) { return ReadLittleEndian(Take(size)); }
  std::string_view Line() {
    const std::string_view line = Take(bytes_.substr(pickle_.size).find('\n'));
    Take(1);
    return line;
  }

  PickleNode* Make(Kind kind) {
    PickleNode& node = pickle_.nodes.emplace_back();
    node.kind = kind;
    node.index = static_cast<uint32_t>(pickle_.nodes.size() - 1);
    return &node;
  }
  PickleNode* Push(Kind kind) { return stack_.emplace_back(Make(kind)); }
  PickleNode* Top() {
    if (stack_.size() > (marks_.empty() ? 0 : marks_.back())) {
      return stack_.back();
    }
    Fail("uses a value that is not there");
    return none_;
  }
  PickleNode* Pop() {
    PickleNode* top = Top();
    if (error_.empty()) stack_.pop_back();
    return top;
  }
  std::vector<const PickleNode*> PopItems(size_t count) {
    std::vector<const PickleNode*> items(count);
    while (count > 0) items[--count] = Pop();
    return items;
  }
  std::vector<const PickleNode*> PopToMark() {
    if (marks_.empty()) {
      Fail("uses a mark that is not there");
      return {};
    }
    const size_t count = stack_.size() - marks_.back();
    marks_.pop_back();
    return PopItems(count);
  }

  void PushInteger(Kind kind, uint64_t bits) {
    Push(kind)->integer = static_cast<int64_t>(bits);
  }
  void PushSigned(std::string_view bytes) {
    if (bytes.size() > 8) return PushText(Kind::kBigInt, bytes);
    const uint64_t sign =
        bytes.empty() ? 0 : uint64_t{1} << ((8 * bytes.size()) - 1);
    PushInteger(Kind::kInt, (ReadLittleEndian(bytes) ^ sign) - sign);
  }
  // Python 2 writes this for an integer past 32 bits, in any protocol.
  void PushDecimal() {
    const std::string_view line = Line();
    int64_t value = 0;
    if (!absl::SimpleAtoi(absl::StripSuffix(line, "L"), &value)) {
      Fail("has a malformed integer");
    }
    PushInteger(line == "00" || line == "01" ? Kind::kBool : Kind::kInt, value);
  }
  void PushFloat() {
    std::string bytes(Take(8));
    std::ranges::reverse(bytes);
    PushInteger(Kind::kFloat, ReadLittleEndian(bytes));
  }
  void PushText(Kind kind, std::string_view text) { Push(kind)->text = text; }
  void PushSized(Kind kind, size_t size_bytes) {
    PushText(kind, Take(Unsigned(size_bytes)));
  }
  void PushItems(Kind kind, std::vector<const PickleNode*> items) {
    Push(kind)->items = std::move(items);
  }
  void PushStackGlobal() {
    const PickleNode* name = Pop();
    const PickleNode* module = Pop();
    if (name->kind != Kind::kString || module->kind != Kind::kString) {
      Fail("names a global with something other than strings");
    }
    PushText(Kind::kGlobal, module->text);
    stack_.back()->first = name;
  }
  void PushObject(Kind kind) {
    const PickleNode* args = Pop();
    const PickleNode* callable = Pop();
    if (args->kind != Kind::kTuple) Fail("has arguments that are not a tuple");
    PickleNode* object = Push(kind);
    object->first = callable;
    object->args = args;
  }
  // With keywords, the arguments are two: a tuple and a dictionary.
  void PushObjectWithKeywords() {
    const PickleNode* keywords = Pop();
    if (!keywords->items.empty() && Top()->kind == Kind::kTuple) {
      PushItems(Kind::kTuple, {Pop(), keywords});
    }
    PushObject(Kind::kNew);
  }
  // Gives the bytes instead, if the call is how protocol 2 spells some.
  void PushCall() {
    PushObject(Kind::kCall);
    const PickleNode& call = *stack_.back();
    const std::vector<const PickleNode*>& args = call.args->items;
    if (call.IsCallOfBuiltin("bytes") && args.empty()) {
      stack_.back() = Make(Kind::kBytes);
    } else if (call.IsCallOf("_codecs", "encode") && args.size() == 2 &&
               args[0]->kind == Kind::kString && args[1]->text == "latin1") {
      const auto [known, is_new] = encoded_.try_emplace(args[0], nullptr);
      if (is_new) known->second = Encode(args[0]->text);
      if (known->second != nullptr) stack_.back() = known->second;
    }
  }
  PickleNode* Encode(std::string_view text) {
    std::optional<std::string> bytes = ToLatin1(text);
    if (!bytes) return nullptr;
    PickleNode* node = Make(Kind::kBytes);
    node->text =
        pickle_.decoded.emplace_back(Input::FromString(*std::move(bytes)))
            .bytes();
    node->integer = std::ssize(pickle_.decoded);
    return node;
  }
  // Python 2's old-style classes.
  void PushOldObject() {
    std::vector<const PickleNode*> items = PopToMark();
    if (items.empty()) return Fail("makes an object of no class");
    PickleNode* args = Make(Kind::kTuple);
    args->items.assign(items.begin() + 1, items.end());
    PickleNode* object = Push(Kind::kNew);
    object->first = items[0];
    object->args = args;
  }
  void PushPersistent() {
    const PickleNode* id = Pop();
    Push(Kind::kPersistent)->first = id;
  }

  // Adds to the container on top, of `kind` or an object of a subclass.
  void Extend(Kind kind, const std::vector<const PickleNode*>& items) {
    PickleNode* target = Top();
    const bool has_keys = kind == Kind::kDict;
    if ((target->kind != kind && !target->IsObject()) ||
        (has_keys && items.size() % 2 != 0) ||
        (!target->items.empty() && target->has_keys != has_keys)) {
      return Fail("adds items to a value that cannot take them");
    }
    target->has_keys = has_keys;
    target->items.insert(target->items.end(), items.begin(), items.end());
  }
  void Build() {
    const PickleNode* state = Pop();
    if (!Top()->IsObject()) return Fail("sets the state of a plain value");
    Top()->state = state;
  }
  void Get(uint64_t key) {
    const auto found = memo_.find(key);
    if (found == memo_.end())
      return Fail("refers to a value that is not there");
    stack_.push_back(found->second);
  }
  void Put(uint64_t key) { memo_[key] = Top(); }

  void Step(Op op) {
    switch (op) {
      case Op::kProto:
        if (Unsigned(1) > 5) Fail("has a protocol later than 5");
        return;
      case Op::kFrame:
        Take(8);
        return;
      case Op::kStop:
        pickle_.root = Pop();
        return;
      case Op::kMark:
        return marks_.push_back(stack_.size());
      case Op::kPop:
        Pop();
        return;
      case Op::kPopMark:
        PopToMark();
        return;
      case Op::kNone:
        return stack_.push_back(none_);
      case Op::kNewFalse:
        return PushInteger(Kind::kBool, 0);
      case Op::kNewTrue:
        return PushInteger(Kind::kBool, 1);
      case Op::kInt:
      case Op::kLong:
        return PushDecimal();
      case Op::kBinInt1:
        return PushInteger(Kind::kInt, Unsigned(1));
      case Op::kBinInt2:
        return PushInteger(Kind::kInt, Unsigned(2));
      case Op::kBinInt:
        return PushSigned(Take(4));
      case Op::kLong1:
        return PushSigned(Take(Unsigned(1)));
      case Op::kLong4:
        return PushSigned(Take(Unsigned(4)));
      case Op::kBinFloat:
        return PushFloat();
      case Op::kShortBinString:
      case Op::kShortBinUnicode:
        return PushSized(Kind::kString, 1);
      case Op::kBinString:
      case Op::kBinUnicode:
        return PushSized(Kind::kString, 4);
      case Op::kBinUnicode8:
        return PushSized(Kind::kString, 8);
      case Op::kShortBinBytes:
        return PushSized(Kind::kBytes, 1);
      case Op::kBinBytes:
        return PushSized(Kind::kBytes, 4);
      case Op::kBinBytes8:
      case Op::kByteArray8:
        return PushSized(Kind::kBytes, 8);
      case Op::kEmptyTuple:
        return PushItems(Kind::kTuple, {});
      case Op::kTuple1:
        return PushItems(Kind::kTuple, PopItems(1));
      case Op::kTuple2:
        return PushItems(Kind::kTuple, PopItems(2));
      case Op::kTuple3:
        return PushItems(Kind::kTuple, PopItems(3));
      case Op::kTuple:
        return PushItems(Kind::kTuple, PopToMark());
      case Op::kEmptyList:
        return PushItems(Kind::kList, {});
      case Op::kEmptySet:
        return PushItems(Kind::kSet, {});
      case Op::kFrozenSet:
        return PushItems(Kind::kSet, PopToMark());
      case Op::kEmptyDict:
        return PushItems(Kind::kDict, {});
      case Op::kAppend:
        return Extend(Kind::kList, PopItems(1));
      case Op::kAppends:
        return Extend(Kind::kList, PopToMark());
      case Op::kAddItems:
        return Extend(Kind::kSet, PopToMark());
      case Op::kSetItem:
        return Extend(Kind::kDict, PopItems(2));
      case Op::kSetItems:
        return Extend(Kind::kDict, PopToMark());
      case Op::kGlobal:
        PushText(Kind::kString, Line());
        PushText(Kind::kString, Line());
        return PushStackGlobal();
      case Op::kStackGlobal:
        return PushStackGlobal();
      case Op::kReduce:
        return PushCall();
      case Op::kNewObjEx:
        return PushObjectWithKeywords();
      case Op::kNewObj:
        return PushObject(Kind::kNew);
      case Op::kObj:
        return PushOldObject();
      case Op::kBuild:
        return Build();
      case Op::kBinPersId:
        return PushPersistent();
      case Op::kBinGet:
        return Get(Unsigned(1));
      case Op::kLongBinGet:
        return Get(Unsigned(4));
      case Op::kBinPut:
        return Put(Unsigned(1));
      case Op::kLongBinPut:
        return Put(Unsigned(4));
      case Op::kMemoize:
        return Put(memo_.size());
    }
    Fail(absl::StrCat("has the unsupported opcode 0x",
                      absl::Hex(static_cast<uint8_t>(op), absl::kZeroPad2)));
  }

  std::string_view bytes_;
  Pickle& pickle_;
  PickleNode* none_;
  std::vector<PickleNode*> stack_;
  std::vector<size_t> marks_;
  absl::flat_hash_map<uint64_t, PickleNode*> memo_;
  absl::flat_hash_map<const PickleNode*, PickleNode*> encoded_;
  std::string error_;
};

}  // namespace

const PickleNode* PickleNode::Find(std::string_view key) const {
  for (size_t i = 0; has_keys && i < items.size(); i += 2) {
    if (items[i]->kind == Kind::kString && items[i]->text == key) {
      return items[i + 1];
    }
  }
  return nullptr;
}

absl::StatusOr<Input> Pickle::BytesOf(const PickleNode& node,
                                      const Input& source) const {
  if (node.text.empty()) return Input();
  if (node.integer > 0) return decoded[node.integer - 1];
  return source.Slice(node.text.data() - source.bytes().data(),
                      node.text.size());
}

absl::StatusOr<std::unique_ptr<Pickle>> ParsePickle(std::string_view bytes,
                                                    size_t max_values) {
  auto pickle = std::make_unique<Pickle>();
  if (absl::Status status = Machine(bytes, *pickle).Run(max_values);
      !status.ok()) {
    return status;
  }
  return pickle;
}

}  // namespace strida::internal
