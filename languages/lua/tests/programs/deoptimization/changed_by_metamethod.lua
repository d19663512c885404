-- What was checked before an operation is checked again if its metamethod changes it.
local function hot(f, ...)
  for _ = 1, 150 do f(...) end
  return f(...)
end
local function sum(t, operand)
  local before = t[2] + t.x
  local _ = operand + 1
  return before, t[2], t.x, #t
end
local function run(change)
  hot(function() return sum({ 1, 2, x = 3 }, 0) end)
  local t = { 1, 2, x = 3 }
  local operand = setmetatable({}, { __add = function() if t.armed then change(t) end end })
  hot(sum, t, operand)
  t.armed = true
  return sum(t, operand)
end
print(run(function(t) t[2], t.x = 2.5, "s" end)) --> 5	2.5	s	2
print(run(function(t) for i = 3, 100 do t[i], t["k" .. i] = i, i end; t[2] = -2 end))
--> 5	-2	3	100
print(run(function(t) t[2], t.x = nil; setmetatable(t, { __index = function(_, k) return k end }) end))
--> 5	2	x	1
