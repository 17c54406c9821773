#ifndef STRIDA_TENSOR_CORE_STATUS_MACROS_H_
#define STRIDA_TENSOR_CORE_STATUS_MACROS_H_

#include <utility>

#include "absl/status/status.h"

// Returns from the calling function if `expression`, a Status, is an error.
#define STRIDA_RETURN_IF_ERROR(expression)                                  \
  do {                                                                      \
    if (::absl::Status strida_status_ = (expression); !strida_status_.ok()) \
        [[unlikely]] {                                                      \
      return strida_status_;                                                \
    }                                                                       \
  } while (false)

// Moves the value of a StatusOr into `target`, a variable or a declaration, or
// returns its error. Name a type that holds a comma with `auto`.
#define STRIDA_ASSIGN_OR_RETURN(target, ...)                       \
  STRIDA_INTERNAL_ASSIGN_OR_RETURN(                                \
      STRIDA_INTERNAL_CONCAT(strida_result_, __COUNTER__), target, \
      __VA_ARGS__)

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are declarations.
#define STRIDA_INTERNAL_ASSIGN_OR_RETURN(result, target, ...) \
  auto result = (__VA_ARGS__);                                \
  if (!result.ok()) [[unlikely]] {                            \
    return std::move(result).status();                        \
  }                                                           \
  target = *std::move(result)
// NOLINTEND(bugprone-macro-parentheses)
#define STRIDA_INTERNAL_CONCAT(a, b) STRIDA_INTERNAL_PASTE(a, b)
#define STRIDA_INTERNAL_PASTE(a, b) a##b

#endif  // STRIDA_TENSOR_CORE_STATUS_MACROS_H_
