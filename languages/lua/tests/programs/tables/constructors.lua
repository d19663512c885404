-- A constructor numbers its positional items, expands a final call, and makes a new table.
local function hot(f, ...)
  for _ = 1, 150 do f(...) end
  return f(...)
end
local function three() return 1, 2, 3 end
local function build(key, value)
  local t = { "a", x = value; three(), [key] = "keyed", y = nil, three() }
  return #t, t[2], t[5], t.x, t[key], t.y
end
print(hot(build, "z", 1)) --> 5	1	3	1	keyed	nil
print(hot(build, "x", 1)) --> 5	1	3	keyed	keyed	nil
print(hot(build, 6.5, false)) --> 5	1	3	false	keyed	nil
print(pcall(build, nil, 1)) --> false	constructors.lua:8: table index is nil
local function constant() return { 1, 2, inner = { n = 0 } } end
print(hot(function()
  local t = constant()
  t[1], t.inner.n = t[1] + 1, t.inner.n + 1
  return t[1], t.inner.n, t == constant()
end)) --> 2	1	false
