-- Varargs keep their count and their nils through select, pack and forwarding.
local function hot(f, ...)
  for _ = 1, 150 do f(...) end
  return f(...)
end
local function describe(first, ...)
  local a, b = ...
  return select("#", ...), first, a, b, (...), table.pack(...).n
end
local function forward(...) return describe(...) end
print(hot(forward, 1, 2, 3)) --> 2	1	2	3	2	2
print(hot(forward)) --> 0	nil	nil	nil	nil	0
print(hot(forward, nil, nil)) --> 1	nil	nil	nil	nil	1
print(hot(forward, 1, nil, "x", nil, nil)) --> 4	1	nil	x	nil	4
local function pick(n, ...) return "got", select(n, ...) end
print(hot(pick, 2, "a", "b", "c")) --> got	b	c
print(hot(pick, -1, "a", "b", "c")) --> got	c
print(hot(pick, 9, "a", "b", "c")) --> got
print(pcall(pick, -4, "a", "b", "c"))
--> false	counts_and_nils.lua:15: bad argument #1 to 'select' (index out of range)
print(select("#", ...)) --> 0
