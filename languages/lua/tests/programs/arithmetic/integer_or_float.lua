-- A result is an integer only if both operands are, and / and ^ always give floats.
local function hot(f, ...)
  for _ = 1, 150 do f(...) end
  return f(...)
end
local function all(a, b) return a + b, a - b, a * b, a / b, a ^ b, a // b, a % b end
print(hot(all, 6, 2)) --> 8	4	12	3.0	36.0	3	0
print(hot(all, 6.0, 2)) --> 8.0	4.0	12.0	3.0	36.0	3.0	0.0
print(hot(all, 6, 2.0)) --> 8.0	4.0	12.0	3.0	36.0	3.0	0.0
print(hot(all, 2.25, 0.5)) --> 2.75	1.75	1.125	4.5	1.5	4.0	0.25
print(hot(all, 2, -1)) --> 1	3	-2	-2.0	0.5	-2	0
local function identities(x) return x + 0, x + 0.0, x * 1, x * 1.0, x / 1, x ^ 1, x // 1, x * 0 end
print(hot(identities, 3)) --> 3	3.0	3	3.0	3.0	3.0	3	0
print(hot(identities, 3.5)) --> 3.5	3.5	3.5	3.5	3.5	3.5	3.0	0.0
local sum = 0
for i = 1, 600 do sum = sum + (i == 400 and 1.0 or 1) end
print(sum, 2 ^ 3 ^ 2, -2 ^ 2, 2 ^ -2) --> 600.0	512.0	-4.0	0.25
