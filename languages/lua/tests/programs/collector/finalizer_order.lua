-- Finalizers run once each, in the reverse of the order in which their metatables were set.
local order, held = {}, {}
local meta = { __gc = function(o) order[#order + 1] = o.id end }
local function create()
  for i = 1, 200 do held[i] = { id = i } end
  for i = 0, 199 do setmetatable(held[i * 7 % 200 + 1], meta) end
  held.unmarked = setmetatable({ id = "too late" }, {})
  getmetatable(held.unmarked).__gc = meta.__gc
end
create()
collectgarbage()
print(#order) --> 0
held = nil
collectgarbage()
collectgarbage()
for i, id in ipairs(order) do assert(id == (200 - i) * 7 % 200 + 1) end
print(#order, table.concat(order, " ", 1, 4)) --> 200	194 187 180 173
first = setmetatable({}, { __gc = function() print("first, at exit") end })
second = setmetatable({}, { __gc = function() print("second, at exit") end })
--> second, at exit
--> first, at exit
