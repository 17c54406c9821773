# For builds without Bzlmod: ./bazelw test --config=workspace //...
workspace(name = "strida")

load("//third_party:dependencies.bzl", "strida_dependencies", "strida_dev_dependencies")

strida_dependencies()

strida_dev_dependencies()

load("@protobuf//:protobuf_deps.bzl", "protobuf_deps")

protobuf_deps()

load("@bazel_features//:deps.bzl", "bazel_features_deps")

bazel_features_deps()

load("@rules_cc//cc:extensions.bzl", "compatibility_proxy_repo")

compatibility_proxy_repo()

load("@rules_java//java:rules_java_deps.bzl", "rules_java_dependencies")

rules_java_dependencies()

load("@rules_python//python:repositories.bzl", "py_repositories")

py_repositories()
