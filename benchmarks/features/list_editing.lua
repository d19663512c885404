-- Inserts, removes, moves and joins list elements.
local total = 0
for _ = 1, 1000 do
  local list = {}
  for i = 1, 1000 do table.insert(list, i) end
  for i = 1, 20 do table.insert(list, i, table.remove(list, 500)) end
  total = total + #table.concat(list, ",")
  while #list > 0 do total = total + table.remove(list) end
end
print(total)
