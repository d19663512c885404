-- The length is a border, and a constructor that ends in a value counts its holes.
local function hot(f, ...)
  for _ = 1, 150 do f(...) end
  return f(...)
end
local function length(...) return #{ ... } end
print(hot(length, 1, 2), hot(length, 1, nil, 3), hot(length, nil, nil, 3), hot(length, nil))
--> 2	3	3	0
print(hot(function() return #{ 1, nil, 3 }, #{ 1, 2, nil }, #{ n = 1 }, #{ [1] = 1, [2] = 2 } end))
--> 3	2	0	2
local t, seed = {}, 1
for i = 1, 1000 do
  seed = seed * 16807 % 2147483647
  t[seed % 40 + 1] = seed % 7 > 1 and i or nil
  local n = #t
  assert((n == 0 or t[n] ~= nil) and t[n + 1] == nil)
end
local stack = {}
for i = 1, 400 do stack[#stack + 1] = i end
for _ = 1, 150 do stack[#stack] = nil end
print(#stack, stack[250], stack[251]) --> 250	250	nil
