-- Concatenation goes right to left, joining strings until an operand needs __concat.
local function hot(f, ...)
  for _ = 1, 150 do f(...) end
  return f(...)
end
local function show(x) return type(x) == "table" and "o" or (math.type(x) or "") .. x end
local o = setmetatable({}, { __concat = function(a, b) return "(" .. show(a) .. "+" .. show(b) .. ")" end })
local function join(a, b, c, d) return a .. b .. c .. d end
print(hot(join, "a", "b", "c", "d")) --> abcd
print(hot(join, "a", o, "c", "d")) --> a(o+cd)
print(hot(join, "a", "b", 3, o)) --> ab(integer3+o)
print(hot(join, o, o, 1, 2)) --> (o+(o+12))
local absorbing = setmetatable({}, {})
getmetatable(absorbing).__concat = function() return absorbing end
print(hot(join, "a", "b", absorbing, "d") == absorbing) --> true
