#ifndef STRIDA_SERDE_PYTORCH_PICKLE_H_
#define STRIDA_SERDE_PYTORCH_PICKLE_H_

// Reads Python's pickle format as plain data. Nothing is imported or called: a
// call becomes a node that records what would have been called with what.

#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "strida/serde/input.h"

namespace strida::internal {

// Nodes may be shared, and may form cycles.
struct PickleNode {
  enum class Kind : uint8_t {
    kNone,
    kBool,        // `integer`
    kInt,         // `integer`
    kBigInt,      // Past 64 bits: `text`, in little-endian two's complement.
    kFloat,       // `integer` has the bits.
    kString,      // `text`
    kBytes,       // `text`; see Pickle::BytesOf.
    kTuple,       // `items`
    kList,        // `items`
    kSet,         // `items`
    kDict,        // `items` are keys and values in turn.
    kGlobal,      // `text` is the module, and `first->text` the name.
    kPersistent,  // `first` is the id of something kept outside the pickle.
    kCall,        // `first` called with `args`.
    kNew,         // An instance of `first`, made from `args`.
  };

  bool IsSequence() const {
    return kind == Kind::kTuple || kind == Kind::kList;
  }
  bool IsObject() const { return kind == Kind::kCall || kind == Kind::kNew; }
  bool IsGlobal(std::string_view module, std::string_view name) const {
    return kind == Kind::kGlobal && text == module && first->text == name;
  }
  bool IsCallOf(std::string_view module, std::string_view name) const {
    return IsObject() && first->IsGlobal(module, name);
  }
  bool IsCallOfBuiltin(std::string_view name) const {
    return IsCallOf("builtins", name) || IsCallOf("__builtin__", name);
  }
  // The value of a dictionary's string `key`, or null.
  const PickleNode* Find(std::string_view key) const;

  Kind kind = Kind::kNone;
  // Whether an object's `items` were set by key, as a dictionary's are, and not
  // appended.
  bool has_keys = false;
  uint32_t index = 0;  // In Pickle::nodes.
  int64_t integer = 0;
  std::string_view text;
  std::vector<const PickleNode*> items;
  const PickleNode* first = nullptr;
  const PickleNode* args = nullptr;   // A tuple.
  const PickleNode* state = nullptr;  // An object's attributes, or null.
};

// Refers to the bytes that it was read from.
struct Pickle {
  // The text of `node` as an input of its own. `source` holds the pickle.
  absl::StatusOr<Input> BytesOf(const PickleNode& node,
                                const Input& source) const;

  std::deque<PickleNode> nodes;
  const PickleNode* root = nullptr;
  size_t size = 0;  // The bytes used.
  // Protocol 2 spells bytes as a call that encodes a string. These are the
  // results, of which a node's `integer` counts from 1.
  std::vector<Input> decoded;
};

// Reads the pickle at the start of `bytes`, of protocol 2 to 5. `max_values`
// bounds its nodes and its stack together, and also its memo. The default is
// enough for a million tensors.
absl::StatusOr<std::unique_ptr<Pickle>> ParsePickle(
    std::string_view bytes, size_t max_values = 20'000'000);

// The opcodes, under Python's names.
enum class PickleOp : uint8_t {
  kMark = '(',
  kEmptyTuple = ')',
  kStop = '.',
  kPop = '0',
  kPopMark = '1',
  kBinBytes = 'B',
  kShortBinBytes = 'C',
  kBinFloat = 'G',
  kInt = 'I',
  kBinInt = 'J',
  kBinInt1 = 'K',
  kLong = 'L',
  kBinInt2 = 'M',
  kNone = 'N',
  kBinPersId = 'Q',
  kReduce = 'R',
  kBinString = 'T',
  kShortBinString = 'U',
  kBinUnicode = 'X',
  kEmptyList = ']',
  kAppend = 'a',
  kBuild = 'b',
  kGlobal = 'c',
  kAppends = 'e',
  kBinGet = 'h',
  kLongBinGet = 'j',
  kObj = 'o',
  kBinPut = 'q',
  kLongBinPut = 'r',
  kSetItem = 's',
  kTuple = 't',
  kSetItems = 'u',
  kEmptyDict = '}',
  kProto = 0x80,
  kNewObj = 0x81,
  kTuple1 = 0x85,
  kTuple2 = 0x86,
  kTuple3 = 0x87,
  kNewTrue = 0x88,
  kNewFalse = 0x89,
  kLong1 = 0x8A,
  kLong4 = 0x8B,
  kShortBinUnicode = 0x8C,
  kBinUnicode8 = 0x8D,
  kBinBytes8 = 0x8E,
  kEmptySet = 0x8F,
  kAddItems = 0x90,
  kFrozenSet = 0x91,
  kNewObjEx = 0x92,
  kStackGlobal = 0x93,
  kMemoize = 0x94,
  kFrame = 0x95,
  kByteArray8 = 0x96,
};

}  // namespace strida::internal

#endif  // STRIDA_SERDE_PYTORCH_PICKLE_H_
