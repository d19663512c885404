-- __index runs only for absent keys, and receives the table of the chain that owns it.
local function hot(f, ...)
  for _ = 1, 150 do f(...) end
  return f(...)
end
local function read(t) return t.key, t[1] end
local t = { "one", key = false }
print(hot(read, t)) --> false	one
local base = { name = "base" }
setmetatable(t, { __index = base })
t[1] = nil
print(hot(read, t)) --> false	nil
setmetatable(base, { __index = function(owner, k) return owner.name .. "." .. k, "dropped" end })
print(hot(read, t)) --> false	base.1
t.key = nil
print(hot(read, t)) --> base.key	base.1
base.key = 0
print(hot(read, t)) --> 0	base.1
getmetatable(t).__index = 5
print(pcall(read, t)) --> false	index.lua:6: attempt to index a number value
getmetatable(t).__index = t
print(pcall(read, t)) --> false	index.lua:6: '__index' chain too long; possible loop
