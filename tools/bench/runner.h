#ifndef STRIDA_TOOLS_BENCH_RUNNER_H_
#define STRIDA_TOOLS_BENCH_RUNNER_H_

#include <vector>

#include "strida/tools/bench/workloads.h"

namespace strida::bench {

// A benchmark program's main: times `workloads` by the wall clock, with Google
// Benchmark's flags and --device=NAME. The counters are the bytes of the inputs
// and the result, and a product's floating-point operations, each per second.
int RunWorkloads(int argc, char** argv, const std::vector<Workload>& workloads);

}  // namespace strida::bench

#endif  // STRIDA_TOOLS_BENCH_RUNNER_H_
