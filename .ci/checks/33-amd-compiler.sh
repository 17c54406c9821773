#!/usr/bin/env bash
# AMD's compiler takes every shader at a discrete card's tuning, for RDNA 2, 3 and
# 4, spills nothing, and uses the matrix units. It needs no card. Arguments go to
# tools/checks/amd_compiler: --cards=navi31 --only=attention --listings, say.
# shellcheck source=.ci/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"

# Earlier releases do not know RDNA 4, and later ones need a card.
readonly MESA=25

# unpack_radv DIR: unpacks Mesa's drivers, and the libraries that they need and
# the system lacks, from apt's sources. Debian 12 has them among its backports.
unpack_radv() {
  local mirror version package release=()
  local apt=(-qq -oDebug::NoLocking=1 -oDir::Cache="$SCRATCH/apt"
    -oDir::State::Lists="$SCRATCH/apt/lists" -oDir::Etc::SourceList="$SCRATCH/apt/sources.list")
  mkdir -p "$1" "$SCRATCH"/apt/{lists,archives}/partial
  chmod a+x "$SCRATCH" # apt downloads as a user of its own.
  cat /etc/apt/sources.list >"$SCRATCH/apt/sources.list" 2>/dev/null
  # shellcheck disable=SC2016 # apt expands it.
  mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' \
    'Release: bookworm' 'Component: main' | sed -n 1p)
  if [[ -n $mirror ]]; then
    echo "deb $mirror bookworm-backports main" >>"$SCRATCH/apt/sources.list"
    release=(-t bookworm-backports)
  fi
  apt-get "${apt[@]}" update
  version=$(apt-cache "${apt[@]}" madison mesa-vulkan-drivers |
    awk -v wanted="^${MESA}[.]" '$3 ~ wanted { version = $3 } END { print version }')
  [[ -n $version ]] || skip "apt's sources have no mesa-vulkan-drivers $MESA"
  apt-get "${apt[@]}" "${release[@]}" install --yes --download-only --reinstall \
    --allow-downgrades --no-install-recommends "mesa-vulkan-drivers=$version" || return
  for package in "$SCRATCH"/apt/archives/*.deb; do dpkg -x "$package" "$1" || return; done
}

type -P apt-get >/dev/null || skip "this needs Debian's or Ubuntu's build of Mesa"
radv=$STRIDA_CACHE/radv-$MESA-$(short_hash </etc/os-release)
create_once "$radv" unpack_radv || exit

program=$(built //tools/checks/amd_compiler)
libraries=$(environment libraries)
mkdir "$SCRATCH/loader"
cp -L "$libraries/lib/libvulkan.so.1" "$SCRATCH/loader"
env -i LD_LIBRARY_PATH="$SCRATCH/loader:$(echo "$radv"/usr/lib/*-linux-gnu)" \
  VK_DRIVER_FILES="$(echo "$radv"/usr/share/vulkan/icd.d/radeon_icd*.json)" \
  VK_LOADER_LAYERS_DISABLE='~all~' "$program" "$@"
