-- Integers and floats compare by exact value, even past 2^53.
local function hot(f, ...)
  for _ = 1, 150 do f(...) end
  return f(...)
end
local function compare(a, b) return a < b, a <= b, a == b, a >= b, a > b end
print(hot(compare, 1, 1.0)) --> false	true	true	true	false
print(hot(compare, -1, -1.5)) --> false	false	false	true	true
print(hot(compare, (1 << 53) + 1, 2.0 ^ 53)) --> false	false	false	true	true
print(hot(compare, 2.0 ^ 53, (1 << 53) + 1)) --> true	true	false	false	false
print(hot(compare, -(1 << 53) - 1, -2.0 ^ 53)) --> true	true	false	false	false
print(hot(compare, math.maxinteger, 2.0 ^ 63)) --> true	true	false	false	false
print(hot(compare, 2.0 ^ 63, math.maxinteger)) --> false	false	false	true	true
print(hot(compare, math.mininteger, -2.0 ^ 63)) --> false	true	true	true	false
print(hot(compare, math.mininteger, -math.huge)) --> false	false	false	true	true
local function to_constants(x) return x == 9007199254740993, x < 9007199254740993, x > 2 ^ 53 end
print(hot(to_constants, 2.0 ^ 53)) --> false	true	false
print(hot(to_constants, 9007199254740993)) --> true	false	true
