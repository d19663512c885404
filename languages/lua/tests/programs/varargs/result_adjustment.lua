-- Only a call that ends a list expands, and missing results or arguments are nil.
local function results(n)
  if n == 1 then return 1 elseif n == 3 then return 1, 2, 3 end
end
local function count(...) return select("#", ...) end
local function third(_, _, c) return c end
local function uses(n)
  local a, b, c, d = "a", results(n)
  return count(results(n)), count((results(n))), count(results(n), results(n)), #{ 0, results(n) },
    third(results(n)), a, b, c, d, results(n)
end
local function hot(f, ...)
  for _ = 1, 150 do f(...) end
  return f(...)
end
print(hot(uses, 3)) --> 3	1	4	4	3	a	1	2	3	1	2	3
print(hot(uses, 1)) --> 1	1	2	2	nil	a	1	nil	nil	1
print(hot(uses, 0)) --> 0	1	1	1	nil	a	nil	nil	nil
