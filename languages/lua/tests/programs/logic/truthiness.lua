-- Only nil and false are false, and `and` and `or` return one of their operands.
local function hot(f, ...)
  for _ = 1, 150 do f(...) end
  return f(...)
end
local function test(x)
  local branch
  if x then branch = "then" else branch = "else" end
  return branch, not x, not not x, x and "and", x or "or", x == nil, x == false
end
print(hot(test, true)) --> then	false	true	and	true	false	false
print(hot(test, false)) --> else	true	false	false	or	false	true
print(hot(test, nil)) --> else	true	false	nil	or	true	false
print(hot(test, 0)) --> then	false	true	and	0	false	false
print(hot(test, 0.0)) --> then	false	true	and	0.0	false	false
print(hot(test, "false")) --> then	false	true	and	false	false	false
local function overwrite(a, b)
  a = b and a
  b = not a or b
  return a, b
end
print(hot(overwrite, 1, 2)) --> 1	2
print(hot(overwrite, 1, nil)) --> nil	true
