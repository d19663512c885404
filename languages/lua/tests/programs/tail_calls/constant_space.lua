-- Tail calls, mutual and variadic ones too, leave no frames behind.
local function frames()
  return select(2, debug.traceback():gsub("\n\tconstant_space%.lua:%d+:", ""))
end
local even, odd
function even(n)
  if n == 0 then return "even", frames() end
  return odd(n - 1, nil)
end
function odd(n, ...)
  if n == 0 then return "odd", frames() end
  return even(n - 1)
end
print(even(0)) --> even	3
print(even(2001)) --> odd	3
local function descend(n)
  if n == 0 then return frames() end
  return descend(n - 1)
end
print(descend(1000000)) --> 2
