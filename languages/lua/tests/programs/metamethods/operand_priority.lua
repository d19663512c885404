-- The left operand's metamethod wins, and a change to it takes effect at once.
local function hot(f, ...)
  for _ = 1, 150 do f(...) end
  return f(...)
end
local left, right = { __add = function() return "left" end }, { __add = function() return "right" end }
local a, b = setmetatable({}, left), setmetatable({}, right)
local function add(x, y) return x + y end
print(hot(add, a, b), hot(add, b, a)) --> left	right
left.__add = nil
print(hot(add, a, b)) --> right
setmetatable(left, { __index = { __add = function() return "inherited" end } })
print(hot(add, a, b)) --> right
rawset(left, "__add", setmetatable({}, { __call = function() return "callable" end }))
print(hot(add, a, b)) --> callable
setmetatable(a, nil)
right.__add = nil
print(pcall(add, a, b))
--> false	operand_priority.lua:8: attempt to perform arithmetic on a table value (local 'x')
