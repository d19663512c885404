-- A tail call may reach a builtin, a method or a callable table, and passes on all results.
local function hot(f, ...)
  for _ = 1, 150 do f(...) end
  return f(...)
end
local function call(f, ...) return f(...) end
local function swap(a, b) return b, a end
local callable = setmetatable({}, { __call = function(_, ...) return swap(...) end })
print(hot(call, swap, 1, 2)) --> 2	1
print(hot(call, call, call, callable, 1)) --> nil	1
print(hot(call, string.byte, "abc", 1, -1)) --> 97	98	99
print(hot(call, pcall, call, error, "raised", 0)) --> false	raised
local object = { total = 0 }
function object:add(n, ...)
  if not n then return self.total end
  self.total = self.total + n
  return self:add(...)
end
print(hot(object.add, object, 1, 2, 3)) --> 906
print(hot(function(x) return call(function() return x end, "a", "b") end, "captured")) --> captured
print(pcall(call, nil)) --> false	any_callee.lua:6: attempt to call a nil value (local 'f')
