-- Fills and probes a table with sparse integer keys.
local found = 0
for _ = 1, 10 do
  local set = {}
  for i = 1, 200000 do set[i * 7919 % 10000019] = true end
  for i = 1, 600000 do if set[i * 31] then found = found + 1 end end
end
print(found)
