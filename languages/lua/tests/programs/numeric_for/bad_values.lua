-- A zero step or a control value that is not a number raises an error before any iteration.
local function hot(f, ...)
  for _ = 1, 150 do f(...) end
  return f(...)
end
local function fails(f, ...)
  for _ = 1, 30 do assert(not pcall(f, ...)) end
  return (select(2, pcall(f, ...)))
end
local function sum(from, to, step)
  local total = 0
  for i = from, to, step do total = total + i end
  return total
end
print(hot(sum, 1, 10, 1)) --> 55
print(fails(sum, 1, 10, 0)) --> bad_values.lua:12: 'for' step is zero
print(fails(sum, 10.0, 1, 0.0)) --> bad_values.lua:12: 'for' step is zero
print(fails(sum, nil, 10, 1))
--> bad_values.lua:12: bad 'for' initial value (number expected, got nil)
print(fails(sum, 1, {}, 1)) --> bad_values.lua:12: bad 'for' limit (number expected, got table)
print(fails(sum, 1, 10, true)) --> bad_values.lua:12: bad 'for' step (number expected, got boolean)
print(hot(sum, 10, 1, -3)) --> 22
