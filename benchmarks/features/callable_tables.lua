-- Calls tables through `__call`.
local add = setmetatable({step = 3}, {__call = function(self, x) return x + self.step end})
local total = 0
for _ = 1, 8000000 do total = add(total) end
print(total)
