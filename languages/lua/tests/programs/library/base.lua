-- assert, type and the raw functions check their arguments and bypass metamethods.
local function hot(f, ...)
  for _ = 1, 150 do f(...) end
  return f(...)
end
local function fails(f, ...)
  for _ = 1, 30 do assert(not pcall(f, ...)) end
  return (select(2, pcall(f, ...)))
end
print(hot(function(...) return assert(...) end, 0, "message", nil)) --> 0	message	nil
print(fails(assert, false), fails(assert, nil, "why"), fails(assert, false, { 7 })[1])
--> assertion failed!	why	7
local function kind(x) return type(x) end
print(hot(kind, 1), hot(kind, 1.5), hot(kind, nil), kind(""), kind(kind), kind(print), kind(coroutine.running()))
--> number	number	nil	string	function	function	thread
local trapped = setmetatable({ 1 }, { __index = error, __newindex = error, __len = error, __eq = error })
print(hot(function(t) return rawget(t, "x"), rawlen(t), rawequal(t, {}), rawset(t, "y", 2).y end, trapped))
--> nil	1	false	2
print(fails(function() type() end)) --> base.lua:19: bad argument #1 to 'type' (value expected)
print(fails(function() rawlen(1) end))
--> base.lua:20: bad argument #1 to 'rawlen' (table or string expected, got number)
print(fails(function() setmetatable({}, 1) end))
--> base.lua:22: bad argument #2 to 'setmetatable' (nil or table expected, got number)
print(fails(function() ipairs() end)) --> base.lua:24: bad argument #1 to 'ipairs' (value expected)
print(_VERSION, getmetatable(1), rawequal(1, 1.0), next({})) --> Lua 5.4	nil	true	nil
