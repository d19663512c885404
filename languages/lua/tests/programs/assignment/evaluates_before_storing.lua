-- A multiple assignment evaluates all its values, tables and keys before it stores any.
local function hot(f, ...)
  for _ = 1, 150 do f(...) end
  return f(...)
end
local function rotate(a, b, c) a, b, c = b, c, a; return a, b, c end
print(hot(rotate, 1, 2.5, "x")) --> 2.5	x	1
print(hot(function()
  local t, i = {}, 1
  i, t[i] = i + 1, "first"
  t[i], i = "second", i + 1
  return i, t[1], t[2], t[3]
end)) --> 3	first	second	nil
print(hot(function()
  local old, new = {}, {}
  local t = old
  t.x, t, t.y = 1, new, 2
  return old.x, old.y, new.x, new.y, t == new
end)) --> 1	2	nil	nil	true
print(hot(function(t)
  t = { t, t }
  t[1], t[2] = t[2] + 1, t[1] + 2
  return t[1], t[2]
end, 5)) --> 6	7
local a, b, c = 1, 2.5, "x"
for _ = 1, 1000 do a, b, c = b, c, a end
print(a, b, c) --> 2.5	x	1
