-- Tables and closures that escape only on a rare path appear with their contents and identities.
local escaped = {}
local function work(i, rare)
  local point = { x = i, y = i + 0.5 }
  local pair = { point, point, tag = "p" }
  local total = 0
  local function add(n) total = total + n; return total end
  point.owner = pair
  add(point.x)
  point.x = -i
  if rare then escaped = { pair = pair, add = add } end
  pair[2].y = add(1)
  return point.y
end
local sum = 0
for i = 1, 900 do sum = sum + work(i, i == 700) end
local pair = escaped.pair
print(sum, pair[1].x, pair[1].y, pair.tag, pair[1] == pair[2], pair[1].owner == pair)
--> 406350	-700	701	p	true	true
print(escaped.add(10), escaped.add(10)) --> 711	721
local previous = { n = 0 }
for i = 1, 900 do previous = { n = previous.n + (i == 800 and 0.5 or 1) } end
print(previous.n) --> 899.5
