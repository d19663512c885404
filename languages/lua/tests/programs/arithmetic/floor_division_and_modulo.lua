-- Division rounds toward minus infinity, and a remainder has the sign of the divisor.
local function hot(f, ...)
  for _ = 1, 150 do f(...) end
  return f(...)
end
local function divide(a, b) return a // b, a % b end
for _, case in ipairs { { 7, 2 }, { -7, 2 }, { 7, -2 }, { -7, -2 }, { -6, 3 }, { -7.5, 2 }, { 7, -2.5 } } do
  print(hot(divide, case[1], case[2]))
end
--> 3	1
--> -4	1
--> -4	-1
--> 3	-1
--> -2	0
--> -4.0	0.5
--> -3.0	-0.5
print(hot(divide, math.mininteger, -1)) --> -9223372036854775808	0
print(hot(divide, math.maxinteger, math.mininteger)) --> -1	-1
print(hot(divide, -4.0, 2)) --> -2.0	-0.0
print(hot(divide, 1e18, 7)) --> 1.4285714285714e+17	1.0
local function by_constants(a) return a // 8, a % 8, a // -8, a % -8, a // 7, a % 7, a // -1, a % 1 end
print(hot(by_constants, 29)) --> 3	5	-4	-3	4	1	-29	0
print(hot(by_constants, -29)) --> -4	3	3	-5	-5	6	29	0
print(hot(by_constants, math.mininteger))
--> -1152921504606846976	0	1152921504606846976	0	-1317624576693539402	6	-9223372036854775808	0
