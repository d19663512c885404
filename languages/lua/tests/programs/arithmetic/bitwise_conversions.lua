-- Bitwise operators accept a number with an exact integer value, and nothing else.
local function hot(f, ...)
  for _ = 1, 150 do f(...) end
  return f(...)
end
local function fails(f, ...)
  for _ = 1, 30 do assert(not pcall(f, ...)) end
  return (select(2, pcall(f, ...)))
end
local function bits(a, b) return a & b, a | b, a ~ b, ~a end
print(hot(bits, 12, 10)) --> 8	14	6	-13
print(hot(bits, -1, 1 << 40)) --> 1099511627776	-1	-1099511627777	0
print(hot(bits, 12.0, -0.0)) --> 0	12	12	-13
print(hot(bits, -2.0 ^ 63, 1))
--> 0	-9223372036854775807	-9223372036854775807	9223372036854775807
print(fails(bits, "12", 10))
--> bitwise_conversions.lua:10: attempt to perform bitwise operation on a string value (local 'a')
local function mask(t) return (t[1] + 0) & 1 end
print(hot(mask, { 3.0 })) --> 1
print(fails(mask, { 1.5 })) --> bitwise_conversions.lua:18: number has no integer representation
print(fails(mask, { 2.0 ^ 63 }))
--> bitwise_conversions.lua:18: number has no integer representation
print(fails(mask, { 0 / 0 })) --> bitwise_conversions.lua:18: number has no integer representation
print(fails(bits, {}, 1))
--> bitwise_conversions.lua:10: attempt to perform bitwise operation on a table value (local 'a')
print(1 | 2 ~ 3 & 4 << 1 + 1) --> 3
