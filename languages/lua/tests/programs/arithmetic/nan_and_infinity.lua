-- Infinities and NaN follow IEEE 754, so algebraic identities do not hold for them.
local function hot(f, ...)
  for _ = 1, 150 do f(...) end
  return f(...)
end
local function show(x) return x ~= x and "NaN" or x end
local function identities(x) return show(x - x), show(x * 0), show(x / x), show(x + 1), x == x end
print(hot(identities, 2.5)) --> 0.0	0.0	1.0	3.5	true
print(hot(identities, 0.0)) --> 0.0	0.0	NaN	1.0	true
print(hot(identities, math.huge)) --> NaN	NaN	NaN	inf	true
print(hot(identities, 0 / 0)) --> NaN	NaN	NaN	NaN	false
local function divide(a, b) return show(a / b), show(a // b), show(a % b) end
print(hot(divide, 1, 0.0)) --> inf	inf	NaN
print(hot(divide, -1.0, 0)) --> -inf	-inf	NaN
print(hot(divide, 5, math.huge)) --> 0.0	0.0	5.0
print(hot(divide, -5, math.huge)) --> -0.0	-0.0	inf
print(hot(divide, math.huge, 2)) --> inf	inf	NaN
