-- Equal elements end in the order in which PUC Lua leaves them.
local function sorted(count, keys)
  local list = {}
  for index = 1, count do list[index] = index end
  table.sort(list, function(a, b) return a * 7 % keys < b * 7 % keys end)
  return list
end
print(table.concat(sorted(20, 3), " ")) --> 15 9 6 12 18 3 13 1 16 19 10 4 7 17 2 11 8 14 5 20
print(table.concat(sorted(9, 1), " ")) --> 1 6 7 8 5 3 4 2 9
print(table.concat(sorted(500, 11), " ", 240, 250)) --> 271 304 392 260 73 62 337 183 216 469 161
