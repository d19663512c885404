-- All values of a basic type share the metatable that the debug library gives to one.
debug.setmetatable(1, { __index = math, __call = function(a, b) return a * b end })
debug.setmetatable(nil, { __len = function() return 0 end })
debug.setmetatable(print, { __concat = function(f, g) return function(x) return f(g(x)) end end })
local total = 0
for i = 1, 30 do total = total + (i + 0.5):floor() + (2)(i) + #nil end
print(total, (math.abs .. math.ceil)(-2.5), getmetatable(true)) --> 1395	2	nil
debug.setmetatable(1.5, nil)
print(getmetatable(1), (pcall(function() return (1).floor end))) --> nil	false
