// From a file to its graph: makes the model, names its parameters, and runs its `forward`.
#include "frontend/eval/Defines.h"
#include "frontend/eval/Interpreter.h"
#include "frontend/eval/Modules.h"

namespace trainc::frontend {

static const ast::Function &findModel(const SourceFile &file) {
  const ast::Function *model = nullptr;
  for (const ast::Statement *statement : file.body) {
    const auto *define = statement->as<ast::Define>();
    if (!define || define->function->kind != ast::Function::Kind::Model)
      continue;
    if (model)
      failAt(define->function->location,
             "a file has one model, and this one has '{0}' already; make one of them a module",
             model->name);
    model = define->function;
  }
  if (!model)
    fail("'{0}' has no model; start one with 'model Name:'", file.path);
  return *model;
}

void Interpreter::nameMembers(Instance &model) {
  for (Member &member : membersOf(model, graph, heap)) {
    auto *module = member.value.as<Instance>();
    if (!module) {
      graph.findParameter(*member.value.as<Tensor>())->paths.push_back(std::move(member.path));
      continue;
    }
    graph.nameModule(member.path, module->type.name);
    if (module->path.empty())
      module->path = std::move(member.path);
  }
}

Tensor Interpreter::declareInput(const ast::Parameter &input) {
  locate(input.location);
  if (input.name == "self")
    fail("'forward' takes no 'self'; a module's members are written without a prefix");
  if (input.kind != ast::Parameter::Kind::Ordinary || input.defaultValue)
    fail("the input '{0}' must be a plain argument without a default", input.name);
  if (!input.annotation)
    fail("the input '{0}' needs a type, as in '{0}: f32[batch, 10]'", input.name);
  Value annotation = evaluate(*input.annotation);
  locate(input.location);
  const auto *type = annotation.as<InputType>();
  if (!type || !llvm::is_contained({DType::F32, DType::I32, DType::I64}, type->type))
    fail("the type of '{0}' must be f32, i32 or i64 with a shape, as in f32[batch, 10], but is {1}",
         input.name, describe(annotation));
  if (scope().file.globals->findOwn("batch"))
    fail("the program assigns to 'batch', which --per_device_train_batch_size sets");
  if (type->shape.empty() || type->shape.front() != options.batchSize)
    fail("the first size of the input '{0}' must be 'batch'", input.name);
  return graphHere().addInput(input.name, type->shape, type->type);
}

Tensor Interpreter::checkLoss(const Value &result) {
  const auto *loss = result.as<Tensor>();
  if (!loss)
    fail("'forward' must return the loss, a scalar tensor, but returns {0}", describe(result));
  if (nn::elementCount(*loss) != 1)
    failOn(*loss, "the loss must be a scalar, but has shape {0}; did you mean to take its .mean()?",
           shapeText(*loss));
  if (!isFloat(*loss))
    failOn(*loss, "the loss must be a float, but has dtype {0}", nameOf(dtypeOf(*loss)));
  Emitter &b = graphHere().emitter();
  return rankOf(*loss) == 0 ? *loss : b.reshape(*loss, {});
}

mlir::OwningOpRef<mlir::ModuleOp> Interpreter::runFamily(const std::string &path,
                                                         std::map<llvm::StringRef, Value> names) {
  familyNames = std::move(names);
  return run(path);
}

mlir::OwningOpRef<mlir::ModuleOp> Interpreter::run(const std::string &path) {
  SourceFile &file = sources.load(path);
  const ast::Function &syntax = findModel(file);
  overrides = resolveDefines(options, file, heap);
  defineBuiltins();
  Scope &globals = runFile(file);

  locate(syntax.location);
  const auto *type = globals.findOwn(syntax.name)->as<Function>();
  if (!type || &type->syntax != &syntax)
    fail("the model's name '{0}' is bound to something else later in the file", syntax.name);
  Instance &model = *callFunction(*type, {}).as<Instance>();
  nameMembers(model);

  const auto *forward = forwardOf(model).as<Function>();
  if (!forward || forward->syntax.parameters.empty())
    failAt(forward ? forward->syntax.location : here,
           "the model's 'forward' must be a function with at least one input");
  // The types of the inputs are evaluated where `forward` was defined.
  frames.push_back({&forward->closure, {}});
  CallArguments inputs;
  for (const ast::Parameter &input : forward->syntax.parameters)
    inputs.positional.emplace_back(declareInput(input));
  frames.pop_back();

  locate({});
  Value result = callFunction(*forward, inputs);
  locate(result.is<None>() ? forward->syntax.location : lastReturn);
  return graph.finish(syntax.name, sources.resolve(syntax.location), checkLoss(result));
}

} // namespace trainc::frontend
