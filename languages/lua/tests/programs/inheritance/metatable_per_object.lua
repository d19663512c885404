-- Objects with the same layout and a metatable each still find their own class's methods.
local Square, Circle = {}, {}
function Square:area() return self.size * self.size end
function Circle:area() return 3 * self.size * self.size end
local function new(class, size) return setmetatable({ size = size }, { __index = class }) end
local function total(shapes)
  local sum = 0
  for i = 1, #shapes do sum = sum + shapes[i]:area() end
  return sum
end
local shapes = {}
for i = 1, 300 do shapes[i] = new(Square, 2) end
print(total(shapes), total(shapes)) --> 1200	1200
shapes[200] = new(Circle, 2)
print(total(shapes)) --> 1208
getmetatable(shapes[250]).__index = Circle
print(total(shapes)) --> 1216
getmetatable(shapes[260]).__index = function() return function() return 0.5 end end
print(total(shapes)) --> 1212.5
Square.area = Circle.area
print(total(shapes)) --> 3588.5
