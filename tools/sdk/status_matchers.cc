// The prebuilt Abseil ships the header of its status matchers but not their
// library. The stand-in for //absl/status:status_matchers compiles this
// instead.

#include "absl/status/status_matchers.h"

#include <ostream>

#include "absl/status/status.h"
#include "gmock/gmock.h"

using absl_testing::status_internal::StatusIsMatcherCommonImpl;

void StatusIsMatcherCommonImpl::DescribeTo(std::ostream* os) const {
  *os << "has a code that ";
  code_matcher_.DescribeTo(os);
  *os << " and a message that ";
  message_matcher_.DescribeTo(os);
}

void StatusIsMatcherCommonImpl::DescribeNegationTo(std::ostream* os) const {
  *os << "has a code that ";
  code_matcher_.DescribeNegationTo(os);
  *os << " or a message that ";
  message_matcher_.DescribeNegationTo(os);
}

bool StatusIsMatcherCommonImpl::MatchAndExplain(
    const absl::Status& status,
    testing::MatchResultListener* result_listener) const {
  *result_listener << "whose status is " << status;
  return code_matcher_.Matches(status.code()) &&
         message_matcher_.Matches(status.message());
}
