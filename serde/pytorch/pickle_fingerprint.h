#ifndef STRIDA_SERDE_PYTORCH_PICKLE_FINGERPRINT_H_
#define STRIDA_SERDE_PYTORCH_PICKLE_FINGERPRINT_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/types/span.h"
#include "strida/serde/pytorch/pickle.h"

namespace strida::internal {

// Digests the values of one pickle. The order of a dictionary's or a set's
// items does not count, nor does which equal values are shared.
class PickleFingerprinter {
 public:
  explicit PickleFingerprinter(const Pickle& pickle);

  // Of `values` in order, where null stands for one that is compared elsewhere.
  // Empty if they hold a storage, nest too deep, or unfold to more than is left
  // of a budget that is in proportion to the pickle's size.
  std::string Of(absl::Span<const PickleNode* const> values);

 private:
  bool Append(const PickleNode* node, std::string& out);
  // `group` items at a time, in sorted order.
  bool AppendUnordered(absl::Span<const PickleNode* const> items, size_t group,
                       std::string& out);
  bool AppendParts(const PickleNode& node, std::string& out);

  int64_t budget_;
  std::vector<const PickleNode*> path_;
};

}  // namespace strida::internal

#endif  // STRIDA_SERDE_PYTORCH_PICKLE_FINGERPRINT_H_
