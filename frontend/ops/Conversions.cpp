// A tensor's properties, and conversions between element types.
#include "frontend/ops/Table.h"

#include <limits>

namespace trainc::frontend {
namespace {

Value shape(Emitter &b, const Arguments &args) {
  Sizes sizes = shapeOf(args.tensor("input"));
  return b.heap.tuple(Values(sizes.begin(), sizes.end()));
}

Value size(Emitter &b, const Arguments &args) {
  Tensor x = args.tensor("input");
  return args.has("dim") ? shapeOf(x)[axisOf(x, args.integer("dim"))] : shape(b, args);
}

Value rank(Emitter &, const Arguments &args) { return rankOf(args.tensor("input")); }
Value count(Emitter &, const Arguments &args) { return nn::elementCount(args.tensor("input")); }
Value dtype(Emitter &, const Arguments &args) {
  return Value::dtypeOfTensor(dtypeOf(args.tensor("input")));
}
Value device(Emitter &, const Arguments &) { return Device(); }
Value holdsFloats(Emitter &, const Arguments &args) { return isFloat(args.tensor("input")); }
Value isTensor(Emitter &, const Arguments &args) { return args["obj"].is<Tensor>(); }
Value detach(Emitter &b, const Arguments &args) { return b.detach(args.tensor("input")); }
Value same(Emitter &, const Arguments &args) { return args.tensor("input"); }

/// A value of its own, so that a copy of a parameter is not that parameter.
Value clone(Emitter &b, const Arguments &args) {
  Tensor x = args.tensor("input");
  return b.reshape(x, shapeOf(x));
}

/// A cast to float32 by name holds under autocast; one to another tensor's dtype ends that.
Tensor convert(Emitter &b, Tensor x, DType type, bool byName) {
  if (type != DType::F32 || !isFloat(x))
    return b.castTo(x, type);
  return byName ? b.unary<nn::PinOp>(x) : b.unary<nn::UnpinOp>(x);
}

template <DType type>
Value castTo(Emitter &b, const Arguments &args) {
  return convert(b, args.tensor("input"), type, /*byName=*/true);
}

Value typeAs(Emitter &b, const Arguments &args) {
  return convert(b, args.tensor("input"), dtypeOf(args.tensor("other")), /*byName=*/false);
}

Value castToArgument(Emitter &b, const Arguments &args) {
  Tensor x = args.tensor("input");
  if (!args.has("dtype"))
    return x;
  return convert(b, x, dtypeArgument(args, dtypeOf(x)), args["dtype"].namesF32());
}

Value to(Emitter &b, const Arguments &args) {
  Tensor x = *castToArgument(b, args).as<Tensor>();
  for (const Value &target : args.items("target")) {
    if (const auto *named = target.as<DType>())
      x = convert(b, x, *named, target.namesF32());
    else if (const auto *other = target.as<Tensor>())
      x = convert(b, x, dtypeOf(*other), /*byName=*/false);
    else if (!target.is<Device>())
      fail("'to' takes a dtype or a tensor, but got {0}; the option --target places the model",
           describe(target));
  }
  return x;
}

Value floatInfo(Emitter &b, const Arguments &args) {
  using Limits = std::numeric_limits<float>;
  if (dtypeArgument(args, DType::F32, "type") != DType::F32)
    args.reject("type", "float32");
  return b.heap.namedTuple({"min", "max", "eps", "tiny"},
                           {double{Limits::lowest()}, double{Limits::max()},
                            double{Limits::epsilon()}, double{Limits::min()}});
}

Value integerInfo(Emitter &b, const Arguments &args) {
  DType type = dtypeArgument(args, DType::F32, "type");
  if (type != DType::I32 && type != DType::I64)
    args.reject("type", "int32 or int64");
  int bits = type == DType::I32 ? 32 : 64;
  return b.heap.namedTuple({"min", "max"}, {llvm::minIntN(bits), llvm::maxIntN(bits)});
}

} // namespace

void addConversions(OpTable &table) {
  using enum Form;
  table.add(Property, "shape(input)", shape);
  table.add(Property, "ndim(input)", rank);
  table.add(Property, "dtype(input)", dtype);
  table.add(Property, "device(input)", device);
  table.add(Property, "data(input)", detach);
  table.add(Method, "size(input, dim=None)", size);
  table.add(Method, "dim|ndimension(input)", rank);
  table.add(Both, "numel(input)", count);
  table.add(Method, "nelement(input)", count);
  table.add(Both, "is_floating_point(input)", holdsFloats);
  table.add(Function, "is_tensor(obj)", isTensor);
  table.add(Function, "finfo(type=None)", floatInfo);
  table.add(Function, "iinfo(type)", integerInfo);

  table.add(Both, "detach(input)", detach);
  table.add(Both, "clone(input)", clone);
  table.add(Method, "contiguous(input)", same);
  table.add(Both, "positive(input)", same);
  table.add(Method, "float(input)", castTo<DType::F32>);
  table.add(Method, "long(input)", castTo<DType::I64>);
  table.add(Method, "int(input)", castTo<DType::I32>);
  table.add(Method, "bool(input)", castTo<DType::Bool>);
  table.add(Method, "type_as(input, other)", typeAs);
  table.add(Method, "to(input, *target, dtype=None, device=None)", to);
  table.add(Method, "type(input, dtype)", castToArgument);
}

} // namespace trainc::frontend
