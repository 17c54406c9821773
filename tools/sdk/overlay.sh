#!/usr/bin/env bash
# Usage: overlay.sh TOOLCHAIN LIBRARIES COMPILER OUT
# Writes into OUT a stand-in Bazel module for each module in modules.txt, and a
# bazelrc that selects them and the toolchain. Bazel then downloads nothing.
set -euo pipefail
here=$(dirname "${BASH_SOURCE[0]}")
toolchain=$1 libraries=$2 compiler=$3 out=$4
modules=()

# Prints its arguments as a Starlark list.
list() {
  local item
  printf '['
  for item; do printf '"%s", ' "$item"; done
  printf ']'
}

# empty_module NAME
empty_module() {
  modules+=("$1")
  mkdir -p "$out/$1"
  echo "module(name = \"$1\")" >"$out/$1/MODULE.bazel"
  touch "$out/$1/"{WORKSPACE,BUILD.bazel}
}

# module NAME ITEM...: a module whose :prebuilt holds its headers and libraries.
module() {
  local dir=$out/$1 item path deps=() linkopts=()
  empty_module "$1"
  mkdir "$dir/include"
  for item in "${@:2}"; do
    case $item in
      @*)
        echo "bazel_dep(name = \"${item#@}\")" >>"$dir/MODULE.bazel"
        deps+=("$item//:prebuilt")
        ;;
      -l*)
        for path in "$libraries"/lib/lib${item#-l}.so; do
          path=${path##*/lib}
          linkopts+=("-l${path%.so}")
        done
        ;;
      *) for path in "$libraries"/include/$item; do ln -s "$path" "$dir/include"; done ;;
    esac
  done
  cat >>"$dir/BUILD.bazel" <<EOF
cc_library(
    name = "prebuilt",
    textual_hdrs = glob(["include/**"]),
    includes = ["include"],
    linkopts = $(list "${linkopts[@]}"),
    deps = $(list "${deps[@]}"),
    visibility = ["//visibility:public"],
)
EOF
}

# target MODULE LABEL ITEM...
target() {
  local dir=$out/$1/${2%:*} item srcs=() linkopts=() deps=(//:prebuilt)
  mkdir -p "$dir"
  for item in "${@:3}"; do
    case $item in
      -l*) linkopts+=("$item") ;;
      +*)
        cp "$here/${item#+}" "$dir"
        srcs+=("${item#+}")
        deps+=(@googletest//:gtest)
        ;;
    esac
  done
  cat >>"$dir/BUILD.bazel" <<EOF
cc_library(
    name = "${2#*:}",
    srcs = $(list "${srcs[@]}"),
    linkopts = $(list "${linkopts[@]}"),
    deps = $(list "${deps[@]}"),
    visibility = ["//visibility:public"],
)
EOF
}

# native_rules MODULE/FILE RULE...: re-exports rules that Bazel 7 has built in.
native_rules() {
  local rule
  mkdir -p "$(dirname "$out/$1")"
  touch "$(dirname "$out/$1")/BUILD.bazel"
  for rule in "${@:2}"; do
    printf 'def %s(**kwargs):\n    native.%s(**kwargs)\n' "$rule" "$rule"
  done >"$out/$1"
}

# empty_macro MODULE/FILE NAME
empty_macro() {
  native_rules "$1"
  printf 'def %s(**kwargs):\n    pass\n' "$2" >"$out/$1"
}

while read -ra row; do
  case ${row[0]:-#} in
    '#'*) ;;
    module) module "${row[@]:1}" ;;
    *) target "${modules[-1]}" "${row[@]}" ;;
  esac
done <"$here/modules.txt"
echo 'bazel_dep(name = "googletest")' >>"$out/abseil-cpp/MODULE.bazel"

for rule in proto_library cc_proto_library; do
  native_rules "protobuf/bazel/$rule.bzl" "$rule"
