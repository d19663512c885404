-- Strings are ordered byte by byte, and cannot be ordered against other types.
local function hot(f, ...)
  for _ = 1, 150 do f(...) end
  return f(...)
end
local function fails(f, ...)
  for _ = 1, 30 do assert(not pcall(f, ...)) end
  return (select(2, pcall(f, ...)))
end
local function order(a, b) return a < b, a <= b, a > b end
print(hot(order, "abc", "abd")) --> true	true	false
print(hot(order, "abc", "abc")) --> false	true	false
print(hot(order, "abc", "ab")) --> false	false	true
print(hot(order, "10", "9")) --> true	true	false
print(hot(order, "Z", "a")) --> true	true	false
print(hot(order, "a\0b", "a\0c")) --> true	true	false
print(hot(order, "\200", "z")) --> false	false	true
print(fails(order, "1", 2)) --> string_order.lua:10: attempt to compare string with number
print(fails(order, {}, {})) --> string_order.lua:10: attempt to compare two table values
print(fails(function(x) return x > 1 end, nil))
--> string_order.lua:20: attempt to compare number with nil
