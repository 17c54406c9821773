// A Clang plug-in that shows clang-tidy only our own declarations.
//
// Any check that asks for a node's parent makes clang-tidy index the whole
// translation unit. For the third-party headers that takes longer than all the
// checks together, and nothing in them would be reported.

#include <memory>
#include <string>
#include <vector>

#include "clang/AST/ASTConsumer.h"
#include "clang/AST/ASTContext.h"
#include "clang/Basic/SourceManager.h"
#include "clang/Frontend/FrontendAction.h"
#include "clang/Frontend/FrontendPluginRegistry.h"

namespace {

class Narrower final : public clang::ASTConsumer {
  void HandleTranslationUnit(clang::ASTContext& context) override {
    std::vector<clang::Decl*> ours;
    // These leave out the precompiled header's.
    for (clang::Decl* decl : context.getTranslationUnitDecl()->noload_decls()) {
      if (decl->getLocation().isValid() && !decl->isFromASTFile() &&
          !context.getSourceManager().isInSystemHeader(decl->getLocation())) {
        ours.push_back(decl);
      }
    }
    context.setTraversalScope(ours);
  }
};

class Plugin final : public clang::PluginASTAction {
  std::unique_ptr<clang::ASTConsumer> CreateASTConsumer(
      clang::CompilerInstance& /*compiler*/,
      llvm::StringRef /*file*/) override {
    return std::make_unique<Narrower>();
  }
  bool ParseArgs(const clang::CompilerInstance& /*compiler*/,
                 const std::vector<std::string>& /*arguments*/) override {
    return true;
  }
  ActionType getActionType() override { return AddBeforeMainAction; }
};

const clang::FrontendPluginRegistry::Add<Plugin> kRegistered("own-code", "");

}  // namespace
