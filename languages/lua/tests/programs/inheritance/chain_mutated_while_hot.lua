-- Overriding, removing and reparenting along a class chain affect the very next call.
local function class(parent)
  local new = setmetatable({}, parent)
  new.__index = new
  return new
end
local Base, Other = class(), class()
local Middle = class(Base)
local Leaf = class(Middle)
local object = setmetatable({}, Leaf)
local function returning(n) return function() return n end end
Base.id, Other.id = returning(1), returning(6)
local changes = {
  function() Base.id = returning(2) end,
  function() Middle.id = returning(3) end,
  function() object.id = returning(4) end,
  function() object.id = nil end,
  function() Middle.id = nil end,
  function() setmetatable(Middle, Other) end,
  function() Leaf.__index = Base end,
  function() rawset(Base, "id", returning(7)) end,
  function() setmetatable(object, Other) end,
}
local sums, sum = {}, 0
for i = 1, 3000 do
  sum = sum + object:id()
  if i % 300 == 0 then
    sums[#sums + 1], sum = sum / 300, 0
    if changes[#sums] then changes[#sums]() end
  end
end
print(table.concat(sums, " ")) --> 1.0 2.0 3.0 4.0 3.0 2.0 6.0 2.0 7.0 6.0
