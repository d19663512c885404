-- Any value can be raised and arrives unchanged; only a string gains a position.
local function hot(f, ...)
  for _ = 1, 150 do f(...) end
  return f(...)
end
local function raise(value) error(value) end
local function catch(value)
  local ok, caught = pcall(raise, value)
  return ok, type(caught), rawequal(caught, value)
end
print(hot(catch, {})) --> false	table	true
print(hot(catch, 42)) --> false	number	true
print(hot(catch, nil)) --> false	nil	true
print(hot(catch, false)) --> false	boolean	true
print(hot(catch, raise)) --> false	function	true
print(hot(catch, "text")) --> false	string	false
local function rethrow(depth)
  if depth == 0 then error { hops = 0 } end
  local _, e = pcall(rethrow, depth - 1)
  e.hops = e.hops + 1
  error(e)
end
print(select(2, hot(pcall, rethrow, 5)).hops) --> 5
