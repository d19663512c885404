-- Passes varargs on, and through tables.
local unpack = table.unpack or unpack
local function count(...) return select("#", ...) end
local function keep(...) return {n = count(...), ...} end
local saved, total = {}, 0
for i = 1, 1500000 do
  saved[i % 16 + 1] = keep(i, nil, "x", unpack({1, 2, 3}, 1, i % 4))
  local list = saved[i % 16 + 1]
  total = total + count(unpack(list, 1, list.n))
end
print(total)
