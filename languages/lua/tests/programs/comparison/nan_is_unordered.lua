-- Every ordering with NaN is false, so a negated comparison is not the opposite comparison.
local function hot(f, ...)
  for _ = 1, 150 do f(...) end
  return f(...)
end
local function branches(a, b)
  local taken = 0
  if a < b then taken = taken + 1 end
  if not (a >= b) then taken = taken + 10 end
  if a > b then taken = taken + 100 end
  if not (a <= b) then taken = taken + 1000 end
  if a ~= b then taken = taken + 10000 end
  return taken
end
local nan = 0 / 0
print(hot(branches, 1.0, 2.0), hot(branches, 2.0, 1.0), hot(branches, 1.0, 1.0))
--> 10011	11100	0
print(hot(branches, nan, 1.0), hot(branches, 1, nan), hot(branches, nan, 1), hot(branches, nan, nan))
--> 11010	11010	11010	11010
print(rawequal(nan, nan), hot(function(x) return x < 5 or x >= 5 end, nan)) --> false	false
