-- The sign of zero survives arithmetic, locals and tables, and only floats have one.
local function hot(f, ...)
  for _ = 1, 150 do f(...) end
  return f(...)
end
local function signs(x) return -x, x + 0.0, x * -1, 0 - x, 1 / x, x * 0 end
print(hot(signs, 0)) --> 0	0.0	0	0	inf	0
print(hot(signs, 0.0)) --> -0.0	0.0	-0.0	0.0	inf	0.0
print(hot(signs, -0.0)) --> 0.0	0.0	0.0	0.0	-inf	-0.0
print(hot(signs, -2.0)) --> 2.0	-2.0	2.0	2.0	-0.5	-0.0
local function pair(a, b) return a + b, a - b, a == b, a < b end
print(hot(pair, -0.0, -0.0)) --> -0.0	0.0	true	false
print(hot(pair, -0.0, 0)) --> 0.0	-0.0	true	false
local function stored(x)
  local t = { 0.0, field = 0.0 }
  t[1], t.field = x, x
  return t[1], t.field, x > 1 and 0.0 or -0.0
end
print(hot(stored, 2.0)) --> 2.0	2.0	0.0
print(hot(stored, -0.0)) --> -0.0	-0.0	-0.0
local zero = 0.0
local function read() return zero end
print(hot(read)) --> 0.0
zero = -0.0
print(hot(read)) --> -0.0
