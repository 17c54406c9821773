#ifndef STRIDA_DEVICE_TESTING_TESTS_H_
#define STRIDA_DEVICE_TESTING_TESTS_H_

// The suite's tests, one function for each file.

#include <vector>

#include "strida/device/testing/harness.h"

namespace strida::conformance {

std::vector<Test> MemoryTests();
std::vector<Test> FloatOpTests();
std::vector<Test> IntegerOpTests();
std::vector<Test> CastTests();
std::vector<Test> MapTests();
std::vector<Test> ReduceTests();
std::vector<Test> MatMulTests();
std::vector<Test> NarrowMatMulTests();
std::vector<Test> QuantizedTests();
std::vector<Test> IndexingTests();
std::vector<Test> ErrorTests();
std::vector<Test> ScanAndSortTests();
std::vector<Test> RowTests();
std::vector<Test> ConvolutionTests();
std::vector<Test> AttentionTests();
std::vector<Test> PlanTests();
std::vector<Test> EdgeTests();
std::vector<Test> ScaleTests();

}  // namespace strida::conformance

#endif  // STRIDA_DEVICE_TESTING_TESTS_H_