done
ln -s "$libraries/bin/protoc" "$out/protobuf/protoc"
cat >>"$out/protobuf/BUILD.bazel" <<'EOF'
exports_files(["protoc"])
proto_lang_toolchain(
    name = "cc_toolchain",
    command_line = "--cpp_out=$(OUT)",
    runtime = ":protobuf",
    visibility = ["//visibility:public"],
)
EOF

# Bazel's own @bazel_tools depends on these, though a C++ build uses little of
# them. An override must name a module in the graph, so rules_cc names them all.
for name in apple_support bazel_features bazel_skylib buildozer platforms rules_java \
  rules_license rules_proto rules_python; do
  empty_module "$name"
done
every_module=$(printf 'bazel_dep(name = "%s")\n' "${modules[@]}")
empty_module rules_cc
echo "$every_module" >>"$out/rules_cc/MODULE.bazel"
native_rules rules_cc/cc/defs.bzl cc_{binary,library,test,toolchain,toolchain_suite}
for rule in cc_{binary,library,test}; do
  native_rules "rules_cc/cc/$rule.bzl" "$rule"
done
native_rules rules_cc/cc/toolchains/cc_toolchain.bzl cc_toolchain
mkdir "$out/rules_cc/cc/compiler"
for name in clang clang-cl gcc mingw-gcc msvc-cl; do
  echo "config_setting(
    name = \"$name\",
    flag_values = {\"@bazel_tools//tools/cpp:compiler\": \"$name\"},
    visibility = [\"//visibility:public\"],
)"
done >"$out/rules_cc/cc/compiler/BUILD.bazel"
cp -r "$here/toolchains" "$out/rules_cc"
(
  cd "$out/rules_cc/toolchains"
  mv BUILD.in BUILD.bazel
  sed -n 's/^ *driver = "\(.*\)",/\1/p' BUILD.bazel | xargs -n 1 ln -s driver.sh
)
native_rules rules_python/python/defs.bzl py_{binary,library,test}
empty_macro bazel_skylib/bzl_library.bzl bzl_library

# What a WORKSPACE file calls to set up the real modules.
empty_macro bazel_features/deps.bzl bazel_features_deps
empty_macro protobuf/protobuf_deps.bzl protobuf_deps
empty_macro rules_cc/cc/extensions.bzl compatibility_proxy_repo
empty_macro rules_java/java/rules_java_deps.bzl rules_java_dependencies
empty_macro rules_python/python/repositories.bzl py_repositories

# The Bazel executable is a zip archive that holds a copy of @platforms.
(cd "$out" && "$toolchain/lib/jvm/bin/jar" xf "$toolchain/bin/bazel-real" platforms/{cpu,host,os})
cat >>"$out/platforms/MODULE.bazel" <<'EOF'
use_repo(use_extension("//host:extension.bzl", "host_platform"), "host_platform")
EOF
cat >"$out/platforms/BUILD.bazel" <<'EOF'
package(default_visibility = ["//visibility:public"])
constraint_setting(name = "incompatible_setting")
constraint_value(name = "incompatible", constraint_setting = ":incompatible_setting")
EOF

{
  for name in "${modules[@]}"; do
    echo "common '--override_module=$name=$out/$name'"
    echo "common:workspace '--override_repository=$name=$out/$name'"
  done
  template=$(<"$here/bazelrc.in")
  template=${template//@TOOLCHAIN@/"$toolchain"}
  template=${template//@COMPILER@/"$compiler"}
  template=${template//@SYSROOT@/"$(echo "$toolchain"/*-conda-linux-gnu/sysroot)"}
  template=${template//@LAVAPIPE@/"$(echo "$libraries"/share/vulkan/icd.d/lvp_icd.*.json)"}
  template=${template//@LIBRARIES@/"$libraries"}
  echo "${template//@CACHE@/"$(dirname "$out")"}"
} >"$out/bazelrc"
