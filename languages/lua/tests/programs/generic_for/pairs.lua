-- pairs visits each entry once, in every kind of table, unless __pairs takes over.
local function total(t)
  local n, sum = 0, 0
  for round = 1, 100 do
    for k, v in pairs(t) do
      assert(t[k] == v)
      n, sum = n + 1, sum + v * round
    end
  end
  return n, sum
end
print(total { 1, 2, 4 }) --> 300	35350
print(total { a = 1, b = 2 }) --> 200	15150
print(total { 1, nil, 4, x = 8, [2.5] = 16, [true] = 32, [total] = 64, [-1] = 128 })
--> 700	1277650
print(total {}) --> 0	0
local hidden = { 1, 2, x = 4 }
local proxy = setmetatable({}, { __index = hidden })
print(total(proxy)) --> 0	0
getmetatable(proxy).__pairs = function() return next, hidden, nil end
print(total(proxy)) --> 300	35350
