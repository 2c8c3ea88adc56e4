// Turns an error into a diagnostic in the user's terms.
#include "frontend/eval/Interpreter.h"

#include "mlir/IR/Diagnostics.h"

namespace trainc::frontend {

static unsigned lineOf(mlir::Location location) {
  auto position = location->findInstanceOf<mlir::FileLineColLoc>();
  return position ? position.getLine() : 0;
}

/// The quoted name of the nearest variable with this value, or nothing.
std::string Interpreter::variableHolding(const Value &value, const Scope &scope) const {
  for (const Scope *current = &scope; current != builtins; current = current->parent)
    for (const auto &[name, candidate] : current->values)
      if (candidate.isSameAs(value))
        return "'" + name.str() + "'";
  return "";
}

void Interpreter::explainFeatureMismatch(Error &error, const Frame &user, Instance &layer) {
  auto [input, expected] = *error.featureMismatch;
  std::string layerName = variableHolding(&layer, *user.scope);
  if (layerName.empty())
    layerName = "'" + (layer.path.empty() ? layer.type.syntax.name.str() : layer.path) + "'";
  std::string inputName = variableHolding(input, *user.scope);
  error.message =
      llvm::formatv("{0} takes {1}, but {2} has shape {3}", layerName, countOf(expected, "feature"),
                    inputName.empty() ? "its input" : inputName, shapeText(input));

  std::string note = layerName + " is declared here";
  for (const auto &[name, value] : user.scope->values) {
    const auto *other = value.as<Tensor>();
    if (other && rankOf(*other) == rankOf(input) && isFloat(*other) &&
        shapeOf(*other).take_back() == Sizes(expected)) {
      note += llvm::formatv("; did you mean to pass '{0}', of shape {1}?", name, shapeText(*other));
      break;
    }
  }
  error.notes.push_back({sources.resolve(layer.location), note});
}

void Interpreter::explainOperands(Error &error, const Frame &user, mlir::Location location) {
  for (Tensor operand : llvm::SetVector<Tensor>(error.operands.begin(), error.operands.end())) {
    std::string name = variableHolding(operand, *user.scope);
    const Graph::Parameter *parameter = graph.findParameter(operand);
    if (name.empty() && parameter && !parameter->paths.empty())
      name = "'" + parameter->paths.front() + "'";
    // A part of the faulty line needs no pointer.
    if (name.empty() && lineOf(operand.getLoc()) == lineOf(location))
      continue;
    error.notes.push_back(
        {operand.getLoc(),
         llvm::formatv("{0}, of type {1}{2}, comes from here", name.empty() ? "an operand" : name,
                       nameOf(dtypeOf(operand)), shapeText(operand))});
  }
}

void Interpreter::explainCalls(Error &error) {
  constexpr size_t maxCalls = 8;
  llvm::DenseSet<const char *> shown;
  for (const Frame &frame : llvm::reverse(frames)) {
    bool isModel = frame.function && frame.function->syntax.kind == ast::Function::Kind::Model;
    if (frame.scope->file.isLibrary || !frame.callSite.isValid() || isModel ||
        shown.size() == maxCalls || !shown.insert(frame.callSite.getPointer()).second)
      continue;
    std::string text = "the file is imported here";
    if (frame.function) {
      const Instance *owner = frame.function->closure.instance;
      std::string prefix = owner && !owner->path.empty() ? owner->path + "." : "";
      text = "'" + prefix + frame.function->syntax.name.str() + "' is called here";
    }
    error.notes.push_back({sources.resolve(frame.callSite), text});
  }
}

void Interpreter::reportWarnings() {
  for (const auto &[location, message] : graph.emitter().warnings)
    mlir::emitWarning(location, message);
}

void Interpreter::report(Error error) {
  mlir::Location location = error.graphLocation.value_or(
      sources.resolve(error.location.isValid() ? error.location : here));
  auto calls = llvm::reverse(frames);
  auto user = llvm::find_if(calls, [](const Frame &frame) { return !frame.scope->file.isLibrary; });
  if (user != calls.end()) {
    Instance *layer = user == calls.begin() ? nullptr : std::prev(user)->function->closure.instance;
    if (layer && error.featureMismatch)
      explainFeatureMismatch(error, *user, *layer);
    else
      explainOperands(error, *user, location);
  }
  if (error.showsCalls)
    explainCalls(error);

  mlir::InFlightDiagnostic diagnostic = mlir::emitError(sourcePosition(location), error.message);
  for (const Note &note : error.notes)
    diagnostic.attachNote(sourcePosition(note.location)) << note.message;
}

} // namespace trainc::frontend
