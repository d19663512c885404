-- __tostring and __name control how a value is shown, and __metatable hides its metatable.
local function hot(f, ...)
  for _ = 1, 150 do f(...) end
  return f(...)
end
local function fails(f, ...)
  for _ = 1, 30 do assert(not pcall(f, ...)) end
  return (select(2, pcall(f, ...)))
end
local meta = { __name = "Point" }
local point = setmetatable({ x = 1 }, meta)
print(hot(function() return tostring(point):match("^(%a+): ") end)) --> Point
print(fails(function() return point + 1 end))
--> tostring_name_and_metatable.lua:13: attempt to perform arithmetic on a Point value (upvalue 'point')
function meta.__tostring(self) return "at " .. self.x end
print(point, hot(tostring, point), string.format("[%6s]", point)) --> at 1	at 1	[  at 1]
function meta.__tostring() return {} end
print(fails(tostring, point)) --> '__tostring' must return a string
local function metatable_of(x) return getmetatable(x) end
print(hot(metatable_of, point) == meta) --> true
meta.__metatable = false
print(hot(metatable_of, point), fails(setmetatable, point, {}))
--> false	cannot change a protected metatable
