-- One access site reads and writes records of any layout.
local function bump(o)
  o.x = (o.x or 100) + 1
  return o.x
end
local records = { { x = 1 }, { x = 1, y = 2 }, { y = 2, x = 1 }, { 1, 2, x = 1.5 }, { y = 1 },
  { a = 1, b = 2, c = 3, d = 4, e = 5, f = 6, g = 7, h = 8, i = 9, x = 1 }, { x = false }, {} }
for kinds = 1, #records do
  local sum = 0
  for i = 1, 200 do sum = sum + bump(records[i % kinds + 1]) end
  print(sum)
end
--> 20300
--> 30300
--> 33467
--> 35325.0
--> 40280.0
--> 40331.5
--> 43093.5
--> 45237.5
records[2].x = nil
print(bump(records[2]), records[2].y, records[3].y, records[6].i) --> 101	2	2	9
