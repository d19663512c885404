-- Integer arithmetic wraps around and never turns into float arithmetic.
local function hot(f, ...)
  for _ = 1, 150 do f(...) end
  return f(...)
end
local max, min = math.maxinteger, math.mininteger
local function ring(a, b) return a + b, a - b, a * b, -a end
print(hot(ring, 7, 3)) --> 10	4	21	-7
print(hot(ring, 0x7fffffff, 1)) --> 2147483648	2147483646	2147483647	-2147483647
print(hot(ring, 1 << 32, 1 << 32)) --> 8589934592	0	0	-4294967296
print(hot(ring, max, 1))
--> -9223372036854775808	9223372036854775806	9223372036854775807	-9223372036854775807
print(hot(ring, min, -1))
--> 9223372036854775807	-9223372036854775807	-9223372036854775808	-9223372036854775808
local function grows(a) return a + 1 > a, a * 2 // 2 == a, a - 1 < a end
print(hot(grows, 5)) --> true	true	true
print(hot(grows, max)) --> false	false	true
print(hot(grows, min)) --> true	false	false
local power = 1
for _ = 1, 500 do power = power * 3 + 1 end
print(power) --> -5289712195288511591
print(9223372036854775807, 9223372036854775808, 0xffffffffffffffff, 0x10000000000000001)
--> 9223372036854775807	9.2233720368548e+18	-1	1
