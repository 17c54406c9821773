#ifndef STRIDA_ONNX_RUNTIME_OPERATOR_TABLE_H_
#define STRIDA_ONNX_RUNTIME_OPERATOR_TABLE_H_

#include <cstdint>
#include <deque>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strida/onnx/runtime/custom_operator.h"
#include "strida/onnx/runtime/operator.h"

namespace strida::onnx::internal {

// The default domain has two names, of which this gives the empty one.
inline std::string_view DomainOf(std::string_view domain) {
  return domain == "ai.onnx" ? "" : domain;
}

// The operators of one session, by domain, name and version.
class OperatorTable {
 public:
  // `own`, and then the built-in domains. The first that fits a node is taken.
  static absl::StatusOr<std::shared_ptr<const OperatorTable>> Create(
      absl::Span<const CustomOperator> own);

  // Null if there is none.
  const Operator* Find(std::string_view domain, std::string_view name,
                       int64_t version) const;
  bool HasAnyVersion(std::string_view domain, std::string_view name) const {
    return entries_.contains({domain, name});
  }

 private:
  struct Entry {
    const Operator* op;
    int64_t first_version, last_version;
  };
  // A user's operator as a row, which points into this.
  struct Custom {
    CustomOperator definition;
    std::string name = {}, attributes = {};
    Operator row = {};
  };

  void AddCustom(const CustomOperator& definition);

  std::deque<Custom> customs_;
  absl::flat_hash_map<std::pair<std::string_view, std::string_view>,
                      std::vector<Entry>>
      entries_;
};

}  // namespace strida::onnx::internal

#endif  // STRIDA_ONNX_RUNTIME_OPERATOR_TABLE_H_
