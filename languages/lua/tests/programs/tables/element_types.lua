-- An array returns exactly what was stored as its elements change type.
local function fill(t, from, to, value) for i = from, to do t[i] = value end end
local function census(t)
  local counts = { integer = 0, float = 0, other = 0 }
  for i = 1, 300 do
    local kind = math.type(t[i]) or "other"
    counts[kind] = counts[kind] + 1
  end
  return counts.integer, counts.float, counts.other, t[1], t[300]
end
local t = {}
fill(t, 1, 300, math.maxinteger)
print(census(t)) --> 300	0	0	9223372036854775807	9223372036854775807
fill(t, 300, 300, 1.0)
print(census(t)) --> 299	1	0	9223372036854775807	1.0
fill(t, 2, 100, "s")
print(census(t)) --> 200	1	99	9223372036854775807	1.0
local floats = {}
fill(floats, 1, 300, 2.0)
fill(floats, 1, 1, 2)
print(census(floats)) --> 1	299	0	2	2.0
local flags = {}
fill(flags, 1, 300, true)
fill(flags, 1, 1, false)
fill(flags, 300, 300, nil)
print(census(flags)) --> 0	0	300	false	nil
