-- An integer loop ends at its limit without overflowing, whatever the step.
local function hot(f, ...)
  for _ = 1, 150 do f(...) end
  return f(...)
end
local max, min = math.maxinteger, math.mininteger
local function count(from, to, step)
  local n, last = 0, nil
  for i = from, to, step do n, last = n + 1, i end
  return n, last
end
print(hot(count, 1, 6, 2)) --> 3	5
print(hot(count, 3, 1, -1)) --> 3	1
print(hot(count, 1, 0, 1)) --> 0	nil
print(hot(count, 0, 1, -1)) --> 0	nil
print(hot(count, max - 2, max, 1)) --> 3	9223372036854775807
print(hot(count, max - 4, max, 3)) --> 2	9223372036854775806
print(hot(count, min + 2, min, -1)) --> 3	-9223372036854775808
print(hot(count, min, max, max)) --> 3	9223372036854775806
print(hot(count, max, min, min)) --> 2	-1
local n = 0
for _ = max - 999, max do n = n + 1 end
for _ = min + 999, min, -1 do n = n + 1 end
print(n) --> 2000
