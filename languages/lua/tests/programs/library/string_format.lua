-- format applies C's conversions, and %q writes values that load back exactly.
local function hot(f, ...)
  for _ = 1, 150 do f(...) end
  return f(...)
end
local function fails(f, ...)
  for _ = 1, 30 do assert(not pcall(f, ...)) end
  return (select(2, pcall(f, ...)))
end
local function format(...) return "[" .. string.format(...) .. "]" end
print(hot(format, "%d|%5d|%-5d|%05d|%+d|%.3d", 1, 2, 3, -4, 5.0, "6"))
--> [1|    2|3    |-0004|+5|006]
print(hot(format, "%x|%#X|%o|%c|%%", -1, 255, 8, 65)) --> [ffffffffffffffff|0XFF|10|A|%]
print(hot(format, "%.2f|%.0f|%8.3e|%g|%g|%g|%a", 2.675, 2.5, 1234.56, 100000, 1e6, 1e-5, 1))
--> [2.67|2|1.235e+03|100000|1e+06|1e-05|0x1p+0]
print(hot(format, "%s|%5s|%-5s|%.2s", nil, true, 1.0, "abc")) --> [nil| true|1.0  |ab]
print(hot(format, "%q", 'a"\\\0' .. "1\r")) --> ["a\"\\\0001\13"]
for _, value in ipairs { math.mininteger, 0.1, 1 / 0, 2.0, "line\nbreak\255", false } do
  local back = load("return " .. ("%q"):format(value))()
  assert(back == value and math.type(back) == math.type(value))
end
print(fails(format, "%d", 1.5))
--> string_format.lua:10: bad argument #2 to 'format' (number has no integer representation)
print(fails(format, "%d %d", 1)) --> string_format.lua:10: bad argument #3 to 'format' (no value)
print(fails(format, "%y", 1)) --> string_format.lua:10: invalid conversion '%y' to 'format'
