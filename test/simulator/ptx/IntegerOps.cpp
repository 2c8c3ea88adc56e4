// Arithmetic and logic on integers and predicates. Signed overflow wraps in this library.
#include "test/simulator/ptx/Decoder.h"

#include <algorithm>
#include <functional>

namespace trainc::simulator::ptx {
namespace {

template <typename T>
constexpr uint32_t bitsOf = sizeof(T) * 8;

template <typename T, typename>
using Repeat = T;

/// For functions whose low bits depend on neither the sign nor the high bits.
template <typename F, typename... Values>
Value mapBits(Decoder &d, Type type, F f, Values... values) {
  if (type.bits() == 64)
    return d.map<uint64_t(Repeat<uint64_t, Values>...)>(f, values...);
  return d.map<uint32_t(Repeat<uint32_t, Values>...)>(f, values...);
}

template <typename F, typename... Values>
Value mapTyped(Decoder &d, Type type, F f, Values... values) {
  return forInteger(type,
                    [&]<typename T>(T) { return d.map<T(Repeat<T, Values>...)>(f, values...); });
}

template <typename T>
auto fullProduct(T a, T b) {
  if constexpr (sizeof(T) == 8)
    return std::conditional_t<std::is_signed_v<T>, __int128_t, __uint128_t>(a) * b;
  else if constexpr (sizeof(T) == 4)
    return std::conditional_t<std::is_signed_v<T>, int64_t, uint64_t>(a) * b;
  else
    return std::conditional_t<std::is_signed_v<T>, int32_t, uint32_t>(a) * b;
}

/// A division by zero gives all ones, as on the hardware.
template <typename T>
T quotient(T a, T b) {
  if (b == 0)
    return T(-1);
  return std::is_signed_v<T> && b == T(-1) ? T(-a) : T(a / b);
}

template <typename T>
T shiftRight(T a, uint32_t amount) {
  T shifted = a >> std::min(amount, bitsOf<T> - 1);
  return std::is_signed_v<T> || amount < bitsOf<T> ? shifted : 0;
}

template <typename T>
T shiftLeft(T a, uint32_t amount) {
  return amount < bitsOf<T> ? a << amount : 0;
}

template <typename T>
T extractField(T a, uint32_t start, uint32_t length) {
  length = std::min(length & 0xFF, bitsOf<T>);
  return length ? shiftRight<T>(shiftLeft<T>(shiftRight(a, start & 0xFF), bitsOf<T> - length),
                                bitsOf<T> - length)
                : 0;
}

template <typename T>
T insertField(T field, T base, uint32_t start, uint32_t length) {
  T mask = shiftLeft<T>(~shiftLeft<T>(~T(), length & 0xFF), start & 0xFF);
  return (base & ~mask) | (shiftLeft(field, start & 0xFF) & mask);
}

template <typename T>
T reverseBits(T a) {
  T reversed = 0;
  for (uint32_t bit = 0; bit < bitsOf<T>; ++bit)
    reversed = reversed << 1 | (a >> bit & 1);
  return reversed;
}

uint32_t permuteBytes(uint32_t a, uint32_t b, uint32_t selectors) {
  auto pick = [&](uint32_t selector) {
    uint32_t byte = (selector & 4 ? b : a) >> (selector & 3) * 8 & 0xFF;
    return selector & 8 ? -(byte >> 7) & 0xFF : byte;
  };
  return pick(selectors) | pick(selectors >> 4) << 8 | pick(selectors >> 8) << 16 |
         pick(selectors >> 12) << 24;
}

uint32_t lookUpBits(uint32_t a, uint32_t b, uint32_t c, uint32_t table) {
  uint32_t result = 0;
  for (int entry = 0; entry < 8; ++entry)
    result |=
        -(table >> entry & 1) & (entry & 4 ? a : ~a) & (entry & 2 ? b : ~b) & (entry & 1 ? c : ~c);
  return result;
}

/// Adds or subtracts, with the carry that the opcode and `.cc` ask for.
Value addWithCarry(Decoder &d, Type type, Value a, Value b) {
  bool subtracts = d.opcode().starts_with("sub");
  bool readsCarry = d.opcode().ends_with('c');
  bool writesCarry = d.take("cc");
  if (!readsCarry && !writesCarry)
    return subtracts ? mapBits(d, type, std::minus(), a, b) : mapBits(d, type, std::plus(), a, b);

  Value in = d.resize(readsCarry ? d.carry() : d.constant(0), b32, type.bits());
  Value result = subtracts
                     ? mapBits(
                           d, type, [](auto x, auto y, auto c) { return x - y - c; }, a, b, in)
                     : mapBits(d, type, [](auto x, auto y, auto c) { return x + y + c; }, a, b, in);
  if (writesCarry) {
    // A sum wrapped if it is below its first term, and a difference if it is above.
    auto wrapped = [](auto low, auto high, auto c) { return low < high || (c && low == high); };
    Value out = mapBits(d, type, wrapped, subtracts ? a : result, subtracts ? result : a, in);
    d.move(d.carry(), d.resize(out, type, 32));
  }
  return result;
}

void decodeProduct(Decoder &d) {
  std::string_view part = d.takeOneOf({"lo", "hi", "wide"});
  Type type = d.takeType();
  Value a = d.source(1, type), b = d.source(2, type), product;
  if (part == "lo") {
    product = mapBits(d, type, std::multiplies(), a, b);
  } else if (part == "hi") {
    auto high = []<typename T>(T x, T y) { return fullProduct(x, y) >> bitsOf<T>; };
    product = mapTyped(d, type, high, a, b);
  } else if (part == "wide" && type.bits() < 64) {
    product = forInteger(type, [&]<typename T>(T) {
      using Wide = std::conditional_t<sizeof(T) == 2, uint32_t, uint64_t>;
      return d.map<Wide(T, T)>([](T x, T y) { return fullProduct(x, y); }, a, b);
    });
    type.elementBits *= 2;
  } else {
    throw Unsupported("a product needs .lo, .hi or .wide");
  }
  d.assign(d.opcode() == "mul" ? product : addWithCarry(d, type, product, d.source(3, type)), type);
}

Value funnelShift(Decoder &d, Type type) {
  Value amount = d.source(3, b32);
  if (d.takeOneOf({"wrap", "clamp"}) == "wrap")
    amount = mapBits(d, b32, std::bit_and(), amount, d.constant(31));
  else
    amount = d.map<uint32_t(uint32_t)>([](uint32_t n) { return std::min(n, 32U); }, amount);
  if (d.takeOneOf({"l", "r"}) == "l")
    amount = mapBits(d, b32, std::minus(), d.constant(32), amount);
  return d.map<uint32_t(uint32_t, uint32_t, uint32_t)>(
      [](uint32_t low, uint32_t high, uint32_t n) {
        return shiftRight(low, n) | shiftLeft(high, 32 - n);
      },
      d.source(1, type), d.source(2, type), amount);
}

template <typename F>
Value unaryBits(Decoder &d, Type type) {
  return mapBits(d, type, F(), d.source(1, type));
}

template <typename F>
Value binaryBits(Decoder &d, Type type) {
  return mapBits(d, type, F(), d.source(1, type), d.source(2, type));
}

template <typename F>
Value binaryTyped(Decoder &d, Type type, F f) {
  return mapTyped(d, type, f, d.source(1, type), d.source(2, type));
}

template <typename F>
Value shift(Decoder &d, Type type, F f) {
  return forInteger(type, [&]<typename T>(T) {
    return d.map<T(T, uint32_t)>(f, d.source(1, type), d.source(2, b32));
  });
}

Value sum(Decoder &d, Type type) {
  return addWithCarry(d, type, d.source(1, type), d.source(2, type));
}

Value clampIfAsked(Decoder &d, Type type, Value value) {
  if (type.bits() != 32 || !d.take("relu"))
    return value;
  return d.map<int32_t(int32_t)>([](int32_t x) { return std::max(x, 0); }, value);
}

/// Those whose result has the instruction's type.
const std::map<std::string_view, Value (*)(Decoder &, Type)> operations = {
    {"add", sum},
    {"addc", sum},
    {"sub", sum},
    {"subc", sum},
    {"and", binaryBits<std::bit_and<>>},
    {"or", binaryBits<std::bit_or<>>},
    {"xor", binaryBits<std::bit_xor<>>},
    {"not", unaryBits<std::bit_not<>>},
    {"neg", unaryBits<std::negate<>>},
    {"shf", funnelShift},
    {"abs",
     [](Decoder &d, Type t) {
       return mapTyped(d, t, [](auto a) { return a < 0 ? -a : a; }, d.source(1, t));
     }},
    {"min",
     [](Decoder &d, Type t) {
       return clampIfAsked(d, t, binaryTyped(d, t, [](auto a, auto b) { return a < b ? a : b; }));
     }},
    {"max",
     [](Decoder &d, Type t) {
       return clampIfAsked(d, t, binaryTyped(d, t, [](auto a, auto b) { return a > b ? a : b; }));
     }},
    {"div",
     [](Decoder &d, Type t) {
       return binaryTyped(d, t, [](auto a, auto b) { return quotient(a, b); });
     }},
    {"rem",
     [](Decoder &d, Type t) {
       return binaryTyped(d, t, [](auto a, auto b) { return a - quotient(a, b) * b; });
     }},
    {"shl", [](Decoder &d,
               Type t) { return shift(d, t, [](auto a, uint32_t n) { return shiftLeft(a, n); }); }},
    {"shr",
     [](Decoder &d, Type t) {
       return shift(d, t, [](auto a, uint32_t n) { return shiftRight(a, n); });
     }},
    {"brev",
     [](Decoder &d, Type t) {
       return mapBits(d, t, [](auto a) { return reverseBits(a); }, d.source(1, t));
     }},
    {"bfe",
     [](Decoder &d, Type t) {
       return forInteger(t, [&]<typename T>(T) {
         return d.map<T(T, uint32_t, uint32_t)>([](auto... x) { return extractField(x...); },
                                                d.source(1, t), d.source(2, b32), d.source(3, b32));
       });
     }},
    {"bfi",
     [](Decoder &d, Type t) {
       return forInteger(t, [&]<typename T>(T) {
         return d.map<T(T, T, uint32_t, uint32_t)>([](auto... x) { return insertField(x...); },
                                                   d.source(1, t), d.source(2, t), d.source(3, b32),
                                                   d.source(4, b32));
       });
     }},
    {"prmt",
     [](Decoder &d, Type t) {
       return d.map<uint32_t(uint32_t, uint32_t, uint32_t)>(
           [](auto... x) { return permuteBytes(x...); }, d.source(1, b32), d.source(2, b32),
           d.source(3, b32));
     }},
    {"lop3",
     [](Decoder &d, Type t) {
       return d.map<uint32_t(uint32_t, uint32_t, uint32_t, uint32_t)>(
           [](auto... x) { return lookUpBits(x...); }, d.source(1, b32), d.source(2, b32),
           d.source(3, b32), d.source(4, b32));
     }},
};

template <typename F>
void decodeCount(Decoder &d, F f) {
  Type type = d.takeType();
  d.assign(d.resize(mapBits(d, type, f, d.source(1, type)), type, 32), b32);
}

} // namespace

bool decodeIntegerOp(Decoder &d) {
  std::string_view opcode = d.opcode();
  if (auto found = operations.find(opcode); found != operations.end()) {
    Type type = d.takeType();
    d.assign(found->second(d, type), type);
  } else if (opcode == "mul" || opcode == "mad" || opcode == "madc") {
    decodeProduct(d);
  } else if (opcode == "popc") {
    decodeCount(d, [](auto a) { return std::popcount(a); });
  } else if (opcode == "clz") {
    decodeCount(d, [](auto a) { return std::countl_zero(a); });
  } else {
    return false;
  }
  return true;
}

} // namespace trainc::simulator::ptx
