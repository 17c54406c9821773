#!/usr/bin/env bash
# The outside consumer, through WORKSPACE.
exec "$(dirname "${BASH_SOURCE[0]}")/96-consumer.sh" workspace
