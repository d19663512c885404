-- A global, method, upvalue or builtin that a callee replaces is seen by callers already running.
local function one() return 1 end
local function two() return 2 end
local Class, captured = { method = one }, one
local object = setmetatable({}, { __index = Class })
global = one
local function read() return global() + object:method() * 10 + captured() * 100 + math.abs(-1) * 1000 end
local function maybe(change) if change then change() end end
local function caller(depth, change)
  local before = read()
  if depth == 0 then maybe(change) else assert(caller(depth - 1, change) == before) end
  return before, read()
end
local function after_warm_up(change)
  for _ = 1, 100 do caller(1) end
  return caller(3, change)
end
print(after_warm_up(function() global = two end)) --> 1111	1112
print(after_warm_up(function() Class.method = two end)) --> 1112	1122
print(after_warm_up(function() captured = two end)) --> 1122	1222
print(after_warm_up(function() math.abs = two end)) --> 1222	2222
