-- The math functions return integers where the result fits, and keep their argument's subtype.
local function hot(f, ...)
  for _ = 1, 150 do f(...) end
  return f(...)
end
local function fails(f, ...)
  for _ = 1, 30 do assert(not pcall(f, ...)) end
  return (select(2, pcall(f, ...)))
end
local function round(x) return math.floor(x), math.ceil(x), math.abs(x), math.tointeger(x), math.modf(x) end
for _, x in ipairs { 3, -3.5, 4.0, -0.0, 2.0 ^ 63, -2.0 ^ 63, math.mininteger, -math.huge } do
  print(hot(round, x))
end
--> 3	3	3	3	3	0.0
--> -4	-3	3.5	nil	-3	-0.5
--> 4	4	4.0	4	4	0.0
--> 0	0	0.0	0	0	0.0
--> 9.2233720368548e+18	9.2233720368548e+18	9.2233720368548e+18	nil	9.2233720368548e+18	0.0
--> -9223372036854775808	-9223372036854775808	9.2233720368548e+18	-9223372036854775808	-9223372036854775808	0.0
--> -9223372036854775808	-9223372036854775808	-9223372036854775808	-9223372036854775808	-9223372036854775808	0.0
--> -inf	-inf	inf	nil	-inf	0.0
local function pair(a, b) return math.min(a, b), math.max(a, b), math.fmod(a, b) end
print(hot(pair, -7, 2)) --> -7	2	-1
print(hot(pair, 7, -2.5)) --> -2.5	7	2.0
print(hot(pair, 1, 1.0)) --> 1	1	0.0
print(hot(pair, math.mininteger, -1)) --> -9223372036854775808	-1	0
print(fails(pair, 1, 0)) --> math.lua:22: bad argument #2 to 'fmod' (zero)
print(fails(round, {})) --> math.lua:10: bad argument #1 to 'floor' (number expected, got table)
print(hot(math.sqrt, 16), math.exp(0), math.log(8, 2), math.log(100, 10), math.cos(math.pi), math.atan(0, -1))
--> 4.0	1.0	3.0	2.0	-1.0	3.1415926535898
print(hot(math.ult, 1, -1), math.ult(-1, 1), math.type(1), math.type(1.0), math.type("1"))
--> true	false	integer	float	nil
