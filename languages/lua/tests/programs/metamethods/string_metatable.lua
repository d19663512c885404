-- String methods go through the shared string metatable, which a program may change.
local function hot(f, ...)
  for _ = 1, 150 do f(...) end
  return f(...)
end
local function size(s) return s:len() end
print(hot(size, "abc")) --> 3
function string.len() return "replaced" end
print(hot(size, "abc")) --> replaced
local meta = getmetatable("")
function meta.__index(s, key) return type(key) == "number" and string.sub(s, key, key) or string.upper end
print(hot(size, "abc"), hot(function(s) return s[2] end, "abc")) --> ABC	b
local function modulo(a, b) return a % b end
print(hot(modulo, "7", 4)) --> 3
meta.__mod = string.format
print(hot(modulo, "7", 4), hot(modulo, "<%d>", 4)) --> 7	<4>
