#ifndef STRIDA_DEVICE_CPU_RUNTIME_WORKER_POOL_H_
#define STRIDA_DEVICE_CPU_RUNTIME_WORKER_POOL_H_

#include <memory>

#include "strida/device/cpu/thread_pool.h"

namespace strida::internal::cpu {

// A fork-join pool of the caller and `num_threads - 1` workers, which start on
// first use, spin briefly after a job and then sleep. A caller that finds the
// pool busy does its own tasks. In the child of a fork, it starts new workers.
std::shared_ptr<ThreadPool> NewWorkerPool(int num_threads);

}  // namespace strida::internal::cpu

#endif  // STRIDA_DEVICE_CPU_RUNTIME_WORKER_POOL_H_
