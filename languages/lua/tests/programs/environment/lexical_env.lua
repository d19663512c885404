-- A free name is a field of whichever _ENV is in scope.
local function hot(f, ...)
  for _ = 1, 150 do f(...) end
  return f(...)
end
x = "global"
local function read(_ENV) return x end
print(hot(read, _G), hot(read, { x = "parameter" }), hot(read, {})) --> global	parameter	nil
local function module(start)
  local _ENV = { count = start }
  function bump() count = count + 1; return count end
  return _ENV
end
local a, b = module(0), module(1000)
print(hot(a.bump), hot(b.bump), a.count, count, bump) --> 151	1151	151	nil	nil
local get, switch
do
  local _ENV = _ENV
  function get() return x end
  function switch(env) _ENV = env end
end
print(hot(get)) --> global
switch { x = "switched" }
print(hot(get), x) --> switched	global
switch(nil)
print(pcall(get)) --> false	lexical_env.lua:19: attempt to index a nil value (upvalue '_ENV')
