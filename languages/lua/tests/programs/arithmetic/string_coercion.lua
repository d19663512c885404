-- A string in arithmetic is read as a numeral, keeping its integer or float subtype.
local function hot(f, ...)
  for _ = 1, 150 do f(...) end
  return f(...)
end
local function fails(f, ...)
  for _ = 1, 30 do assert(not pcall(f, ...)) end
  return (select(2, pcall(f, ...)))
end
local function add(a, b) return a + b end
print(hot(add, 1, 2), hot(add, "1", 2), hot(add, 1, "2.0"), hot(add, " 0x10 ", "1e1"))
--> 3	3	3.0	26.0
print(hot(add, "9223372036854775807", 1), hot(add, "9223372036854775808", 0))
--> -9223372036854775808	9.2233720368548e+18
local function others(a, b) return -a, a * b, a // b, a % b, a / b, a ^ b end
print(hot(others, "7", "2")) --> -7	14	3	1	3.5	49.0
print(fails(add, "ten", 1)) --> string_coercion.lua:10: attempt to add a 'string' with a 'number'
print(fails(add, "1", {})) --> string_coercion.lua:10: attempt to add a 'string' with a 'table'
print(fails(add, "", 1)) --> string_coercion.lua:10: attempt to add a 'string' with a 'number'
