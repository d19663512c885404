-- __len replaces a table's length with any value, but never a string's.
local function hot(f, ...)
  for _ = 1, 150 do f(...) end
  return f(...)
end
local function length(x) return #x end
local meta = {}
local t = setmetatable({ 1, 2, 3 }, meta)
print(hot(length, t)) --> 3
function meta.__len(self) return rawlen(self) * 1.5, "dropped" end
print(hot(length, t), rawlen(t)) --> 4.5	3
function meta.__len() return "many" end
print(hot(length, t)) --> many
meta.__len = nil
getmetatable("").__len = function() return -1 end
print(hot(length, t), hot(length, "a\0b")) --> 3	3
print(pcall(length, 7)) --> false	len.lua:6: attempt to get length of a number value (local 'x')
