#ifndef STRIDA_TENSOR_EXEC_KERNEL_INFO_H_
#define STRIDA_TENSOR_EXEC_KERNEL_INFO_H_

#include <cstdint>
#include <vector>

#include "absl/types/span.h"
#include "strida/tensor/exec/trace.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/plan.h"
#include "strida/tensor/planner/launch.h"

namespace strida::internal {

// For each item of `trace`, the first of `marks` that includes it, or -1.
std::vector<int32_t> MarkItems(const Trace& trace,
                               absl::Span<const Expr> marks);

// `item_marks` are those that `planned` was planned with.
std::vector<KernelInfo> DescribeKernels(const Launches& planned,
                                        const Trace& trace,
                                        absl::Span<const int32_t> item_marks);

}  // namespace strida::internal

#endif  // STRIDA_TENSOR_EXEC_KERNEL_INFO_H_
