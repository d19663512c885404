-- Constructors with more items than there are registers keep each in its place.
local function constructor(n, format, tail)
  local items = {}
  for i = 1, n do items[i] = format:gsub("#", i) end
  return assert(load("local x = ...; return {" .. table.concat(items, ",") .. tail .. "}"))
end
for _, n in ipairs { 49, 50, 51, 256, 700 } do
  local build = constructor(n, "x + #", ", ...")
  local integers, floats = build(0, "last"), build(0.5)
  print(#integers, integers[n], integers[n + 2], #floats, floats[n])
end
--> 51	49	last	50	49.5
--> 52	50	last	51	50.5
--> 53	51	last	52	51.5
--> 258	256	last	257	256.5
--> 702	700	last	701	700.5
local mixed = constructor(300, "k# = #.5, 's#'", "")()
print(#mixed, mixed[1], mixed[300], mixed.k1, mixed.k257, mixed.k300)
--> 300	s1	s300	1.5	257.5	300.5
