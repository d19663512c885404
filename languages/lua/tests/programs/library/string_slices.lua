-- sub and byte clamp their positions, and the simple string functions treat any byte alike.
local function hot(f, ...)
  for _ = 1, 150 do f(...) end
  return f(...)
end
local function fails(f, ...)
  for _ = 1, 30 do assert(not pcall(f, ...)) end
  return (select(2, pcall(f, ...)))
end
local function slice(s, i, j) return "[" .. s:sub(i, j) .. "]", s:byte(i, j) end
for _, range in ipairs { { 2, 3 }, { -2 }, { 0 }, { 3, 2 }, { 4, 99 }, { 5 }, { 2.0, "2" },
  { math.mininteger, math.maxinteger }, { 1, math.mininteger } } do
  print(hot(slice, "abcd", range[1], range[2]))
end
--> [bc]	98	99
--> [cd]	99
--> [abcd]
--> []
--> [d]	100
--> []
--> [b]	98
--> [abcd]	97	98	99	100
--> []
print(fails(slice, "abcd", 1.5))
--> string_slices.lua:10: bad argument #1 to 'sub' (number has no integer representation)
print(hot(function(s) return s:upper(), s:lower(), s:reverse(), s:rep(2, ","), #s:rep(-1) end, "aB1"))
--> AB1	ab1	1Ba	aB1,aB1	0
print(string.char(0, 200, 255):upper():reverse():byte(1, 3)) --> 255	200	0
print(fails(function() string.char(256) end))
--> string_slices.lua:29: bad argument #1 to 'char' (value out of range)
print(string.len(123), string.rep(1.5, 2)) --> 3	1.51.5
