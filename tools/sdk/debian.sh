# shellcheck shell=bash
# For checks that use Debian's packages. Source this file in place of .ci/lib.sh.
# shellcheck source=.ci/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../../.ci/lib.sh"

# require_debian PACKAGE...: installs those that are missing, or skips the check
# where that is not possible.
require_debian() {
  local package missing=()
  type -P apt-get >/dev/null || skip "this needs Debian's packages $*"
  for package; do
    [[ $(dpkg-query -Wf '${db:Status-Status}' "$package" 2>&1) == installed ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  ((EUID == 0)) || skip "first run: sudo apt-get install ${missing[*]}"
  {
    apt-get update
    DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends "${missing[@]}"
  } >"$SCRATCH/apt.log" 2>&1 ||
    skip "cannot install ${missing[*]}: $(tail -n 1 "$SCRATCH/apt.log")"
}
