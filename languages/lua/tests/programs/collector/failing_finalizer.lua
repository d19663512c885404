-- An error in a finalizer reaches neither the program nor the other finalizers.
local runs = 0
local meta = { __gc = function(o)
  runs = runs + 1
  if o.fails then error("ignored") end
end }
local function create() for i = 1, 300 do setmetatable({ fails = i % 3 == 0 }, meta) end end
create()
print((pcall(collectgarbage)), runs) --> true	300
