-- Shifts are logical, reverse for negative counts, and give zero from 64 places on.
local function hot(f, ...)
  for _ = 1, 150 do f(...) end
  return f(...)
end
local function shift(a, n) return a << n, a >> n end
for _, n in ipairs { 0, 1, -1, 32, 63, 64, -64, 65, 1 << 32, math.mininteger } do
  print(hot(shift, -3, n))
end
--> -3	-3
--> -6	9223372036854775806
--> 9223372036854775806	-6
--> -12884901888	4294967295
--> -9223372036854775808	1
--> 0	0
--> 0	0
--> 0	0
--> 0	0
--> 0	0
local function by_constants(a) return a << 64, a >> 63, a << -1, a >> -2, 1 << a, a << 62 >> 62 end
print(hot(by_constants, 7)) --> 0	0	3	28	128	3
print(hot(by_constants, -1)) --> 0	1	9223372036854775807	-4	0	3
