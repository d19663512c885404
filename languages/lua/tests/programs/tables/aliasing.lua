-- A store through one reference or key is seen through every other.
local function hot(f, ...)
  for _ = 1, 150 do f(...) end
  return f(...)
end
local function fields(a, b)
  a.x = 1
  b.x = 2
  return a.x
end
local function elements(t, i, j)
  t[i] = 1
  t[j] = 2
  return t[i]
end
local function computed(t, key)
  t.x = 1
  t[key] = 2
  return t.x
end
local t = { 0, 0, x = 0, y = 0 }
print(hot(fields, t, { 0, 0, x = 0, y = 0 }), fields(t, t)) --> 1	2
print(hot(elements, t, 1, 2), elements(t, 1, 1), elements(t, 2, 2.0)) --> 1	2	2
print(hot(computed, t, "y"), computed(t, "x")) --> 1	2
local function accumulate(from, to)
  for _ = 1, 300 do to[1] = to[1] + from[1] % 7 end
  return to[1]
end
t[1] = 1
print(accumulate(t, { 0 }), accumulate(t, t)) --> 300	701
