-- A float key with an integer value is that integer, and NaN and nil are never keys.
local function hot(f, ...)
  for _ = 1, 150 do f(...) end
  return f(...)
end
local function fails(f, ...)
  for _ = 1, 30 do assert(not pcall(f, ...)) end
  return (select(2, pcall(f, ...)))
end
local function set(t, k, v) t[k] = v end
local function key_of(k)
  local t = {}
  set(t, k, true)
  return (next(t))
end
print(hot(key_of, 1), hot(key_of, 1.0), hot(key_of, -0.0), hot(key_of, 1.5)) --> 1	1	0	1.5
print(hot(key_of, 2.0 ^ 53), hot(key_of, 2.0 ^ 63), hot(key_of, -2.0 ^ 63), hot(key_of, 1 / 0))
--> 9007199254740992	9.2233720368548e+18	-9223372036854775808	inf
local t = {}
for x = 0.5, 200, 0.5 do t[x] = x end
print(#t, t[7], t[7.5], t[7.25], t[0 / 0], t[nil]) --> 200	7.0	7.5	nil	nil	nil
print(fails(set, t, 0 / 0, 1)) --> float_keys.lua:10: table index is NaN
print(fails(set, t, nil, 1)) --> float_keys.lua:10: table index is nil
