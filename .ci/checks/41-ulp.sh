#!/usr/bin/env bash
# The transcendental functions keep to their bound on both devices.
# shellcheck source=.ci/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"

./bazelw run --noshow_progress //tools/checks/ulp -- --device=cpu --samples=100000
./bazelw run --noshow_progress //tools/checks/ulp -- --device=vulkan --samples=20000 --flushes_subnormals
