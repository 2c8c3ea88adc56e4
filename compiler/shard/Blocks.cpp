#include "compiler/shard/Blocks.h"

#include "dialects/nn/Modules.h"
#include "dialects/nn/Ops.h"

using namespace mlir;

namespace trainc {

SmallVector<StringRef> prefixesOf(StringRef path) {
  SmallVector<StringRef> prefixes;
  for (size_t end = path.find('.'); end != StringRef::npos; end = path.find('.', end + 1))
    prefixes.push_back(path.take_front(end));
  if (!path.empty())
    prefixes.push_back(path);
  return prefixes;
}

bool isListMember(StringRef path) {
  StringRef last = path.substr(path.rfind('.') + 1);
  return !last.empty() && llvm::all_of(last, llvm::isDigit);
}

static StringRef parentOf(StringRef path) {
  return path.contains('.') ? path.rsplit('.').first : StringRef();
}

RepeatedBlocks::RepeatedBlocks(ModuleOp module) {
  llvm::SetVector<StringRef> modules;
  for (auto parameter : module.getOps<nn::ParameterOp>())
    modules.insert_range(prefixesOf(parentOf(parameter.getSymName())));

  auto classes = module->getAttrOfType<DictionaryAttr>(nn::modulesAttrName);
  auto classOf = [&](StringRef path) { return classes ? classes.get(path) : Attribute(); };
  llvm::StringMap<int64_t> children;
  DenseMap<Attribute, int64_t> instances;
  llvm::StringSet<> aboveLists;
  for (StringRef path : modules) {
    ++children[parentOf(path)];
    ++instances[classOf(path)];
    if (isListMember(path))
      aboveLists.insert_range(prefixesOf(parentOf(path)));
  }

  for (StringRef path : modules) {
    // A list of one that only holds another list is a wrapper.
    bool isListed =
        isListMember(path) && (children.lookup(parentOf(path)) > 1 || !aboveLists.contains(path));
    bool isReused = classOf(path) && instances[classOf(path)] > 1 && children.contains(path) &&
                    !aboveLists.contains(path);
    if (isListed || isReused)
      repeated.insert(path);
  }
}

StringRef RepeatedBlocks::blockOf(StringRef path) const {
  for (StringRef prefix : prefixesOf(path))
    if (repeated.contains(prefix))
      return prefix;
  return {};
}

} // namespace trainc
