#!/bin/bash
# Runs the compiler that this file is named after, without the options that
# bazelrc.in gives the default one.
arguments=() output='' previous=''
for argument; do
  case $argument in
    --no-default-config | --sysroot=* | -fclang-abi-compat=*) ;;
    *) arguments+=("$argument") ;;
  esac
  [[ $previous == -o ]] && output=$argument
  previous=$argument
done

# Bazel expects an object file all the same.
[[ " $* " == *" -fsyntax-only "* ]] && : >"$output"
exec "${0##*/}" "${arguments[@]}"
