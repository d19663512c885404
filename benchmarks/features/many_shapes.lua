-- Calls one method on objects of forty classes.
local objects = {}
for i = 1, 40 do
  local class = {area = function(self) return self.size * i end}
  class.__index = class
  objects[i] = load("return setmetatable({field" .. i .. " = 0, size = 2}, ...)")(class)
end
local total = 0
for i = 1, 6000000 do total = total + objects[i % 40 + 1]:area() end
print(total)
