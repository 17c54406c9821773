#ifndef STRIDA_SERDE_PYTORCH_PICKLE_TEXT_H_
#define STRIDA_SERDE_PYTORCH_PICKLE_TEXT_H_

// A pickle's values as people write them.

#include <optional>
#include <string>

#include "strida/serde/pytorch/pickle.h"

namespace strida::internal {

// Short and printable: "int 12", "list of 3", "argparse.Namespace(...)".
std::string DescribeValue(const PickleNode& node);
// "torch.Size" for a global, and "object" for any other value.
std::string GlobalName(const PickleNode& node);

// A dictionary's key as a part of a name: text as it is, a number or a NumPy
// scalar by its value, an enum's member by the value or name that was saved, a
// tuple as "(1,a)". Nothing for a key with no short spelling, such as a tensor.
std::optional<std::string> SpellKey(const PickleNode& key);

}  // namespace strida::internal

#endif  // STRIDA_SERDE_PYTORCH_PICKLE_TEXT_H_
