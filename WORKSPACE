# For builds without Bzlmod: ./bazelw test --config=workspace //...
workspace(name = "strida")

load("//third_party:dependencies.bzl", "strida_dependencies", "strida_dev_dependencies")

strida_dependencies()

strida_dev_dependencies()

load("@protobuf//:protobuf_deps.bzl", "protobuf_deps")

protobuf_deps()
