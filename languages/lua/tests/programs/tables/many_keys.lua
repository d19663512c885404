-- A record that grows into a large map keeps its entries through removal and reinsertion.
local t, objects = { first = 1 }, {}
local function first(o) return o.first end
local function count()
  local n, sum = 0, 0
  for _, v in pairs(t) do n, sum = n + 1, sum + v end
  return n, sum
end
for i = 1, 600 do
  objects[i] = {}
  t["key" .. i], t[objects[i]], t[i * 1000] = first(t), i, i
  t.first = i
end
print(count()) --> 1801	540901
for i = 1, 600, 2 do t["key" .. i], t[objects[i]], t[i * 1000] = nil end
print(count()) --> 901	271200
for i = 1, 600, 4 do t["key" .. i] = -1 end
print(count()) --> 1051	271050
print(first(t), t.key1, t.key3, t.key600, t[objects[600]], t[objects[599]])
--> 600	-1	nil	599	600	nil
