-- tonumber accepts exactly Lua's numerals, and tostring keeps integers and floats apart.
local function hot(f, ...)
  for _ = 1, 150 do f(...) end
  return f(...)
end
local function convert(...) return tonumber(...) end
print(hot(convert, "10"), hot(convert, " -0x1F\n"), hot(convert, "1e2"), hot(convert, 2.0), convert("0x.8p1"))
--> 10	-31	100.0	2.0	1.0
print(convert("5."), convert("+.5"), convert("-9223372036854775808"), convert("9223372036854775808"))
--> 5.0	0.5	-9223372036854775808	9.2233720368548e+18
print(convert(""), convert("1e"), convert("0x"), convert("1 2"), convert("inf"), convert("nan"))
--> nil	nil	nil	nil	nil	nil
print(convert("1\0"), convert("- 1"), convert("1_000"), convert(nil), convert({}))
--> nil	nil	nil	nil	nil
print(hot(convert, "ff", 16), convert("-ZZ", 36), convert("8", 8), convert("1.0", 10))
--> 255	-1295	nil	nil
print(pcall(convert, "1", 37))
--> false	tonumber_and_tostring.lua:6: bad argument #2 to 'tonumber' (base out of range)
print(pcall(convert, 1, 10))
--> false	tonumber_and_tostring.lua:6: bad argument #1 to 'tonumber' (string expected, got number)
local function show(x) return tostring(x) end
print(hot(show, 3), hot(show, 3.0), show(1e14), show(1e15), show(1 / 3), show(-1e-5), show(nil), show(true))
--> 3	3.0	1e+14	1e+15	0.33333333333333	-1e-05	nil	true
