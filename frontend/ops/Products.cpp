// Matrix products.
#include "frontend/ops/Table.h"

using llvm::StringRef;

namespace trainc::frontend {

Tensor Emitter::product(Tensor lhs, Tensor rhs) {
  Sizes left = shapeOf(lhs);
  Sizes right = shapeOf(rhs);
  if (left.empty() || right.empty())
    failOn({lhs, rhs}, "a matrix product cannot take a scalar, but got the shapes {0} and {1}",
           shapeText(lhs), shapeText(rhs));
  int64_t inner = right.size() == 1 ? right.front() : right[right.size() - 2];
  if (left.back() != inner)
    failOn({lhs, rhs}, "cannot multiply the shapes {0} and {1}: the inner sizes are {2} and {3}{4}",
           shapeText(lhs), shapeText(rhs), left.back(), inner,
           left.back() == right.back() ? "; did you mean to transpose the second?" : "");

  // A vector is a matrix of one row or column, which the result drops again.
  if (right.size() == 1) {
    Tensor column = product(lhs, unsqueeze(rhs, 1));
    return squeeze(column, rankOf(column) - 1);
  }
  if (right.size() == 2) {
    Tensor rows = matmul(mergeAxes(lhs, 0, rankOf(lhs) - 1), rhs);
    Shape shape(left);
    shape.back() = right.back();
    return left.size() == 2 ? rows : reshape(rows, shape);
  }
  if (left.size() == 1) {
    Tensor row = product(unsqueeze(lhs, 0), rhs);
    return squeeze(row, rankOf(row) - 2);
  }

  // One matrix on the left is a linear layer too, so it also becomes a single product.
  if (left.size() == 2) {
    Tensor rows = transposeMatrix(rhs);
    return transposeMatrix(product(rows, transposeMatrix(lhs)));
  }

  std::optional<Shape> leading = broadcastShapes(left.drop_back(2), right.drop_back(2));
  if (!leading)
    failOn({lhs, rhs},
           "cannot multiply the shapes {0} and {1}: their leading dimensions do not broadcast",
           shapeText(lhs), shapeText(rhs));
  auto expand = [&](Tensor x) {
    Shape shape = *leading;
    llvm::append_range(shape, shapeOf(x).take_back(2));
    return convert(x, shape, DType::F32);
  };
  Tensor expanded = expand(lhs);
  return matmul(expanded, expand(rhs));
}

namespace {

/// The product of the arguments `lhs` and `rhs`, which must have the given ranks.
Tensor rankedProduct(Emitter &b, const Arguments &args, StringRef lhs, int64_t leftRank,
                     StringRef rhs, int64_t rightRank) {
  requireRank(args, args.tensor(lhs), leftRank, leftRank);
  requireRank(args, args.tensor(rhs), rightRank, rightRank);
  Tensor left = floatArgument(args, lhs);
  Tensor right = floatArgument(args, rhs);
  if (leftRank == 3 && shapeOf(left).front() != shapeOf(right).front())
    failOn({left, right}, "'{0}' needs equal first sizes, but got the shapes {1} and {2}",
           args.function(), shapeText(left), shapeText(right));
  return b.product(left, right);
}

/// `beta * input + alpha * product`.
Tensor addToProduct(Emitter &b, const Arguments &args, Tensor product) {
  auto scaled = [&](Tensor x, StringRef factor) {
    return args.number(factor) == 1 ? x : b.mul(x, args.number(factor));
  };
  Tensor addend =
      b.convertChecked(floatArgument(args, "input"), shapeOf(product), DType::F32, "input");
  product = scaled(product, "alpha");
  return args.number("beta") == 0 ? product : b.add(product, scaled(addend, "beta"));
}

Value matmul(Emitter &b, const Arguments &args) {
  return b.product(floatArgument(args, "input"), floatArgument(args, "other"));
}

template <int64_t rank>
Value mm(Emitter &b, const Arguments &args) {
  return rankedProduct(b, args, "input", rank, "mat2", rank);
}

Value mv(Emitter &b, const Arguments &args) { return rankedProduct(b, args, "input", 2, "vec", 1); }

Value dot(Emitter &b, const Arguments &args) {
  Tensor x = args.tensor("input");
  Tensor y = args.tensor("tensor");
  if (rankOf(x) != 1 || shapeOf(x) != shapeOf(y))
    failOn({x, y}, "'dot' needs two vectors of one length, but got the shapes {0} and {1}",
           shapeText(x), shapeText(y));
  return b.call("sum", {b.call("mul", {x, y})});
}

Value addmm(Emitter &b, const Arguments &args) {
  return addToProduct(b, args, rankedProduct(b, args, "mat1", 2, "mat2", 2));
}

Value baddbmm(Emitter &b, const Arguments &args) {
  return addToProduct(b, args, rankedProduct(b, args, "batch1", 3, "batch2", 3));
}

Value outer(Emitter &b, const Arguments &args) {
  for (StringRef name : {"input", "vec2"})
    requireRank(args, args.tensor(name), 1, 1);
  return b.call("mul", {b.unsqueeze(args.tensor("input"), 1), args["vec2"]});
}

Value inner(Emitter &b, const Arguments &args) {
  Value last = b.heap.list({-1});
  return b.call("tensordot", {args["input"], args["other"], b.heap.tuple({last, last})});
}

Value kron(Emitter &b, const Arguments &args) {
  Tensor x = args.tensor("input");
  Tensor y = args.tensor("other");
  requireRank(args, y, rankOf(x), rankOf(x));
  Shape coarse;
  Shape fine;
  Shape shape;
  for (auto [blocks, size] : llvm::zip(shapeOf(x), shapeOf(y))) {
    coarse.append({blocks, 1});
    fine.append({1, size});
    shape.push_back(checkedMul(blocks, size));
  }
  return b.reshape(b.call("mul", {b.reshape(x, coarse), b.reshape(y, fine)}), shape);
}

Value linear(Emitter &b, const Arguments &args) {
  Tensor x = floatArgument(args, "input");
  Tensor weight = floatArgument(args, "weight");
  requireRank(args, weight, 1, 2);
  requireFeatures(x, weight, shapeOf(weight).take_back());
  Tensor result = b.product(x, rankOf(weight) == 2 ? b.transposeMatrix(weight) : weight);
  if (!args.has("bias"))
    return result;

  // The bias is added to the rows before they get their shape back, so it lies beside the product.
  Tensor bias = floatArgument(args, "bias");
  auto unflatten = result.getDefiningOp<nn::ReshapeOp>();
  bool addToRows = unflatten && rankOf(weight) == 2 && rankOf(bias) == 1;
  Tensor rows = addToRows ? unflatten.getInput() : result;
  Tensor sum = b.add(rows, b.convertChecked(bias, shapeOf(rows), DType::F32, "bias"));
  return addToRows ? b.reshape(sum, shapeOf(result)) : sum;
}

Value bilinear(Emitter &b, const Arguments &args) {
  Tensor result = b.call("einsum", {StringRef("...i,oij,...j->...o"), floatArgument(args, "input1"),
                                    floatArgument(args, "weight"), floatArgument(args, "input2")});
  return args.has("bias") ? b.call("add", {result, floatArgument(args, "bias")}) : result;
}

Value tensordot(Emitter &b, const Arguments &args) {
  Tensor x = floatArgument(args, "a");
  Tensor y = floatArgument(args, "b");
  Shape leftDims;
  Shape rightDims;
  if (const auto *pair = args["dims"].as<Sequence>(); pair && pair->items.size() == 2) {
    static const Signature sides = Signature::parse("tensordot(dims, dims2)").front();
    Arguments both(b.heap, sides, {pair->items, {}});
    leftDims = both.integers("dims");
    rightDims = both.integers("dims2");
  } else {
    int64_t count = args.integer("dims");
    if (count < 0 || count > rankOf(x))
      args.reject("dims", "a number of dimensions that both tensors have");
    leftDims = llvm::to_vector(llvm::seq(-count, int64_t{0}));
    rightDims = llvm::to_vector(llvm::seq(count));
  }

  Shape shape;
  // Gives the matrix whose rows are the summed axes.
  auto arrange = [&](Tensor side, Sizes dims, Shape &summedSizes) {
    Shape order = axesOf(side, dims);
    for (int64_t axis : order)
      summedSizes.push_back(shapeOf(side)[axis]);
    for (int64_t axis : allAxes(side)) {
      if (!llvm::is_contained(order, axis)) {
        order.push_back(axis);
        shape.push_back(shapeOf(side)[axis]);
      }
    }
    Tensor merged = b.mergeAxes(b.transpose(side, order), 0, std::ssize(dims));
    return b.mergeAxes(merged, 1, rankOf(merged));
  };
  Shape leftSizes;
  Shape rightSizes;
  Tensor left = b.transposeMatrix(arrange(x, leftDims, leftSizes));
  Tensor right = arrange(y, rightDims, rightSizes);
  if (leftSizes != rightSizes)
    failOn({x, y}, "'tensordot' sums over the sizes {0} of one tensor and {1} of the other",
           formatShape(leftSizes), formatShape(rightSizes));
  return b.reshape(b.matmul(left, right), shape);
}

} // namespace

void addProducts(OpTable &table) {
  using enum Form;
  table.add(Both, "matmul(input, other)", matmul);
  table.add(Both, "mm(input, mat2)", mm<2>);
  table.add(Both, "bmm(input, mat2)", mm<3>);
  table.add(Both, "mv(input, vec)", mv);
  table.add(Both, "dot(input, tensor)", dot);
  table.add(Both, "outer(input, vec2)", outer);
  table.add(Both, "inner(input, other)", inner);
  table.add(Both, "kron(input, other)", kron);
  table.add(Both, "addmm(input, mat1, mat2, *, beta=1, alpha=1)", addmm);
  table.add(Both, "baddbmm(input, batch1, batch2, *, beta=1, alpha=1)", baddbmm);
  table.add(Function, "linear(input, weight, bias=None)", linear);
  table.add(Function, "bilinear(input1, input2, weight, bias=None)", bilinear);
  table.add(Function, "tensordot(a, b, dims=2)", tensordot);
}

} // namespace trainc::frontend
