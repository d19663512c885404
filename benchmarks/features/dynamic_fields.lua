-- Reads fields by computed names, and through a function `__index`.
local names, record = {"x", "y", "width", "height"}, {x = 1, y = 2, width = 3, height = 4}
local proxy = setmetatable({}, {__index = function(_, key) return record[key] end})
local total = 0
for i = 1, 5000000 do total = total + record[names[i % 4 + 1]] + proxy.width end
print(total)
