-- A float start or step makes a float loop, while a float limit alone is clipped to an integer.
local function hot(f, ...)
  for _ = 1, 150 do f(...) end
  return f(...)
end
local function count(from, to, step)
  local n, last = 0, nil
  for i = from, to, step do
    n, last = n + 1, i
    if n == 5 then break end
  end
  return n, last
end
print(hot(count, 1, 3, 1)) --> 3	3
print(hot(count, 1.0, 3, 1)) --> 3	3.0
print(hot(count, 1, 0, -0.5)) --> 3	0.0
print(hot(count, 0.1, 0.3, 0.1)) --> 2	0.2
print(hot(count, 1, 2.9, 1)) --> 2	2
print(hot(count, -1, -2.9, -1)) --> 2	-2
print(hot(count, math.maxinteger - 1, math.huge, 1)) --> 2	9223372036854775807
print(hot(count, math.maxinteger, 1e100, -1)) --> 0	nil
print(hot(count, math.mininteger, -1e100, 1)) --> 0	nil
print(hot(count, 1, 0 / 0, 1)) --> 0	nil
